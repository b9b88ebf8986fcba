package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v4"
	jsonyaml "sigs.k8s.io/yaml"

	shipped "runhub.dev/runhub/config"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
)

// header takes lines 1 and 2 of a file.
const header = "apiVersion: runhub.dev/v1alpha1\nkind: HubConfig\n"

func write(t *testing.T, dir, content string) string {
	t.Helper()
	path := filepath.Join(dir, "hub.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, path string) *Config {
	t.Helper()
	config, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// refusal returns the error for a file, without the file's folder.
func refusal(t *testing.T, content string) string {
	t.Helper()
	dir := t.TempDir()
	config, err := Load(write(t, dir, content))
	if err == nil || config != nil {
		t.Fatalf("got a configuration, and the error %v; want only an error", err) // The configuration may be huge.
	}
	return strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
}

func shippedSample(t *testing.T) string {
	t.Helper()
	content, err := shipped.FS.ReadFile("samples/hub.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// The stored sample stands for the files that users have. Never edit it to make this pass.
func TestStoredSampleV1alpha1(t *testing.T) {
	dir, err := filepath.Abs("testdata/v1alpha1")
	if err != nil {
		t.Fatal(err)
	}
	want := &Config{
		APIVersion: "runhub.dev/v1alpha1",
		Kind:       "HubConfig",
		Manager: Manager{
			Kubeconfig: filepath.Join(dir, "manager.kubeconfig"), Context: "manager",
			Identity: v1alpha1.ClusterIdentity{Project: "ml-control", Location: "us-central1", Name: "gke-manager"},
		},
		Kueue: Kueue{Namespace: "kueue-system", Origin: "multikueue"},
		Workers: []Worker{
			{Name: "worker-a", Kubeconfig: filepath.Join(dir, "workers.kubeconfig"), Context: "worker-a"},
			{
				Name: "worker-b", Kubeconfig: filepath.Join(dir, "workers.kubeconfig"), Context: "worker-b",
				Identity: v1alpha1.ClusterIdentity{Project: "ml-europe", Location: "europe-west4-b", Name: "gke-b"},
			},
		},
		Google: Default().Google,
		Connections: Connections{
			ProbeInterval: Duration{10 * time.Second}, ProbeTimeout: Duration{5 * time.Second}, SyncTimeout: Duration{2 * time.Minute},
		},
		Server:         Default().Server,
		Logs:           Default().Logs,
		Retention:      Duration{35 * 24 * time.Hour},
		Backfill:       Backfill{RunsPerSecond: 20},
		LeaderElection: LeaderElection{Namespace: "runhub-system"},
		Export: Export{
			Mode: ExportDisabled, Since: Moment{At: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}, AllowedProjects: []string{"ml-americas", "ml-europe"},
			Kinds:          kinds.Names{"JobSet", "TrainJob"}, // An upgrade exports no new kind.
			JobSetSelector: "team in (vision, speech)", NamespaceSelector: "environment!=test",
			Destinations: []Redirect{{
				From: Origin{Cluster: "worker-a", Project: "ml-americas", Region: "us-east5"}, To: Target{Project: "ml-americas", Region: "us-east4"},
			}},
			ImpersonateServiceAccount: "runhub-export@ml-control.iam.gserviceaccount.com",
			CreateAfter:               Duration{2 * time.Minute}, CloseDeadline: Duration{24 * time.Hour},
			Endpoint: "https://hypercomputecluster.googleapis.com/v1alpha",
		},
	}
	if diff := cmp.Diff(want, mustLoad(t, "testdata/v1alpha1/hub.yaml")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestShippedSampleShowsTheDefaults(t *testing.T) {
	got := mustLoad(t, write(t, t.TempDir(), shippedSample(t)))
	got.Manager, got.Workers, got.ClusterProfiles, got.TeamLabels = Manager{}, nil, ClusterProfiles{}, nil
	got.CauseRules, got.Notifications = nil, nil
	got.ExcludeKinds, got.Accelerators, got.Server.URL, got.Prices = nil, nil, "", Default().Prices
	got.Export = Export{Mode: got.Export.Mode, Kinds: got.Export.Kinds, CreateAfter: got.Export.CreateAfter, CloseDeadline: got.Export.CloseDeadline, Endpoint: got.Export.Endpoint}
	if diff := cmp.Diff(Default(), got); diff != "" {
		t.Errorf("(-defaults +sample):\n%s", diff)
	}
}

func TestShippedSampleUsesEveryKey(t *testing.T) {
	var sample any
	// Keys that rule out others, or would call Google, are behind a comment mark with no space.
	if err := yaml.Unmarshal(regexp.MustCompile(`(?m)^( *)#(\w)`).ReplaceAll([]byte(shippedSample(t)), []byte("$1$2")), &sample); err != nil {
		t.Fatal(err)
	}
	// A key within a list has to be in one of its items.
	var check func(key string, kind reflect.Type, values []any)
	check = func(key string, kind reflect.Type, values []any) {
		switch {
		case len(values) == 0:
			t.Errorf("the sample lacks %s", key)
		case kind.Kind() == reflect.Slice:
			items, _ := values[0].([]any)
			check(key+"[]", kind.Elem(), items)
		case kind.Kind() == reflect.Struct && kind != reflect.TypeFor[Duration]() && kind != reflect.TypeFor[Moment]():
			for field := range kind.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				var found []any
				for _, value := range values {
					if fields, _ := value.(map[string]any); fields[name] != nil {
						found = append(found, fields[name])
					}
				}
				check(key+"."+name, field.Type, found)
			}
		}
	}
	check("", reflect.TypeFor[Config](), []any{sample})
}

func TestEffectiveConfigurationLoadsAgain(t *testing.T) {
	for name, content := range map[string]string{
		"the defaults":                     header,
		"the sample":                       shippedSample(t),
		"an empty list of workers":         header + "workers: []",
		"names that look like other types": header + "workers: [{name: 007, context: 'null'}, {name: no, context: 1e3}, {name: 2026-01-01, context: '~'}]",
		"text that needs quoting":          header + `manager: {context: "a: b # 棍 ✅ \U0001F469", kubeconfig: "my files/a b"}`,
		"an export since a date":           header + "export: {mode: Adopt, since: 2026-01-31, allowedProjects: [p], createAfter: 0s}",
		"no kind to export":                header + "export: {kinds: []}",
		"uneven durations":                 header + "retention: 1d12h30s\nconnections: {probeInterval: 1500ms, probeTimeout: 250ms, syncTimeout: 1h}",
	} {
		t.Run(name, func(t *testing.T) {
			first := mustLoad(t, write(t, t.TempDir(), content))
			effective, err := jsonyaml.Marshal(first)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(first, mustLoad(t, write(t, t.TempDir(), string(effective))), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-first +second):\n%s\nfrom:\n%s", diff, effective)
			}
		})
	}
}
