package cause

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

func at(seconds int) time.Time { return time.Date(2026, 1, 1, 0, 0, seconds, 0, time.UTC) }

type edit func(*corev1.Pod)

func newPod(name string, edits ...edit) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(at(0))},
		Spec:       corev1.PodSpec{NodeName: "node-of-" + name}, Status: corev1.PodStatus{Phase: corev1.PodRunning},
	}
	for _, apply := range edits {
		apply(pod)
	}
	return pod
}

func ended(code int32, reason string, second int) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, FinishedAt: metav1.NewTime(at(second))}}
}

func exits(code int32, reason string, second int) edit {
	return func(p *corev1.Pod) {
		p.Status.Phase, p.Status.ContainerStatuses = corev1.PodFailed, []corev1.ContainerStatus{{Name: "main", State: ended(code, reason, second)}}
	}
}

func disrupted(reason string, second int) edit {
	return func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason, LastTransitionTime: metav1.NewTime(at(second))}}
	}
}

func says(reason, message string) edit {
	return func(p *corev1.Pod) {
		p.Status.Phase, p.Status.Reason, p.Status.Message = corev1.PodFailed, reason, message
	}
}

func deleted(second int) edit {
	return func(p *corev1.Pod) {
		p.DeletionTimestamp, p.DeletionGracePeriodSeconds = new(metav1.NewTime(at(second+30))), new(int64(30))
	}
}

func made(second int) edit { return func(p *corev1.Pod) { p.CreationTimestamp.Time = at(second) } }

func logOf(c Circumstances, pods ...*corev1.Pod) (log Log, tails int) {
	for _, pod := range pods {
		for _, stop := range StopsOf(pod) {
			if log.Note(stop, c).TailFor != "" {
				tails++
			}
		}
	}
	return log, tails
}

func summary(log Log) (lines []string) {
	for _, entry := range log {
		lines = append(lines, entry.Pod+" "+string(entry.Cause))
	}
	return lines
}

func TestCauseOfOnePod(t *testing.T) {
	const byKubelet = corev1.PodReasonTerminationByKubelet
	signal := func(cause hub.Cause, since int) Health {
		return Health{{Cause: cause, Text: "wrong", Since: at(since)}}
	}
	for name, tc := range map[string]struct {
		edits    []edit
		node     Health
		want     hub.Cause
		byItself bool
	}{
		"an error":                        {[]edit{exits(1, "Error", 900)}, nil, hub.CauseApplicationError, true},
		"an OOM":                          {[]edit{exits(137, "OOMKilled", 900)}, nil, hub.CauseOutOfMemory, true},
		"137 alone is no OOM":             {[]edit{exits(137, "Error", 900)}, nil, hub.CauseApplicationError, true},
		"its deadline":                    {[]edit{exits(143, "Error", 900), says("DeadlineExceeded", "")}, nil, hub.CauseDeadlineExceeded, true},
		"its own limit on storage":        {[]edit{says("Evicted", "Pod ephemeral local storage usage exceeds the total limit")}, nil, hub.CauseApplicationError, true},
		"failed with no word":             {[]edit{says("", "")}, nil, hub.CauseUnknown, true},
		"a shutdown":                      {[]edit{exits(143, "Error", 900), says("Terminated", ""), disrupted(byKubelet, 901)}, nil, hub.CauseNodeShutdown, false},
		"killed on a Spot VM that goes":   {[]edit{exits(143, "Error", 900)}, signal(hub.CauseNodeShutdown, 895), hub.CauseNodeShutdown, false},
		"an error on a Spot VM that goes": {[]edit{exits(1, "Error", 900)}, signal(hub.CauseNodeShutdown, 895), hub.CauseApplicationError, true},
		"pressure":                        {[]edit{says("Evicted", "The node was low on resource: memory."), disrupted(byKubelet, 900)}, nil, hub.CauseNodePressure, false},
		"a drain":                         {[]edit{disrupted("EvictionByEvictionAPI", 900), deleted(900), exits(1, "Error", 905)}, nil, hub.CauseNodeDrained, false},
		"the taint manager":               {[]edit{disrupted("DeletionByTaintManager", 900), deleted(900)}, nil, hub.CauseNodeLost, false},
		"a node that is gone":             {[]edit{disrupted("DeletionByPodGC", 900), says("", "")}, nil, hub.CauseNodeLost, false},
		"the scheduler":                   {[]edit{disrupted(corev1.PodReasonPreemptionByScheduler, 900), deleted(900)}, nil, hub.CausePreempted, false},
		"a repair":                        {[]edit{disrupted(RepairReason, 900), deleted(900)}, nil, hub.CausePlacementRepair, false},
		"deleted":                         {[]edit{deleted(900), exits(143, "Error", 901)}, nil, hub.CauseDeleted, false},
		"a GPU breaks":                    {[]edit{exits(1, "Error", 900)}, signal(hub.CauseHardwareFault, 960), hub.CauseHardwareFault, true},
		"a fault that has long stood":     {[]edit{exits(1, "Error", 900)}, signal(hub.CauseHardwareFault, 10), hub.CauseApplicationError, true},
		"an OOM on a broken node":         {[]edit{exits(137, "OOMKilled", 900)}, signal(hub.CauseHardwareFault, 890), hub.CauseOutOfMemory, true},
	} {
		log, _ := logOf(Circumstances{Health: tc.node}, newPod("p", tc.edits...))
		if len(log) != 1 || log[0].Cause != tc.want || log[0].ByItself() != tc.byItself {
			t.Errorf("%s: got %+v, want %s, by itself: %t", name, log, tc.want, tc.byItself)
		}
	}
}

