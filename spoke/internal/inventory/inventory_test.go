package inventory

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/cause"
	"runhub.dev/runhub/spoke/internal/placement"
)

func at(seconds int) time.Time { return time.Date(2026, 1, 1, 0, 0, seconds, 0, time.UTC) }
func jobSetKey() ReportKey     { return ReportKey{"team", "js"} }

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(at(0))}
}

func newJobSet() *model.Job {
	return &model.Job{ObjectMeta: named("js"), Kind: kinds.JobSet().GroupKind(), RunsAs: kinds.JobSet().GroupKind()}
}

func heard() model.Heard { return model.Heard{At: at(10)} }
func gone() model.Heard  { return model.Heard{At: at(10), Gone: true} }

func newJob(name string) *placement.Job {
	return &placement.Job{ObjectMeta: named(name), JobKey: name, JobSetUID: "js"}
}

func newPod(job, node string) *placement.Pod {
	return &placement.Pod{ObjectMeta: named(job + node), JobUID: types.UID(job), JobKey: job, JobSetUID: "js", TopologyKey: "pool", Node: node, Tracked: true}
}

func newNode(name, pool string) *Node {
	return &Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pool": pool}}}
}

func in(pool string, since int) placement.Verdict {
	return placement.Verdict{Domain: placement.Domain{Key: "pool", Value: pool}, Since: at(since)}
}

// newInventory also returns a function that lists the groups woken since its last call.
func newInventory() (*Inventory, func() []string) {
	v := New(clocktesting.NewFakePassiveClock(at(10)))
	var woken []string
	v.FollowGroups(func(key GroupKey) { woken = append(woken, key.JobKey) })
	return v, func() []string {
		keys := slices.Compact(slices.Sorted(slices.Values(woken)))
		woken = nil
		return keys
	}
}

func (v *Inventory) sizes() []int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return []int{len(v.groups), len(v.nodes), len(v.nodesByKey), len(v.podsByNode), len(v.claims), len(v.reports), len(v.reportOf), len(v.byName), len(v.byJob), len(v.byOwner), len(v.reportsOfPod)}
}

func expectEmpty(t *testing.T, v *Inventory) {
	t.Helper()
	if sizes := v.sizes(); slices.Max(sizes) > 0 {
		t.Errorf("the indexes still hold %v entries", sizes)
	}
}

func TestShortLivedJobSetIsKeptUntilRecorded(t *testing.T) {
	v, _ := newInventory()
	js, started := newJobSet(), newJobSet()
	started.Active, started.WrittenAt = 1, at(10)
	v.Observe(js, heard())
	early := v.Account(jobSetKey())
	v.Observe(started, heard())
	v.Observe(started, gone())
	v.Recorded(jobSetKey(), early)
	v.Expire(at(10))
	account := v.Account(jobSetKey())
	if account.Job == nil || !account.StartedAt.Equal(at(10)) || !account.DeletedAt.Equal(at(10)) {
		t.Fatalf("got %+v", account)
	}
	v.Recorded(jobSetKey(), account)
	expectEmpty(t, v)
}

func TestDispatchedJobSetIsIgnored(t *testing.T) {
	v, _ := newInventory()
	v.Observe(kinds.JobSet().Reduce([]byte(`{"metadata": {"uid": "js"}, "spec": {"managedBy": "kueue.x-k8s.io/multikueue"}}`)), heard())
	expectEmpty(t, v)
}

func TestRepairNotedDuringAWriteIsKept(t *testing.T) {
	v, _ := newInventory()
	v.Observe(newJobSet(), heard())
	v.NoteRepair(newJob("x"), v1alpha1.Repair{Job: "written"})
	account := v.Account(jobSetKey())
	v.NoteRepair(newJob("x"), v1alpha1.Repair{Job: "meanwhile"})
	v.Recorded(jobSetKey(), account)
	if got := v.Account(jobSetKey()).Repairs; len(got) != 1 || got[0].Job != "meanwhile" {
		t.Errorf("got %+v", got)
	}
}

func TestEarliestFailureOutlivesItsPod(t *testing.T) {
	v, _ := newInventory()
	for _, second := range []int{5, 3, 7} {
		pod := newPod("x", "a1")
		pod.Trouble = &placement.Trouble{Stops: []cause.Stop{{ID: fmt.Sprint(second), Pod: fmt.Sprint("pod-", second), ExitCode: int32(second), At: at(second)}}}
		v.SetPod(nil, pod)
		v.SetPod(pod, nil)
	}
	v.Observe(newJobSet(), heard())
	if got := v.Account(jobSetKey()).Interruptions; len(got) != 1 || got[0].ExitCode != 3 {
		t.Errorf("got %+v", got)
	}
	v.Observe(newJobSet(), gone())
	v.Expire(at(11))
	expectEmpty(t, v)
}

