package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub"
	"runhub.dev/runhub/tools/emulator"
	"runhub.dev/runhub/tools/sandbox"
)

// diagnosis has doctor's checks by "SUBJECT: NAME".
type diagnosis map[string]hub.Check

func (r *rig) diagnose(t *testing.T, options sandbox.HubOptions, args ...string) (found diagnosis, passed bool) {
	t.Helper()
	cmd := r.box.Command(runhub, append([]string{"doctor", "-o", "json", "--state-dir", r.StateDir(cmp.Or(options.Name, sandbox.HubClient))}, args...)...)
	cmd.Env = append(cmd.Env, options.Env...)
	out, err := cmd.Output()
	var printed struct{ Items []hub.Check }
	must(t, json.Unmarshal(out, &printed))
	found = diagnosis{}
	for _, check := range printed.Items {
		found[check.Subject+": "+check.Name] = check
	}
	return found, err == nil
}

// want compares every check that is not OK, and looks for a text in its result, message and fix.
func (d diagnosis) want(t *testing.T, troubles map[string]string) {
	t.Helper()
	for key, check := range d {
		if _, expected := troubles[key]; !expected && check.Result != hub.CheckOK {
			t.Errorf("unexpected: %+v", check)
		}
	}
	for key, text := range troubles {
		wantText(t, fmt.Sprintf("%s: %s %s", d[key].Result, d[key].Message, d[key].Fix), strings.Split(text, "…")...)
	}
}

func doctorFindsEachFault(t *testing.T, r *rig) {
	c := newCloud(t)
	resourceManager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var asked struct {
			Permissions []string `json:"permissions"`
		}
		_ = json.NewDecoder(request.Body).Decode(&asked)
		if strings.Contains(request.URL.Path, "/ml-americas:") {
			asked.Permissions = slices.DeleteFunc(asked.Permissions, func(p string) bool { return strings.HasSuffix(p, ".create") })
		}
		_ = json.NewEncoder(w).Encode(asked)
	}))
	defer resourceManager.Close()
	options := c.exporting()
	running := r.startConnectedHub(t, options)
	awaitMetric(t, running, "runhub_leader", 1)
	const noSpoke = "Warning…runhub-spoke"

	found, passed := r.diagnose(t, options, "--config", running.ConfigFile)
	found.want(t, map[string]string{"worker worker-a: spoke": noSpoke, "worker worker-b: spoke": noSpoke})
	must(t, equal("doctor passes", passed, true))
	wantText(t, found["worker worker-b: identity"].Message+found["export ml-europe/europe-west4: connection"].Message, "ml-europe/europe-west4-b/gke-b", "answers")
	wantText(t, output(t, r.box.Command(runhub, "doctor", "--config", running.ConfigFile, "--state-dir", running.StateDir)), "worker worker-a\n  OK       connection", "No check failed. Warnings: 2.")
	must(t, running.Terminate(t.Context()))

	t.Log("Now everything is wrong at once")
	s := r.submit(t, r.newNamespace(t), "train", func(js *jobset.JobSet) { js.Spec.TTLSecondsAfterFinished = new(int32(0)) })
	s.copyTo(r.a, func(js *jobset.JobSet) { js.Labels[kueue.MultiKueueOriginLabel] = "east" })
	link(t, sandbox.HubClient, r.b).Cut()
	c.SetFault("ml-europe", "europe-west4", emulator.APIDisabled)
	dropRule := func(cluster *sandbox.Cluster, name, resource string) {
		role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}}
		edit(t, cluster, role, func() {
			role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, resource) })
		})
	}
	dropRule(r.Manager, "runhub-hub", "mutatingadmissionpolicybindings")
	dropRule(r.a, "runhub-hub-reader", "jobsetreports")
	defer func() { must(t, r.Install(runhub)) }()
	options.Name = sandbox.HubClient
	options.Config += "google: {credentialsFile: unused.json, endpoints: {resourceManager: '" + resourceManager.URL + "'}}\n"
	_, err := r.WriteHubConfig(t.Context(), options)
	must(t, err)

	found, passed = r.diagnose(t, options, "--config", running.ConfigFile)
	found.want(t, map[string]string{
		"manager: permissions":                      "Failed…watch mutatingadmissionpolicybindings.admissionregistration.k8s.io…run: runhub install manager",
		"manager: lease":                            "Failed…Start `runhub hub`",
		"history: API":                              "Warning…commands see only the MLRuns",
		"manager: TTL":                              "Warning…kubectl --context MANAGER patch jobset train -n " + s.js.Namespace,
		"worker worker-a: permissions":              "Warning…watch jobsetreports.runhub.dev…run: runhub install worker",
		"worker worker-a: origin":                   `Failed…Set kueue.origin to "east"`,
		"worker worker-a: spoke":                    noSpoke,
		"worker worker-b: connection":               "Failed…Unreachable…Check that it is up",
		"export ml-americas/us-east4: permissions":  "Failed…machineLearningRuns.create…gcloud projects add-iam-policy-binding ml-americas",
		"export ml-europe/europe-west4: connection": "Failed…gcloud services enable hypercomputecluster.googleapis.com --project ml-europe",
	})
	must(t, equal("doctor passes", passed, false))

	found, _ = r.diagnose(t, options, "--kubeconfig", r.a.Kubeconfig)
	wantText(t, found["manager: APIs"].Fix+found["manager: permissions"].Message, "runhub install manager", "can also change JobSets")
	found, _ = r.diagnose(t, options)
	found.want(t, map[string]string{"manager: connection": "Failed…pass --kubeconfig"})
}