func TestWhatIsNoStop(t *testing.T) {
	for name, change := range map[string]edit{
		"a disruption that may be withdrawn": disrupted("EvictionByEvictionAPI", 5),
		"deleted before it had a node":       func(p *corev1.Pod) { deleted(5)(p); p.Spec.NodeName = "" },
		"a sidecar is killed after the work": func(p *corev1.Pod) {
			p.Status.ContainerStatuses, p.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: ended(0, "", 5)}}, []corev1.ContainerStatus{{State: ended(143, "", 6)}}
		},
		"it succeeded at its second try": func(p *corev1.Pod) {
			p.Status.Phase, p.Status.ContainerStatuses = corev1.PodSucceeded, []corev1.ContainerStatus{{State: ended(0, "", 5), LastTerminationState: ended(1, "", 2)}}
		},
	} {
		if stops := StopsOf(newPod("p", change)); stops != nil {
			t.Errorf("%s: got %+v", name, stops)
		}
	}
}

func TestTheFirstContainerToFailIsNamed(t *testing.T) {
	stops := StopsOf(newPod("p", func(p *corev1.Pod) {
		p.Status.ContainerStatuses = []corev1.ContainerStatus{
			{Name: "clean", State: ended(0, "", 0)}, {Name: "late", State: ended(1, "", 3600)}, {Name: "main", LastTerminationState: ended(42, "", 60)},
		}
	}))
	if len(stops) != 1 || stops[0].Container != "main" || stops[0].ExitCode != 42 {
		t.Errorf("got %+v", stops)
	}
}

func TestManyPodsAreOneInterruptionInAnyOrder(t *testing.T) {
	intervals := []hub.Interval{{From: metav1.NewTime(at(1)), Activity: hub.ActivityRunning}, {From: metav1.NewTime(at(101)), Activity: hub.ActivityRecovering}}
	pods := []*corev1.Pod{newPod("first", exits(137, "OOMKilled", 100))}
	for i := range 511 {
		if name := fmt.Sprint("peer-", i); i%2 == 0 {
			pods = append(pods, newPod(name, exits(1, "Error", 100+i%40)))
		} else {
			pods = append(pods, newPod(name, deleted(100+i%40), exits(143, "Error", 150)))
		}
	}
	for seed := range uint64(20) {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
		log, tails := logOf(Circumstances{Intervals: intervals}, pods...)
		if got := summary(log); !slices.Equal(got, []string{"first OutOfMemory"}) || tails > 2*tailsPerInterruption+1 || !slices.Contains(log[0].tailed, log[0].First.ID) {
			t.Errorf("seed %d: got %v, with %d tails", seed, got, tails)
		}
	}
}

