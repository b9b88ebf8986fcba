package integration

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
	"runhub.dev/runhub/tools/sandbox"
)

// createTrainJob returns the TrainJob's metadata in a JobSet, by which the helpers find its run.
func createTrainJob(t *testing.T, on *sandbox.Cluster, job *unstructured.Unstructured) *jobset.JobSet {
	t.Helper()
	eventually(t, func() error { return on.Client.Create(t.Context(), job) }) // Discovery trails a new CRD.
	return &jobset.JobSet{ObjectMeta: metav1.ObjectMeta{Namespace: job.GetNamespace(), Name: job.GetName(), UID: job.GetUID()}}
}

func oneSmallPod(name string) v1alpha1.PodSet {
	return v1alpha1.PodSet{Name: name, Pods: 1, Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}}
}

func (r *rig) wantSources(t *testing.T, namespace string, want ...string) {
	t.Helper()
	var runs v1alpha1.MLRunList
	must(t, r.Manager.Client.List(t.Context(), &runs, client.InNamespace(namespace)))
	var got []string
	for _, run := range runs.Items {
		got = append(got, run.Spec.Source.Kind+"/"+run.Spec.Source.Name)
	}
	must(t, equal("the runs' sources", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))))
}

func trainJobsOnTheRealFleet(t *testing.T, r *rig) {
	spoke, err := r.a.StartSpoke(t.Context(), runhubSpoke)
	must(t, err)
	supervise(t, spoke.Process)

	t.Run("moved to the other worker", func(t *testing.T) { trainJobIsMoved(t, r) })
	t.Run("timed out", func(t *testing.T) { trainJobTimesOut(t, r) })
	t.Run("the example", func(t *testing.T) {
		r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
		m := r.newTeam(t, r.a)
		m.await(m.submitExample("trainjob.yaml"), phase(v1alpha1.PhaseRunning))
	})
	t.Run("local", func(t *testing.T) {
		r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
		m := r.newTeam(t)
		source := createTrainJob(t, r.Manager, sandbox.NewTrainJob(m.name, "tune", ""))
		own := placed{&jobset.JobSet{}, r.Manager}
		eventually(t, func() error { return r.Manager.Client.Get(t.Context(), client.ObjectKeyFromObject(source), own.JobSet) })
		m.endPod(own, corev1.PodFailed)
		run := m.await(source, phase(v1alpha1.PhaseFailed), attempts(own), canonical(own), ends(v1alpha1.EndFailed))
		must(t, equal("pod sets", run.Status.PodSets, []v1alpha1.PodSet{oneSmallPod("node")}))
		r.wantSources(t, m.name, "TrainJob/tune")
	})
	t.Run("seen only by the spoke", func(t *testing.T) {
		m := r.newTeam(t, r.a)
		source := createTrainJob(t, r.Manager, sandbox.NewTrainJob(m.name, "tune", m.name))
		only := m.awaitCopy("tune", 1)
		eventually(t, func() error {
			return r.a.Client.Get(t.Context(), client.ObjectKey{Namespace: m.name, Name: string(only.UID)}, &spokeapi.JobSetReport{})
		})
		m.endPod(only, corev1.PodSucceeded)
		awaitGone(t, r.a, only.JobSet)
		r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
		m.await(source, phase(v1alpha1.PhaseSucceeded), canonical(only), func(s *v1alpha1.MLRunStatus) error {
			return equal("attempts and evidence", fmt.Sprint(len(s.Attempts), s.Canonical() != nil && s.Canonical().Evidence == v1alpha1.EvidenceReport), "1 true")
		})
	})
}

func trainJobIsMoved(t *testing.T, r *rig) {
	c := newCloud(t)
	m := r.newTeam(t, r.a)
	r.startConnectedHub(t, c.exporting("createAfter: 1h", "namespaceSelector: kubernetes.io/metadata.name="+m.name))
	job := sandbox.NewTrainJob(m.name, "tune", m.name)
	must(t, unstructured.SetNestedField(job.Object, int64(1), "spec", "trainer", "numNodes"))
	source := createTrainJob(t, r.Manager, job)
	first := m.awaitCopy("tune", 1)
	process := c.startRival(t, emulator.SDKNewest, first)
	run := m.await(source, phase(v1alpha1.PhaseRunning), attempts(first), canonical(first), linkedTo(c.runOf(t, first, active)))
	must(t, errors.Join(equal("queue", run.Status.Queue, m.name), equal("pod sets", run.Status.PodSets, []v1alpha1.PodSet{oneSmallPod("node")})))
	m.awaitPlacement(source, r.a.Name)

	moved := m.move(source, first, r.b)
	exit(t, process, emulator.ExitKilled)
	m.endPod(moved, corev1.PodSucceeded)

	// The expectations hold each attempt's run ID against the SDK's.
	run = m.await(source, phase(v1alpha1.PhaseSucceeded), m.asWitnessed(source), canonical(moved), linkedTo(c.runOf(t, moved, completed)))
	must(t, equal("the first run ID", run.Status.Attempts[0].RunID, first.sdkRunID()))
	must(t, equal("the first run's outcome", c.runOf(t, first, completed).Labels["runhub_outcome"], "superseded"))
	r.wantSources(t, m.name, "TrainJob/tune")

	asUser := func(args ...string) string {
		return output(t, r.box.Command(runhub, append(args, "--kubeconfig", r.Manager.Kubeconfig, "-n", m.name)...))
	}
	wantText(t, asUser("wait", "tune")+asUser("describe", "tune"), "succeeded", "TrainJob tune", first.sdkRunID(), moved.sdkRunID())
}