func TestRelabelWakesOnlyTheGroupsOnTheNode(t *testing.T) {
	v, woken := newInventory()
	v.SetNode(nil, newNode("a1", "a"))
	v.SetPod(nil, newPod("x", "a1"))
	v.SetPod(nil, newPod("y", "b1"))
	woken()
	v.SetNode(newNode("a1", "a"), newNode("a1", "a"))
	if got := woken(); len(got) > 0 {
		t.Errorf("a heartbeat woke %v", got)
	}
	v.SetNode(newNode("a1", "a"), newNode("a1", "c"))
	if got := woken(); !slices.Equal(got, []string{"x"}) {
		t.Errorf("a relabel woke %v", got)
	}
	if pool, _ := v.Label("a1", "pool"); pool != "c" || !v.AnyHas("pool") || v.AnyHas("pol") {
		t.Errorf("the pool is %q; its key is known: %t, and a misspelt one: %t", pool, v.AnyHas("pool"), v.AnyHas("pol"))
	}
}

func TestClaims(t *testing.T) {
	v, woken := newInventory()
	first, second, urgent := newJob("first"), newJob("second"), newJob("urgent")
	for _, job := range []*placement.Job{first, second, urgent} {
		v.SetJob(nil, job)
	}
	preempting := in("a", 3)
	preempting.Domain.Priority = 9
	if v.Claim(second, in("a", 2)) != nil || v.Claim(urgent, preempting) != nil {
		t.Error("a Job that is alone at its priority has a neighbour")
	}
	woken()
	if got := v.Claim(first, in("a", 1)); got == nil || got.Job != second || got.Earlier || !slices.Equal(woken(), []string{"second"}) {
		t.Errorf("the first Job's neighbour is %+v, or was not woken", got)
	}
	v.Claim(first, in("a", 99)) // A new leader in the same place.
	if got := v.Claim(second, in("a", 2)); got == nil || got.Job != first || !got.Earlier {
		t.Errorf("the second Job's neighbour is %+v", got)
	}
	v.Claim(first, in("b", 100))
	if !slices.Equal(woken(), []string{"second"}) || v.Claim(second, in("a", 2)) != nil {
		t.Error("the Job that stays was not freed of its neighbour")
	}
}

func TestLossesFollowTheJobController(t *testing.T) {
	v, _ := newInventory()
	v.SetJob(nil, newJob("x"))
	for _, step := range []struct {
		name    string
		tracked bool
		phase   corev1.PodPhase
		want    int
	}{{"failed", true, corev1.PodFailed, 1}, {"uncounted", false, corev1.PodFailed, 1}, {"second", true, corev1.PodFailed, 2}, {"succeeded", true, corev1.PodSucceeded, 0}} {
		live, ended := newPod("x", step.name), newPod("x", step.name)
		live.Tracked, ended.Phase = step.tracked, step.phase
		v.SetPod(nil, live)
		v.SetPod(live, ended)
		v.SetPod(ended, nil)
		if got := v.Group(GroupOf(newJob("x"))).Situations[0].Losses.Count; got != step.want {
			t.Errorf("%d losses after the %s pod, want %d", got, step.name, step.want)
		}
	}
}

func TestNothingLeaksInAnyOrderOfDeletion(t *testing.T) {
	for start := range 4 {
		v, _ := newInventory()
		js, job, pod, node := newJobSet(), newJob("x"), newPod("x", "a1"), newNode("a1", "a")
		v.Observe(js, heard())
		v.SetJob(nil, job)
		v.SetPod(nil, pod)
		v.SetNode(nil, node)
		deletions := []func(){
			func() { v.Observe(js, gone()); v.Recorded(jobSetKey(), v.Account(jobSetKey())) },
			func() { v.SetJob(job, nil) }, func() { v.SetPod(pod, nil) }, func() { v.SetNode(node, nil) },
		}
		for i := range deletions {
			deletions[(start+i)%len(deletions)]()
			// A reconcile may still be under way.
			v.Claim(job, in("a", 1))
			v.Assess(job, placement.Decision{})
			v.NoteRepair(job, v1alpha1.Repair{})
		}
		v.Expire(at(11)) // A pod that loses its node is remembered, in case its JobSet has yet to show up.
		expectEmpty(t, v)
	}
}

// All of this can happen within the second in which the node was tainted.
func TestACrashAfterALostNodeIsAnInterruptionOfItsOwn(t *testing.T) {
	v, _ := newInventory()
	v.Observe(newJobSet(), heard())
	first, next, lost := newPod("x", "a1"), newPod("x", "a2"), newNode("a1", "a")
	first.Restart, next.Restart, lost.Signals = "0", "1", []cause.Signal{{Cause: hub.CauseNodeLost, Since: at(0)}}
	v.SetPod(nil, first)
	v.SetNode(nil, lost)
	next.Trouble = &placement.Trouble{Stops: []cause.Stop{{ID: "oom", Pod: next.Name, Restart: "1", Reason: "OOMKilled", ExitCode: 137, Began: at(0), At: at(2)}}}
	v.SetPod(nil, next)

	var got []hub.Cause
	for _, entry := range v.Account(jobSetKey()).Interruptions {
		got = append(got, entry.Cause)
	}
	if want := []hub.Cause{hub.CauseNodeLost, hub.CauseOutOfMemory}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