func TestWhichStopsBelongTogether(t *testing.T) {
	activity := func(second int, what hub.Activity) hub.Interval {
		return hub.Interval{From: metav1.NewTime(at(second)), Activity: what}
	}
	oom, down := newPod("a", exits(137, "OOMKilled", 100)), []hub.Interval{activity(1, hub.ActivityRunning), activity(101, hub.ActivityRecovering)}
	for name, tc := range map[string]struct {
		next      *corev1.Pod
		intervals []hub.Interval
		want      []string
	}{
		"the same version again":        {oom, down, []string{"a OutOfMemory"}},
		"a peer times out":              {newPod("b", exits(1, "Error", 700)), down, []string{"a OutOfMemory"}},
		"a peer fails after a recovery": {newPod("b", exits(1, "Error", 700)), append(down, activity(130, hub.ActivityRunning)), []string{"a OutOfMemory", "b ApplicationError"}},
		"its replacement fails":         {newPod("b", made(102), exits(1, "Error", 104)), down, []string{"a OutOfMemory", "b ApplicationError"}},
	} {
		log, _ := logOf(Circumstances{Intervals: tc.intervals}, oom, tc.next)
		if diff := cmp.Diff(tc.want, summary(log)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestLateEvidenceCorrectsTheCause(t *testing.T) {
	log, _ := logOf(Circumstances{}, newPod("a", exits(143, "Error", 100)), newPod("a", exits(143, "Error", 100), says("Terminated", "")))
	if got := summary(log); !slices.Equal(got, []string{"a NodeShutdown"}) {
		t.Errorf("after the kubelet has said why: %v", got)
	}
	log, _ = logOf(Circumstances{}, newPod("peer", exits(1, "Error", 100)))
	if !log.Revise("node-of-peer", Health{{Cause: hub.CauseHardwareFault, Text: "XID", Since: at(160)}}, at(161)) || log[0].Cause != hub.CauseHardwareFault || log[0].NodeProblem != "XID" {
		t.Errorf("after the node has: %+v", log)
	}
	log, _ = logOf(Circumstances{}, newPod("peer", exits(1, "Error", 100)))
	log.Note(Stop{ID: "silent", How: Stranded, At: at(140), Pod: "silent", Node: "lost"}, Circumstances{})
	if got := summary(log); !slices.Equal(got, []string{"silent NodeLost"}) {
		t.Errorf("after a peer's node has gone silent: %v", got)
	}
}

func TestOnlyADeletionThatHurtsCounts(t *testing.T) {
	log, _ := logOf(Circumstances{}, newPod("a", deleted(100)))
	running := hub.Interval{From: metav1.NewTime(at(1)), Activity: hub.ActivityRunning}
	hurt := []hub.Interval{running, {From: metav1.NewTime(at(101)), Activity: hub.ActivityRecovering}}
	for name, tc := range map[string]struct {
		life      model.Life
		evictions []model.Eviction
		want      int
	}{
		"the job has to recover": {model.Life{Intervals: hurt}, nil, 1},
		"it has shrunk":          {model.Life{Intervals: []hub.Interval{running}}, nil, 0},
		"it was suspended":       {model.Life{Intervals: hurt, SuspendChanges: []spoke.SuspendChange{{Suspended: true, At: metav1.NewTime(at(99))}}}, nil, 0},
		"it was evicted":         {model.Life{Intervals: hurt}, []model.Eviction{{Condition: model.Condition{At: at(98)}}}, 0},
	} {
		if got := log.Confirmed(&model.Job{}, tc.life, tc.evictions); len(got) != tc.want {
			t.Errorf("%s: got %v", name, summary(got))
		}
	}
}
