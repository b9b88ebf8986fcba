package placement

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

func TestDecide(t *testing.T) {
	leader, good, stray, pinned := pod("L", "a1", ""), pod("G", "a2", "a"), pod("F", "b1", "b"), pod("F", "", "b")
	wants := func(n int32) func(*world) { return func(w *world) { w.job.Spec.Parallelism = &n } }
	shares := func(earlier bool, keys ...string) func(*world) {
		return func(w *world) { w.Neighbour, w.rules.SharedDomainKeys = neighbour("team", earlier), keys }
	}
	policy := func(value string) func(*world) { return func(w *world) { w.RepairPolicy = value } }
	capped := func(w *world) { w.CappedUntil = epoch().Add(time.Hour) }
	byLabel := annotated(jobset.NodeSelectorStrategyKey, "true")
	for _, c := range []struct {
		name             string
		pods             []*corev1.Pod
		edit             func(*world)
		deleted, reasons string
	}{
		{"a healthy Job", pods(leader, good), wants(2), "", ""},
		{"U3 a late follower pinned elsewhere is repaired", pods(leader, pinned), nil, "F", ""},
		{"U4 a follower whose node was relabelled is repaired", pods(leader, good), func(w *world) { w.nodes["a2"] = "b" }, "G*", ""},
		{"U5 relabelling the leader's node moves the reference", pods(leader, pod("F", "", "a")), func(w *world) { w.nodes["a1"] = "b" }, "F", ""},
		{"U6 a leader on a missing node is reported", pods(pod("L", "gone", ""), pinned), nil, "", "UnknownDomain"},
		{"U6 a leader on an unlabelled node is reported", pods(pod("L", "bare", ""), stray), nil, "", "UnknownDomain"},
		{"U7 followers pinned with no bound pod are repaired", pods(pod("L", "", ""), pinned), nil, "F", ""},
		{"U7 a pin from the template would only come back", pods(pinned), func(w *world) { w.job.Spec.Template.Spec.NodeSelector = map[string]string{poolKey: "b"} }, "", ""},
		{"U8 a shared domain is reported", pods(leader, good), shares(true), "", "DomainShared"},
		{"U8 the later Job goes whole, followers first", pods(leader, good, pod("P", "", "a"), pod("D", "a2", "a", failed)), shares(true, poolKey), "P G* L*", ""},
		{"U8 the earlier Job stays", pods(leader, good), shares(false, poolKey), "", "DomainShared"},
		{"U10 followers of a finished leader still share their domain", pods(pod("L", "a1", "", succeeded), good), shares(true, poolKey), "", "DomainShared"},
		{"U11 a wrong selector that passed admission is repaired", pods(leader, good, pod("F", "", "nowhere")), nil, "F", ""},
		{"U12 a follower pinned to a deleted leader is repaired", pods(pod("L0", "b1", "", terminating), leader, pinned), nil, "F", ""},
		{"U13 a follower admitted without webhooks is judged by its node", pods(leader, pod("F", "b1", "")), nil, "F*", ""},

		{"W1 the node-selector strategy is left alone", pods(pod("L", "a1", "", byLabel), pod("F", "b1", "", byLabel)), shares(true, poolKey), "", ""},
		{"W2 a failed leader is no reference", pods(pod("L0", "b1", "", failed), leader, good), nil, "", ""},
		{"W3 finished and terminating followers are not judged", pods(leader, good, pod("F", "b1", "b", failed), pod("T", "", "b", terminating)), nil, "", ""},
		{"W4 only the wrong follower goes", pods(leader, good, pinned), nil, "F", ""},
		{"W5 a missing selector is no violation", pods(leader, pod("F", "a2", ""), pod("G", "", "", gated("wait"))), nil, "", ""},
		{"W6 a renamed pool has moved nothing", pods(leader, good), func(w *world) { w.nodes["a1"], w.nodes["a2"] = "c", "c" }, "", ""},
		{"W7 two live leaders condemn nobody", pods(leader, pod("L2", "b1", ""), good, pinned), nil, "", "SeveralLeaders"},
		{"W9 pods of an older attempt are not judged", pods(leader, pod("F", "b1", "b", leftover)), nil, "", ""},
		{"a follower on an unknown node is not judged", pods(leader, pod("F", "gone", "b")), nil, "", ""},
		{"Kueue's gate exempts", pods(leader, pod("F", "", "b", gated(kueue.TopologySchedulingGate))), nil, "", ""},
		{"Kueue's annotation exempts once the gate is lifted", pods(leader, pod("F", "b1", "", annotated(kueue.PodSetRequiredTopologyAnnotation, "rack"))), nil, "", ""},
		{"Kueue's gate on the template exempts", pods(leader, stray), func(w *world) {
			w.job.Spec.Template.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: kueue.TopologySchedulingGate}}
		}, "", ""},

		{"S1 a NonIndexed Job", nil, func(w *world) { w.job.Spec.CompletionMode = nil }, "", "NonIndexedJob"},
		{"S2 a failed leader blocks followers", pods(pod("L0", "a1", "", failed), leader), wants(2), "", "RetainedLeader"},
		{"S3 a succeeded leader blocks followers", pods(pod("L", "a1", "", succeeded)), nil, "", "RetainedLeader"},
		{"S4 no room for a new leader beside its followers", pods(pod("L", "", "", noRoom), good), nil, "", "LeaderUnschedulable"},
		{"S5 the domain is too small", pods(leader, pod("F", "", "a", noRoom)), nil, "", "DomainTooSmall"},
		{"S6 an old leader blocks followers", pods(leader, pod("L0", "a2", "", leftover)), wants(2), "", "LeftoverPods"},
		{"S7 a webhook outage refuses every pod", nil, nil, "", "PodsNotCreated"},
		{"S8 the Job's name is too long", pods(leader), func(w *world) { wants(2)(w); w.job.Name = strings.Repeat("x", 56) }, "", "JobNameTooLong"},
		{"S9 a mistyped topology key", pods(pod("L", "", "", noRoom)), func(w *world) { w.job.Spec.Template.Annotations[jobset.ExclusiveKey] = "pol" }, "", "UnknownTopologyKey"},
		{"an image that cannot be pulled", pods(pod("L", "a1", "", func(p *corev1.Pod) {
			p.Status.InitContainerStatuses = []corev1.ContainerStatus{{Image: "typo", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}}
		})), nil, "", "ImagePullFailed"},

		{"a suspended Job", pods(leader, pinned), func(w *world) { w.job.Spec.Suspend = new(true) }, "", ""},
		{"a failing Job", pods(leader, pinned), func(w *world) {
			w.job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue}}
		}, "", ""},
		{"report mode outranks always", pods(leader, pinned), func(w *world) { w.rules.ReportOnly, w.RepairPolicy = true, "always" }, "", "RepairWithheld"},
		{"without uncounted deletes", pods(leader, pinned), func(w *world) { w.rules.Uncounted = false }, "F*", ""},
		{"the JobSet opts out", pods(leader, pinned), policy("report"), "", "RepairWithheld"},
		{"a mistyped policy", pods(leader, pinned), policy("alwys"), "", "RepairWithheld"},
		{"always overrides safety", pods(leader, stray), func(w *world) { w.RepairPolicy, w.job.Spec.BackoffLimit = "always", new(int32(0)) }, "F*", ""},
		{"a listed namespace", pods(leader, pinned), func(w *world) { w.rules.Namespaces = []string{"team"} }, "F", ""},
		{"an unlisted namespace", pods(leader, pinned), func(w *world) { w.rules.Namespaces = []string{"other"} }, "", "RepairWithheld"},
		{"a cap withholds", pods(leader, pinned), capped, "", "RepairWithheld"},
		{"a cap lets an interrupted repair finish", pods(leader, pod("F", "", "b", untracked)), capped, "F", ""},
		{"the annotation alone evades no cap", pods(leader, pod("F", "", "b", annotated(UntrackedAnnotation, "true"))), capped, "", "RepairWithheld"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(c.pods...)
			if c.edit != nil {
				c.edit(w)
			}
			expect(t, w.settled(), c.deleted, c.reasons)
		})
	}
}

