package integration

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
	"runhub.dev/runhub/tools/sandbox"
)

// cloud is the emulated ML Diagnostics of one test. When the test ends, the hub must have harmed no
// other producer's field, and neither sent credentials nor looked for any.
type cloud struct {
	*emulator.Server
	metadata *httptest.Server
}

func newCloud(t *testing.T) *cloud {
	t.Helper()
	server, err := emulator.Start(emulator.Behaviour{})
	must(t, err)
	c := &cloud{server, httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the hub looked for Google's default credentials")
	}))}
	t.Cleanup(func() {
		for _, violation := range c.Violations() {
			t.Error(violation)
		}
		if slices.ContainsFunc(c.Requests(), func(r emulator.Request) bool { return r.Authorized }) {
			t.Error("credentials were sent to a loopback endpoint")
		}
		c.metadata.Close()
		c.Close()
	})
	return c
}

// exporting returns the options of a hub that exports here. Each setting is a line of YAML, and
// replaces the default for its key.
func (c *cloud) exporting(settings ...string) sandbox.HubOptions {
	for _, standard := range []string{
		"mode: Create", "since: 2026-01-01", "allowedProjects: [ml-americas, ml-europe]", "createAfter: 3s", "endpoint: " + c.Endpoint(),
	} {
		key, _, _ := strings.Cut(standard, " ")
		if !slices.ContainsFunc(settings, func(setting string) bool { return strings.HasPrefix(setting, key) }) {
			settings = append(settings, standard)
		}
	}
	return sandbox.HubOptions{
		Config: briskProbes + "export:\n  " + strings.Join(settings, "\n  ") + "\n",
		Env:    []string{"GCE_METADATA_HOST=" + c.metadata.Listener.Addr().String()},
	}
}

// startRival does what a producer in the copy's pods does when they start.
func (c *cloud) startRival(t *testing.T, producer emulator.Producer, in placed) *emulator.Process {
	t.Helper()
	id := in.on.Identity
	process, err := emulator.Rival{Endpoint: c.Endpoint(), Producer: producer, Project: id.Project, Location: id.Location, Cluster: id.Name}.Start(t.Context(), in.JobSet)
	if !errors.Is(err, emulator.ErrRunExists) {
		must(t, err)
	}
	return process
}

// startScripted starts the SDK in the copy's pods, under a launch script that gives it a time of its own.
func (c *cloud) startScripted(t *testing.T, scriptTime time.Time, in placed) *emulator.Process {
	t.Helper()
	awaitSecondAfter(t, in.CreationTimestamp.Time) // No pod starts in the second in which its copy was made.
	id := in.on.Identity
	rival := emulator.Rival{Endpoint: c.Endpoint(), Producer: emulator.SDKNewest, ScriptTime: scriptTime, Project: id.Project, Location: id.Location, Cluster: id.Name}
	process, err := rival.Start(t.Context(), in.JobSet)
	must(t, err)
	return process
}

// awaitPhases waits until a namespace has exactly these cloud runs, by ID.
func (c *cloud) awaitPhases(t *testing.T, namespace string, want map[string]string) {
	t.Helper()
	eventually(t, func() error {
		got := map[string]string{}
		for _, run := range c.RunsIn(namespace) {
			got[run.ID] = run.Phase
		}
		return equal("cloud runs", got, want)
	})
}

func exit(t *testing.T, process *emulator.Process, how emulator.Exit) {
	t.Helper()
	if process != nil {
		must(t, process.Exit(t.Context(), how))
	}
}

// regionOf is where the SDK files a cluster's runs.
func regionOf(cluster *sandbox.Cluster) string {
	return strings.TrimSuffix(cluster.Identity.Location, "-b")
}

// runOf waits until a copy has exactly one cloud run, in its worker's project and region and in one
// of these phases.
func (c *cloud) runOf(t *testing.T, of placed, phases ...string) (run emulator.Run) {
	t.Helper()
	eventually(t, func() error {
		runs := slices.DeleteFunc(c.RunsIn(of.Namespace), func(run emulator.Run) bool {
			return run.Workload.Name != of.Name || !run.Workload.CreatedAt.Equal(of.CreationTimestamp.Time) || !strings.HasSuffix(run.Workload.Cluster, "/"+of.on.Identity.Name)
		})
		if len(runs) != 1 || !slices.Contains(phases, runs[0].Phase) {
			return fmt.Errorf("%s/%s on %s has the cloud runs %+v, want one that is %v", of.Namespace, of.Name, of.on.Name, runs, phases)
		}
		run = runs[0]
		return nil
	})
	must(t, equal("destination", []string{run.Project, run.Region}, []string{of.on.Identity.Project, regionOf(of.on)}))
	return run
}

func (c *cloud) hubWrites() (count int) {
	for _, request := range c.Requests() {
		if !request.Rival && request.Method != http.MethodGet {
			count++
		}
	}
	return count
}

func exported(holds bool, reason string, mentions ...string) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		found := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionExported)
		if found == nil {
			return errors.New("there is no Exported condition")
		}
		for _, part := range mentions {
			if !strings.Contains(found.Message, part) {
				return fmt.Errorf("the Exported condition lacks %q", part)
			}
		}
		return errors.Join(condition(v1alpha1.ConditionExported, holds)(s), equal("the reason of Exported", found.Reason, reason))
	}
}

func cloudStates(want ...v1alpha1.CloudRunState) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		var got []v1alpha1.CloudRunState
		for _, a := range s.Attempts {
			got = append(got, a.Export.State)
		}
		return equal("export states", got, want)
	}
}

// linkedTo expects that cloud run to be the canonical one.
func linkedTo(run emulator.Run) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		return equal("links.diagnostics", s.Links.Diagnostics,
			fmt.Sprintf("https://console.cloud.google.com/kubernetes/aiml/run/%s/%s?project=%s", run.Region, run.ID, run.Project))
	}
}

func (s *script) awaitFinalizer(want bool) {
	s.t.Helper()
	eventually(s.t, func() error {
		return equal("has the finalizer", slices.Contains(s.await().Finalizers, v1alpha1.ExportFinalizer), want)
	})
}
