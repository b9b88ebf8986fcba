package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// apiServerMetric sums the series of one of an API server's metrics that have all these labels.
func apiServerMetric(t *testing.T, r *rig, c *sandbox.Cluster, name string, labels ...string) (sum float64) {
	t.Helper()
	for line := range strings.Lines(r.kubectl(t, c, "get", "--raw", "/metrics")) {
		if strings.HasPrefix(line, name+"{") && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) }) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			must(t, err)
			sum += value
		}
	}
	return sum
}

// awaitWatch waits until a resource is watched on a cluster where only the hub would do that.
func (r *rig) awaitWatch(t *testing.T, c *sandbox.Cluster, resource string) {
	t.Helper()
	eventually(t, func() error {
		return equal(resource+" are watched on "+c.Name, apiServerMetric(t, r, c, "apiserver_longrunning_requests", `resource="`+resource+`"`, `verb="WATCH"`) > 0, true)
	})
}

// dispatchByHand plays Kueue for a job of any kind whose spec has managedBy, and returns its copy on worker-a.
func (r *rig) dispatchByHand(t *testing.T, original *unstructured.Unstructured, status string) *unstructured.Unstructured {
	t.Helper()
	copied := original.DeepCopy()
	must(t, unstructured.SetNestedField(original.Object, kueue.MultiKueueControllerName, "spec", "managedBy"))
	eventually(t, func() error { return r.Manager.Client.Create(t.Context(), original) }) // Discovery trails a new CRD.
	s := &script{rig: r, t: t, js: sandbox.NewJobSet(original.GetNamespace(), "", ""), workloadName: "for-" + original.GetName()}
	s.workload = s.createWorkload(r.Manager, metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(original, original.GroupVersionKind())}})
	copied.SetLabels(map[string]string{kueue.MultiKueueOriginLabel: "multikueue", prebuiltKey: s.workloadName})
	eventually(t, func() error { return r.a.Client.Create(t.Context(), copied) })
	s.admit(r.a.Name)
	r.setStatus(t, copied, status)
	t.Cleanup(func() { must(t, r.Manager.Client.Delete(context.WithoutCancel(t.Context()), s.workload)) })
	return copied
}

func (r *rig) setStatus(t *testing.T, copied *unstructured.Unstructured, status string) {
	t.Helper()
	must(t, r.a.Client.Status().Patch(t.Context(), copied, client.RawPatch(types.MergePatchType, []byte(`{"status": `+status+`}`))))
}

func runsAs(copied metav1.Object) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		return equal("the copy is the only attempt", len(s.Attempts) == 1 && s.Attempts[0].UID == copied.GetUID() && s.Attempts[0].CreatedAt.Time.Equal(copied.GetCreationTimestamp().Time), true)
	}
}

func (r *rig) deleteCRD(t *testing.T, name string) {
	t.Helper()
	for _, c := range r.Clusters() {
		r.kubectl(t, c, "delete", "crd", name)
	}
}

func crdComesAndGoes(t *testing.T, r *rig) {
	r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	namespace := r.newNamespace(t)
	bystander := r.submit(t, namespace, "bystander")
	only := bystander.dispatch(r.a)
	bystander.await(phase(v1alpha1.PhaseRunning))
	lists := func() (counts []float64) {
		for _, c := range r.Clusters() {
			counts = append(counts, apiServerMetric(t, r, c, "apiserver_request_total", `resource="jobsets"`, `verb="LIST"`, `scope="cluster"`))
		}
		return counts
	}
	before := lists()

	for _, name := range []string{"first", "second"} {
		for _, c := range r.Clusters() {
			must(t, c.InstallOperatorAPI(t.Context(), sandbox.AppWrapperOperator))
			r.awaitWatch(t, c, "appwrappers")
		}
		wrapper := readManifests(t, "testdata/kinds/AppWrapper.yaml", namespace, "NAME", name, "CONTAINER", "image: none")[0]
		copied := r.dispatchByHand(t, wrapper, `{"phase": "Running", "conditions": [
			{"type": "QuotaReserved", "status": "True", "reason": "Resuming", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}`)
		r.awaitRun(t, wrapper, phase(v1alpha1.PhaseStarting), runsAs(copied))
		r.deleteCRD(t, "appwrappers.workload.codeflare.dev")
		r.awaitRun(t, wrapper, phase(v1alpha1.PhaseCancelled), ends(v1alpha1.EndDeleted))
	}

	must(t, equal("lists of JobSets", lists(), before))
	bystander.complete(only)
	bystander.await(phase(v1alpha1.PhaseSucceeded), attempts(only))
}