func TestU9PrioritiesMakeSeparateDomains(t *testing.T) {
	low := newWorld(pod("L", "a1", "")).decide().Verdict.Domain
	high := newWorld(pod("L", "a2", "", func(p *corev1.Pod) { p.Spec.Priority = new(int32(9)) })).decide().Verdict.Domain
	if low == high || low.Value != high.Value {
		t.Errorf("domains %v and %v should differ in priority alone", low, high)
	}
}

func TestSettlingStartsOverWhenAViolationEnds(t *testing.T) {
	w := newWorld(pod("L", "a1", ""), pod("F", "b1", "b"))
	w.decide()
	w.Now, w.nodes["b1"] = w.Now.Add(settle-time.Second), "a"
	w.decide()
	w.Now, w.nodes["b1"] = w.Now.Add(time.Second), "b"
	if d := w.decide(); d.Repair != nil || d.RecheckAfter != settle {
		t.Errorf("repair %v, recheck after %v", d.Repair, d.RecheckAfter)
	}
	expect(t, w.settled(), "F*", "")
}

func TestCountedRepairWaitsOutTheReplacementDelay(t *testing.T) {
	for lost, delay := range map[int]time.Duration{3: 40 * time.Second, 7: 10 * time.Minute, 500: 10 * time.Minute} {
		w := newWorld(pod("L", "a1", ""), pod("F", "b1", "b"))
		w.job.Spec.Parallelism, w.Losses = new(int32(3)), Losses{lost, epoch()}
		expect(t, w.settled(), "", "PodsMisplaced")
		for after, want := range map[time.Duration]bool{delay - time.Second: false, delay: true} {
			if w.Now = epoch().Add(after); (w.decide().Repair != nil) != want {
				t.Errorf("%v after losing %d pods, want repair = %v", after, lost, want)
			}
		}
	}
}

func TestSharedDomainNamesNothingOfAnotherNamespace(t *testing.T) {
	for namespace, named := range map[string]bool{"team": true, "secret": false} {
		w := newWorld(pod("L", "a1", ""))
		w.Neighbour = neighbour(namespace, true)
		if text := fmt.Sprint(w.settled().Findings); strings.Contains(text, "rival") != named || strings.Contains(text, "secret") {
			t.Errorf("with a neighbour in %s: %s", namespace, text)
		}
	}
}
