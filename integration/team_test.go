package integration

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// team is one test's namespace and queues on a real fleet. It watches the workers for itself, so a
// test can hold the MLRun against what Kueue really did.
type team struct {
	*rig
	t    *testing.T
	name string

	mu      sync.Mutex
	started []placed
}

// newTeam gives the team room on the manager, and on the named workers only.
func (r *rig) newTeam(t *testing.T, workers ...*sandbox.Cluster) *team {
	t.Helper()
	m := &team{rig: r, t: t, name: "team-" + rand.String(6)}
	must(t, r.AddQueue(t.Context(), m.name, m.name, func(c *sandbox.Cluster, spec *kueue.ClusterQueueSpec) {
		spec.Preemption = &kueue.ClusterQueuePreemption{WithinClusterQueue: kueue.PreemptionPolicyLowerPriority}
		if c != r.Manager && !slices.Contains(workers, c) {
			setCPUs(spec, 0)
		}
	}))
	for _, worker := range r.Workers {
		events, err := worker.Client.Watch(t.Context(), &jobset.JobSetList{}, client.InNamespace(m.name))
		must(t, err)
		go func() {
			for event := range events.ResultChan() {
				if js, ok := event.Object.(*jobset.JobSet); ok {
					m.witness(placed{js, worker})
				}
			}
		}()
	}
	return m
}

func setCPUs(spec *kueue.ClusterQueueSpec, cpus int64) {
	spec.ResourceGroups[0].Flavors[0].Resources[0].NominalQuota = *resource.NewQuantity(cpus, resource.DecimalSI)
}

func (m *team) setQuota(cluster *sandbox.Cluster, cpus int64) {
	m.t.Helper()
	queue := &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: m.name}}
	edit(m.t, cluster, queue, func() { setCPUs(&queue.Spec, cpus) })
}

func (m *team) witness(c placed) {
	hasPods := slices.ContainsFunc(c.Status.ReplicatedJobsStatus, func(s jobset.ReplicatedJobStatus) bool { return s.Active+s.Ready+s.Succeeded+s.Failed > 0 })
	m.mu.Lock()
	defer m.mu.Unlock()
	if hasPods && !slices.ContainsFunc(m.started, func(known placed) bool { return known.UID == c.UID }) {
		m.started = append(m.started, c)
	}
}

// copies returns the copies of that name which have had pods, in the order in which they got them.
func (m *team) copies(name string) []placed {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.started), func(c placed) bool { return c.Name != name })
}

// awaitCopy returns the nth of those, counting from 1.
func (m *team) awaitCopy(name string, n int) placed {
	m.t.Helper()
	eventually(m.t, func() error {
		if got := len(m.copies(name)); got < n {
			return fmt.Errorf("%s/%s has had %d started copies, want %d", m.name, name, got, n)
		}
		return nil
	})
	return m.copies(name)[n-1]
}

func (m *team) latestCopy(name string) placed {
	copies := m.copies(name)
	return copies[len(copies)-1]
}

// asWitnessed expects one attempt for each copy that had pods, however many Kueue has made.
func (m *team) asWitnessed(js *jobset.JobSet) expectation {
	return func(s *v1alpha1.MLRunStatus) error { return attempts(m.copies(js.Name)...)(s) }
}

func (m *team) submit(name string, changes ...func(*jobset.JobSet)) *jobset.JobSet {
	m.t.Helper()
	js := sandbox.NewJobSet(m.name, name, m.name)
	for _, change := range changes {
		change(js)
	}
	must(m.t, m.Manager.Client.Create(m.t.Context(), js))
	return js
}

// submitRunning waits until the JobSet's first copy is recorded as running.
func (m *team) submitRunning(name string, changes ...func(*jobset.JobSet)) (*jobset.JobSet, placed) {
	m.t.Helper()
	js := m.submit(name, changes...)
	first := m.awaitCopy(name, 1)
	m.await(js, phase(v1alpha1.PhaseRunning), attempts(first), canonical(first))
	m.awaitPlacement(js, first.on.Name)
	return js, first
}