// At the deadline, Trainer fails the TrainJob and deletes its JobSet, which never has a result.
func trainJobTimesOut(t *testing.T, r *rig) {
	c := newCloud(t)
	m := r.newTeam(t, r.a)
	r.startConnectedHub(t, c.exporting("namespaceSelector: kubernetes.io/metadata.name="+m.name))
	job := sandbox.NewTrainJob(m.name, "tune", m.name)
	must(t, unstructured.SetNestedField(job.Object, int64(20), "spec", "activeDeadlineSeconds"))
	source := createTrainJob(t, r.Manager, job)
	only := m.awaitCopy("tune", 1)
	m.await(source, phase(v1alpha1.PhaseFailed), because("DeadlineExceeded"), attempts(only), ends(v1alpha1.EndFailed), exported(true, "Closed"))
	m.await(source, linkedTo(c.runOf(t, only, failed)))
}

// trainerComesLater installs the CRD under a running hub, and then plays what Trainer does only by mistake.
func trainerComesLater(t *testing.T, r *rig) {
	r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	for _, c := range r.Clusters() {
		must(t, c.InstallTrainerAPI(t.Context()))
	}
	for _, worker := range r.Workers { // Or the hub could not rule out a copy that came and went before.
		r.awaitWatch(t, worker, "trainjobs")
	}
	awaitSecondAfter(t, time.Now())
	namespace := r.newNamespace(t)
	childOf := func(parent *unstructured.Unstructured, on *sandbox.Cluster, changes ...func(*jobset.JobSet)) placed {
		js := sandbox.NewJobSet(namespace, parent.GetName(), "")
		js.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(parent, parent.GroupVersionKind())}
		for _, change := range changes {
			change(js)
		}
		must(t, on.Client.Create(t.Context(), js))
		(&script{rig: r, t: t}).run(placed{js, on})
		return placed{js, on}
	}
	forMultiKueue := func(js *jobset.JobSet) { js.Spec.ManagedBy = new(kueue.MultiKueueControllerName) }

	original := sandbox.NewTrainJob(namespace, "dispatched", "queue")
	must(t, unstructured.SetNestedField(original.Object, kueue.MultiKueueControllerName, "spec", "managedBy"))
	source := createTrainJob(t, r.Manager, original)
	childOf(original, r.Manager)
	r.awaitRun(t, source, phase(v1alpha1.PhaseQueued), because(v1alpha1.ReasonWaitingForWorkload, "TrainJob"), attempts())

	delivered := sandbox.NewTrainJob(namespace, "dispatched", "queue")
	digest := sha1.Sum([]byte("TrainJob\ntrainer.kubeflow.org\ndispatched\n" + string(source.UID)))
	delivered.SetLabels(map[string]string{kueue.MultiKueueOriginLabel: "multikueue", prebuiltKey: fmt.Sprintf("trainjob-dispatched-%.5s", fmt.Sprintf("%x", digest))})
	createTrainJob(t, r.b, delivered)
	only := childOf(delivered, r.b)
	r.awaitRun(t, source, phase(v1alpha1.PhaseRunning), attempts(only), canonical(only))

	// Here it is the JobSet that MultiKueue dispatches, so that has the run.
	wrapper := sandbox.NewTrainJob(namespace, "wrapper", "")
	createTrainJob(t, r.Manager, wrapper)
	wrapped := r.awaitRun(t, childOf(wrapper, r.Manager, forMultiKueue).JobSet, phase(v1alpha1.PhaseQueued))
	wantText(t, output(t, r.box.Command(runhub, "describe", "wrapper", "-o=name", "--kubeconfig", r.Manager.Kubeconfig, "-n", namespace)), wrapped.Name)

	must(t, r.Manager.Client.Delete(t.Context(), original))
	r.awaitRun(t, source, phase(v1alpha1.PhaseCancelled), because(v1alpha1.ReasonJobSetDeleted, "The TrainJob was deleted"))
	r.wantSources(t, namespace, "TrainJob/dispatched", "JobSet/wrapper")
	must(t, r.Manager.Client.Delete(t.Context(), wrapper))
	must(t, r.b.Client.Delete(t.Context(), delivered))
}
