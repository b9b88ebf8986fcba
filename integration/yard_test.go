package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const (
	// Two topology keys with the same values. Spokes are told to clear shared domains of the first only.
	poolKey, rackKey = "example.com/pool", "example.com/rack"
	yardKey          = "example.com/yard"
)

func startSpoke(t *testing.T, on *sandbox.Cluster, args ...string) *sandbox.Spoke {
	t.Helper()
	spoke, err := on.StartSpoke(t.Context(), runhubSpoke, append([]string{"--settle-time=3s", "--max-repairs-per-minute=100"}, args...)...)
	must(t, err)
	supervise(t, spoke.Process)
	return spoke
}

// yard is one test's namespace and nodes on a real worker. A node has room for one pod, and is named
// after its pool and a number, such as a1.
type yard struct {
	t    *testing.T
	on   *sandbox.Cluster
	name string
}

func (r *rig) newYard(t *testing.T, nodes ...string) *yard {
	t.Helper()
	y := &yard{t: t, on: r.a, name: r.newNamespace(t)}
	y.addNodes(nodes...)
	return y
}

func (y *yard) pool(letter string) string { return y.name + "-" + letter }

func (y *yard) addNodes(nodes ...string) {
	y.t.Helper()
	room := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourcePods: resource.MustParse("9")}
	for _, node := range nodes {
		must(y.t, y.on.Client.Create(y.t.Context(), &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: y.pool(node), Labels: map[string]string{yardKey: y.name, poolKey: y.pool(node[:1]), rackKey: y.pool(node[:1])}},
			Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: yardKey, Effect: corev1.TaintEffectNoSchedule}}},
			Status:     corev1.NodeStatus{Capacity: room, Allocatable: room},
		}))
	}
}

func (y *yard) editNode(name string, change func(*corev1.Node)) {
	y.t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	edit(y.t, y.on, node, func() { change(node) })
}

func (y *yard) relabel(node, letter string) {
	y.editNode(node, func(n *corev1.Node) { n.Labels[poolKey], n.Labels[rackKey] = y.pool(letter), y.pool(letter) })
}

func (y *yard) cordon(node string, cordoned bool) {
	y.editNode(y.pool(node), func(n *corev1.Node) { n.Spec.Unschedulable = cordoned })
}

func jobOf(js *jobset.JobSet) *batchv1.JobSpec { return &js.Spec.ReplicatedJobs[0].Template.Spec }

// submit creates a JobSet of one exclusive Job, with a backoffLimit of 0.
func (y *yard) submit(name string, pods int32, changes ...func(*jobset.JobSet)) *jobset.JobSet {
	y.t.Helper()
	js := sandbox.NewJobSet(y.name, name, "")
	js.Annotations = map[string]string{jobset.ExclusiveKey: poolKey}
	jobOf(js).Parallelism, jobOf(js).Completions = &pods, &pods
	podOf(js).Spec.NodeSelector = map[string]string{yardKey: y.name}
	podOf(js).Spec.Tolerations = []corev1.Toleration{{Key: yardKey, Operator: corev1.TolerationOpExists}}
	for _, change := range changes {
		change(js)
	}
	must(y.t, y.on.Client.Create(y.t.Context(), js))
	return js
}

func onDisruption(action batchv1.PodFailurePolicyAction) func(*jobset.JobSet) {
	return func(js *jobset.JobSet) {
		jobOf(js).PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
			Action: action, OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}},
		}}}
	}
}

// pods returns the JobSet's pods that are neither failed nor terminating, in order of index.
func (y *yard) pods(js *jobset.JobSet) []corev1.Pod {
	y.t.Helper()
	var list corev1.PodList
	must(y.t, y.on.Client.List(y.t.Context(), &list, client.InNamespace(y.name), client.MatchingLabels{jobset.JobSetUIDKey: string(js.UID)}))
	return slices.DeleteFunc(list.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodFailed })
}

// await waits until the pods are as drawn, with a letter for each: the pool that it runs in, or that
// in upper case for the pool that it waits for, or ? for an unpinned one that waits.
func (y *yard) await(js *jobset.JobSet, want string) (pods []corev1.Pod) {
	y.t.Helper()
	eventually(y.t, func() error {
		var got strings.Builder
		pods = y.pods(js)
		for _, pod := range pods {
			node := &corev1.Node{}
			switch pin := pod.Spec.NodeSelector[js.Annotations[jobset.ExclusiveKey]]; {
			case pod.Status.Phase == corev1.PodRunning:
				must(y.t, y.on.Client.Get(y.t.Context(), client.ObjectKey{Name: pod.Spec.NodeName}, node))
				got.WriteString(strings.TrimPrefix(node.Labels[poolKey], y.pool("")))
			case pin != "" && pod.Spec.NodeName == "":
				got.WriteString(strings.ToUpper(strings.TrimPrefix(pin, y.pool(""))))
			default:
				got.WriteString("?")
			}
		}
		return equal("the pods of "+y.name+"/"+js.Name, got.String(), want)
	})
	return pods
}