func (m *team) await(source metav1.Object, expectations ...expectation) *v1alpha1.MLRun {
	m.t.Helper()
	return m.awaitRun(m.t, source, expectations...)
}

func podOf(js *jobset.JobSet) *corev1.PodTemplateSpec {
	return &js.Spec.ReplicatedJobs[0].Template.Spec.Template
}

func lasting(duration, exitCode string) func(*jobset.JobSet) {
	return func(js *jobset.JobSet) {
		podOf(js).Annotations = map[string]string{sandbox.DurationAnnotation: duration, sandbox.ExitCodeAnnotation: exitCode}
	}
}

func (m *team) workload(js *jobset.JobSet) (workload *kueue.Workload) {
	m.t.Helper()
	eventually(m.t, func() error {
		var workloads kueue.WorkloadList
		must(m.t, m.Manager.Client.List(m.t.Context(), &workloads, client.InNamespace(m.name), client.MatchingLabels{"kueue.x-k8s.io/job-uid": string(js.UID)}))
		if len(workloads.Items) == 0 {
			return fmt.Errorf("JobSet %s has no Workload", js.Name)
		}
		workload = &workloads.Items[0]
		return nil
	})
	return workload
}

// awaitPlacement waits until the manager's Workload names that worker, or none.
func (m *team) awaitPlacement(js *jobset.JobSet, worker string) {
	m.t.Helper()
	eventually(m.t, func() error {
		got := ""
		if name := m.workload(js).Status.ClusterName; name != nil {
			got = *name
		}
		return equal("clusterName of "+js.Name, got, worker)
	})
}

// move has Kueue take a job from its worker, and run it on the other. Deleting the copy would not do:
// from v0.18, Kueue may finish the Workload for that.
func (m *team) move(js *jobset.JobSet, from placed, to *sandbox.Cluster) placed {
	m.t.Helper()
	m.setQuota(from.on, 0)
	workload := m.workload(js)
	edit(m.t, m.Manager, workload, func() { workload.Spec.Active = new(false) })
	awaitGone(m.t, from.on, from.JobSet)
	m.awaitPlacement(js, "")
	m.setQuota(to, 1)
	edit(m.t, m.Manager, workload, func() { workload.Spec.Active = new(true) })
	return m.awaitCopyOn(js.Name, to)
}

func (m *team) awaitCopyOn(name string, worker *sandbox.Cluster) placed {
	m.t.Helper()
	eventually(m.t, func() error { return equal("the latest copy's worker", m.latestCopy(name).on.Name, worker.Name) })
	return m.latestCopy(name)
}

// livePod waits for a pod of the copy that has not ended and, on a worker, has started.
func (m *team) livePod(c placed) (pod *corev1.Pod) {
	m.t.Helper()
	eventually(m.t, func() error {
		var pods corev1.PodList
		must(m.t, c.on.Client.List(m.t.Context(), &pods, client.InNamespace(m.name), client.MatchingLabels{jobset.JobSetUIDKey: string(c.UID)}))
		for i, p := range pods.Items {
			if p.DeletionTimestamp == nil && (p.Status.Phase == corev1.PodRunning || p.Status.Phase == corev1.PodPending && c.on == m.Manager) {
				pod = &pods.Items[i]
				return nil
			}
		}
		return fmt.Errorf("%s has no live pod on %s", c.Name, c.on.Name)
	})
	return pod
}

func (m *team) endPod(c placed, how corev1.PodPhase) {
	m.t.Helper()
	pod := m.livePod(c)
	editStatus(m.t, c.on, pod, func() { pod.Status.Phase, pod.Status.Conditions = how, nil })
}

func (m *team) delete(cluster *sandbox.Cluster, js *jobset.JobSet, propagation metav1.DeletionPropagation) {
	m.t.Helper()
	must(m.t, cluster.Client.Delete(m.t.Context(), js.DeepCopy(), client.PropagationPolicy(propagation)))
}