// rolesForbidAKind is a hub that was upgraded before its roles were.
func rolesForbidAKind(t *testing.T, r *rig) {
	for c, name := range map[*sandbox.Cluster]string{r.Manager: "runhub-hub", r.a: "runhub-hub-reader"} {
		role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}}
		edit(t, c, role, func() {
			role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return rule.APIGroups[0] == batchv1.GroupName })
		})
	}
	reinstall := sync.OnceFunc(func() { must(t, r.Install(runhub)) })
	t.Cleanup(reinstall)
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes + "excludeKinds: [StatefulSet]\n"})
	r.barrier(t, r.a)

	viewer := r.newViewer(t, r.newNamespace(t))
	says := func(text string) bool {
		usage := viewer.run("runhub usage")
		return strings.Contains(usage.stdout()+usage.stderr(), text)
	}
	eventually(t, func() error {
		return equal("usage names the kind", says("Runs of kind Job are not recorded: the hub's role"), true)
	})
	must(t, equal("usage names the kind that is left out", says("StatefulSet"), true))
	must(t, equal("complete", parsed[struct{ Complete bool }](viewer.run("runhub usage -o json")).Complete, false))
	viewer.run("runhub runs").says("Runs of kind Job are not recorded")
	awaitMetric(t, hub, "runhub_unwatched_kinds", 2)
	found, _ := r.diagnose(t, sandbox.HubOptions{}, "--config", hub.ConfigFile)
	for _, check := range []string{"manager: kinds", "worker worker-a: kinds"} {
		wantText(t, string(found[check].Result)+found[check].Message, "Failed", "does not allow Job")
	}

	reinstall()
	eventually(t, func() error { return equal("usage names the kind", says("kind Job "), false) })
}

// madeUpKindIsAdded builds runhub with the adapter and the rule that CONTRIBUTING.md gives as its example.
func madeUpKindIsAdded(t *testing.T, r *rig) {
	docs, err := os.ReadFile("../CONTRIBUTING.md")
	must(t, err)
	example := regexp.MustCompile("(?s)## Adding a kind.*?```go\n(.*?)```.*?```yaml\n(.*?)```").FindStringSubmatch(string(docs))
	must(t, equal("the docs have an adapter and a rule", len(example), 3))

	dir, overlay := t.TempDir(), map[string]string{}
	insert := func(file, after, text string) {
		content, _ := os.ReadFile(filepath.Join("..", file)) // The adapter's file is new.
		must(t, equal(file+" has "+after, strings.Contains(string(content), after), true))
		original, err := filepath.Abs(filepath.Join("..", file))
		must(t, err)
		overlay[original] = filepath.Join(dir, filepath.Base(file))
		must(t, os.WriteFile(overlay[original], []byte(strings.Replace(string(content), after, after+text, 1)), 0o600))
	}
	insert("internal/kinds/sweep.go", "", example[1])
	insert("internal/kinds/kinds.go", "leaderWorkerSets(),\n", "sweeps(),\n")
	for _, role := range []string{"manager", "worker", "spoke"} {
		insert("config/rbac/"+role+".yaml", "\nrules:\n", example[2])
	}
	content, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "overlay.json"), content, 0o600)))
	output(t, exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-o", dir+"/", "../cmd/..."))
	binary := filepath.Join(dir, "runhub")

	for _, c := range r.Clusters() {
		must(t, c.Client.Create(t.Context(), sweepCRD()))
	}
	must(t, r.Install(binary))
	t.Cleanup(func() { must(t, r.Install(runhub)) })
	hub, err := r.StartHub(t.Context(), sandbox.HubOptions{Binary: binary, Config: briskProbes})
	must(t, err)
	supervise(t, hub.Process)
	spoke, err := r.a.StartSpoke(t.Context(), binary+"-spoke")
	must(t, err)
	supervise(t, spoke.Process)

	sweep := &unstructured.Unstructured{}
	must(t, sweep.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "example.com/v1", "kind": "Sweep", "metadata": {"namespace": %q, "name": "tune"}, "spec": {"trials": 4}}`, r.newNamespace(t))))
	copied := r.dispatchByHand(t, sweep, `{"active": 4, "ready": 1}`)
	r.awaitRun(t, sweep, phase(v1alpha1.PhaseStarting), runsAs(copied))
	r.setStatus(t, copied, `{"ready": 4}`)
	r.awaitRun(t, sweep, phase(v1alpha1.PhaseRunning))
	end, err := json.Marshal(holds("Complete", "BestTrialFound"))
	must(t, err)
	r.setStatus(t, copied, `{"conditions": [`+string(end)+`]}`)
	r.awaitRun(t, sweep, runsAs(copied), ends(v1alpha1.EndSucceeded))
	eventually(t, func() error {
		var report spokeapi.JobSetReport
		err := r.a.Client.Get(t.Context(), client.ObjectKey{Namespace: sweep.GetNamespace(), Name: string(copied.GetUID())}, &report)
		return errors.Join(err, equal("the spoke's report", report.Spec.Kind+" "+report.Status.Result.Reason, "Sweep BestTrialFound"))
	})
	wantText(t, output(t, r.box.Command(binary, "describe", "sweep/tune", "--kubeconfig", r.Manager.Kubeconfig, "-n", sweep.GetNamespace())), "Sweep tune")
	r.deleteCRD(t, sweepCRD().Name)
	must(t, spoke.Terminate(t.Context()))
	r.kubectl(t, r.a, "delete", "spokestatuses", "--all", "-n", sandbox.HubNamespace) // Other scripts expect no spoke.
}

func sweepCRD() *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "sweeps.example.com"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "example.com", Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "sweeps", Kind: "Sweep"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema:       &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
			}},
		},
	}
}