func (y *yard) bind(pod *corev1.Pod, node string) {
	y.t.Helper()
	must(y.t, y.on.Client.SubResource("binding").Create(y.t.Context(), pod, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: y.pool(node)},
	}))
}

// disrupt deletes a pod as a drain or a preemption would.
func (y *yard) disrupt(pod *corev1.Pod) {
	y.t.Helper()
	editStatus(y.t, y.on, pod, func() {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue})
	})
	must(y.t, y.on.Client.Delete(y.t.Context(), pod))
}

func (y *yard) wantFailures(js *jobset.JobSet, want int32) {
	y.t.Helper()
	eventually(y.t, func() error {
		var job batchv1.Job
		must(y.t, y.on.Client.Get(y.t.Context(), client.ObjectKey{Namespace: y.name, Name: js.Name + "-w-0"}, &job))
		return equal("failures counted", job.Status.Failed, want)
	})
}

func uids(pods []corev1.Pod) (list []types.UID) {
	for _, pod := range pods {
		list = append(list, pod.UID)
	}
	return list
}

func (y *yard) wantUntouched(js *jobset.JobSet, before []corev1.Pod) {
	y.t.Helper()
	must(y.t, equal("the pods of "+js.Name, uids(y.pods(js)), uids(before)))
}

func (y *yard) awaitReport(js *jobset.JobSet, check func(*spokeapi.JobSetReportStatus) error) *spokeapi.JobSetReport {
	y.t.Helper()
	var report *spokeapi.JobSetReport
	eventually(y.t, func() error {
		report = &spokeapi.JobSetReport{}
		if err := y.on.Client.Get(y.t.Context(), client.ObjectKey{Namespace: js.Namespace, Name: string(js.UID)}, report); err != nil {
			return err
		}
		if err := check(&report.Status); err != nil {
			return fmt.Errorf("the report of %s: %w\n%+v", js.Name, err, report.Status)
		}
		return nil
	})
	return report
}

// awaitProblem waits until a problem is on the report and in an Event.
func (y *yard) awaitProblem(js *jobset.JobSet, reason spokeapi.ProblemReason, mentions string) {
	y.t.Helper()
	y.awaitReport(js, func(s *spokeapi.JobSetReportStatus) error {
		return equal(fmt.Sprintf("has %s with %q", reason, mentions), slices.ContainsFunc(s.Problems, func(p spokeapi.Problem) bool {
			return p.Reason == reason && strings.Contains(p.Message, mentions)
		}), true)
	})
	y.awaitEvent(js, string(reason))
}

func (y *yard) awaitRepair(js *jobset.JobSet, kind spokeapi.RepairKind) {
	y.t.Helper()
	y.awaitReport(js, func(s *spokeapi.JobSetReportStatus) error {
		return equal("has repair "+string(kind)+" and no problem", s.Problems == nil && slices.ContainsFunc(s.Repairs, func(r spokeapi.Repair) bool { return r.Kind == kind }), true)
	})
	y.awaitEvent(js, "PlacementRepaired")
}

func (y *yard) awaitEvent(js *jobset.JobSet, reason string) {
	y.t.Helper()
	eventually(y.t, func() error {
		var events eventsv1.EventList
		must(y.t, y.on.Client.List(y.t.Context(), &events, client.InNamespace(y.name)))
		return equal("has Event "+reason, slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool { return e.Regarding.UID == js.UID && e.Reason == reason }), true)
	})
}

// strand leaves a Job's two followers waiting for pool a, while its leader's node has joined pool b.
func (r *rig) strand(t *testing.T, changes ...func(*jobset.JobSet)) (*yard, *jobset.JobSet, []corev1.Pod) {
	t.Helper()
	y := r.newYard(t, "a0")
	js := y.submit("train", 3, changes...)
	pods := y.await(js, "aAA")
	y.addNodes("b1", "b2")
	y.relabel(y.pool("a0"), "b")
	return y, js, pods
}
