package integration

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const gpuModelLabel = "cloud.google.com/gke-accelerator"

func gpuModel(c *sandbox.Cluster) string {
	return map[string]string{"manager": "any-gpu", "worker-a": "nvidia-h100", "worker-b": "nvidia-a100"}[c.Name]
}

func deviceResources() []corev1.ResourceName {
	return []corev1.ResourceName{"nvidia.com/gpu", "nvidia.com/mig-1g.10gb", "aws.amazon.com/neuron", sandbox.ClaimedResource}
}

// addAccelerators gives each cluster a flavor of its own name with a model of its own, and each worker a large node of it.
func (r *rig) addAccelerators(t *testing.T) {
	t.Helper()
	for _, c := range r.Clusters() {
		flavor := &kueue.ResourceFlavor{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}
		if c != r.Manager {
			flavor.Spec.NodeLabels = map[string]string{gpuModelLabel: gpuModel(c)}
			node := sandbox.NewNode("accelerated", "accelerated")
			node.Labels[gpuModelLabel] = gpuModel(c)
			for _, name := range append(deviceResources(), corev1.ResourceCPU) {
				node.Status.Capacity[name] = resource.MustParse("1000")
			}
			node.Status.Capacity[corev1.ResourceMemory] = resource.MustParse("1Ti")
			must(t, c.Client.Create(t.Context(), node))
		}
		must(t, c.Client.Create(t.Context(), flavor))
		must(t, c.Client.Create(t.Context(), &resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: sandbox.DeviceClass}}))
	}
}

// newTeamWithAccelerators gives the team room on the manager and on worker-a, in those flavors.
func (r *rig) newTeamWithAccelerators(t *testing.T) *team {
	t.Helper()
	m := r.newTeam(t, r.a)
	for _, c := range r.Clusters() {
		queue := &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: m.name}}
		edit(t, c, queue, func() {
			group := &queue.Spec.ResourceGroups[0]
			group.Flavors[0].Name = kueue.ResourceFlavorReference(c.Name)
			for _, name := range deviceResources() {
				group.CoveredResources = append(group.CoveredResources, name)
				group.Flavors[0].Resources = append(group.Flavors[0].Resources, kueue.ResourceQuota{Name: name, NominalQuota: resource.MustParse("100")})
			}
		})
	}
	return m
}

// readManifests reads a file's objects into a namespace, after replacing some of its text.
func readManifests(t *testing.T, file, namespace string, oldNew ...string) (objects []*unstructured.Unstructured) {
	t.Helper()
	content, err := os.ReadFile(file)
	must(t, err)
	for document := range strings.SplitSeq(strings.NewReplacer(oldNew...).Replace(string(content)), "\n---\n") {
		object := &unstructured.Unstructured{}
		must(t, yaml.Unmarshal([]byte(document), &object.Object))
		object.SetNamespace(namespace)
		objects = append(objects, object)
	}
	return objects
}

// submitCase creates the JobSets of one of the cases, whose header states the right value.
func (m *team) submitCase(name string, oldNew ...string) []*unstructured.Unstructured {
	m.t.Helper()
	objects := readManifests(m.t, filepath.Join("..", "internal", "kinds", "testdata", name+".yaml"), m.name, append(oldNew, "queue-name: fleet", "queue-name: "+m.name)...)
	for _, object := range objects {
		must(m.t, m.Manager.Client.Create(m.t.Context(), object))
	}
	return objects
}

type usageRow struct {
	Key                                    string
	RunHours, AcceleratorHours, SliceHours float64
}

func (m *team) usageBy(key string, args ...string) []usageRow {
	m.t.Helper()
	return parsed[struct{ Rows []usageRow }](m.newAdmin(m.t, m.name).run(strings.Join(append([]string{"runhub usage -o json --by", key}, args...), " "))).Rows
}

func everyAcceleratorCounts(t *testing.T, r *rig) {
	m := r.newTeamWithAccelerators(t)
	for _, c := range r.Clusters() {
		template := &resourcev1.ResourceClaimTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: m.name, Name: "one-gpu"}}
		template.Spec.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: sandbox.DeviceClass}}}
		must(t, c.Client.Create(t.Context(), template))
	}
	for _, js := range m.submitCase("uncounted-accelerators") {
		want := map[string]usageRow{
			"acc-neuron": {AcceleratorHours: 32}, "acc-mig": {SliceHours: 3}, "acc-sidecar": {AcceleratorHours: 8}, "acc-claim": {AcceleratorHours: 2},
		}[js.GetName()]
		if js.GetName() == "acc-claim" { // Its pods hold their quota, but wait for ever: no driver offers the devices.
			run := m.await(js, phase(v1alpha1.PhaseStarting), ends(open))
			awaitSecondAfter(t, run.Status.Attempts[0].StartedAt.Add(5*time.Second))
			must(t, r.Manager.Client.Delete(t.Context(), js))
		}
		m.await(js, condition(v1alpha1.ConditionFinished, true), func(s *v1alpha1.MLRunStatus) error {
			return equal("ended attempts", len(s.Attempts) == 1 && !s.Attempts[0].Open(), true)
		})
		row := m.usageBy("namespace", "-l runhub.dev/source-name="+js.GetName())[0]
		// Pods that end a second apart make the mean a little less.
		near := func(hours, count float64) bool {
			return hours >= 0.8*count*row.RunHours && hours <= 1.01*count*row.RunHours
		}
		if row.RunHours == 0 || !near(row.AcceleratorHours, want.AcceleratorHours) || !near(row.SliceHours, want.SliceHours) {
			t.Errorf("%s has %+v, want %+v for each hour", js.GetName(), row, want)
		}
	}
}

func serialStagesCountOnce(t *testing.T, r *rig) {
	m := r.newTeamWithAccelerators(t)
	m.await(m.submitCase("serial-stages-double-counted")[0], phase(v1alpha1.PhaseSucceeded), ends(v1alpha1.EndSucceeded))
	if row := m.usageBy("namespace")[0]; row.RunHours == 0 || math.Abs(row.AcceleratorHours/row.RunHours-8) > 0.1 {
		t.Errorf("got %+v, want 8 accelerator-hours for each hour", row)
	}
	m.newAdmin(t, m.name).run("runhub describe serial").prints(`8 x nvidia-\w+ at a time \(16 reserved\)`)
}

func onlyTheHeadIsUp(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	js := m.submitCase("running-with-only-head")[0]
	run := m.await(js, condition(v1alpha1.ConditionPodProblem, true))
	must(t, errors.Join(phase(v1alpha1.PhaseStarting)(&run.Status), equal("readyAt", run.Status.Attempts[0].ReadyAt, nil)))
	wantText(t, r.kubectl(t, r.a, "get", "pods", "-n", m.name, "--field-selector=status.phase=Running"), "head-only-head")

	must(t, r.a.Client.Create(t.Context(), sandbox.NewNode("late", "absent")))
	m.await(js, phase(v1alpha1.PhaseRunning))
}
