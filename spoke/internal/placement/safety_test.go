package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

type rule = batchv1.PodFailurePolicyRule

func onDisruption(action batchv1.PodFailurePolicyAction) rule {
	return rule{Action: action, OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}}
}

func onExit(action batchv1.PodFailurePolicyAction, container *string, op batchv1.PodFailurePolicyOnExitCodesOperator, codes ...int32) rule {
	return rule{Action: action, OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{ContainerName: container, Operator: op, Values: codes}}
}

func TestSafety(t *testing.T) {
	ignore, fail, one := onDisruption("Ignore"), onDisruption("FailJob"), pods(pod("F", "b1", "b"))
	for _, c := range []struct {
		name          string
		pods          []*corev1.Pod
		limit, failed int32
		perIndex      *int32
		rules         []rule
		deleted       string
	}{
		{name: "unbound, no policy", pods: pods(pod("F", "", "b")), deleted: "F"},
		{name: "unbound, FailJob and no retries per index", pods: pods(pod("F", "", "b")), perIndex: new(int32(0)), rules: []rule{fail}, deleted: "F"},
		{name: "ignored", pods: one, perIndex: new(int32(0)), rules: []rule{ignore, fail}, deleted: "F*"},
		{name: "FailJob on disruption", pods: one, limit: 9, rules: []rule{fail}},
		{name: "FailIndex on disruption", pods: one, limit: 9, rules: []rule{onDisruption("FailIndex")}},
		{name: "exit code rule ahead of Ignore", pods: one, limit: 9, rules: []rule{onExit("FailJob", nil, "In", 143), ignore}},
		{name: "NotIn rule ahead of Ignore", pods: one, limit: 9, rules: []rule{onExit("FailJob", nil, "NotIn", 143), ignore}},
		{name: "unrelated exit code ahead of Ignore", pods: one, rules: []rule{onExit("FailJob", nil, "In", 42), ignore}, deleted: "F*"},
		{name: "one container's Ignore is no shield", pods: one, rules: []rule{onExit("Ignore", new("main"), "In", 137, 143)}},
		{name: "one container's Count is no shield", pods: one, limit: 9, rules: []rule{onExit("Count", new("main"), "In", 137, 143), fail}},
		{name: "one container's Count may come before Ignore", pods: one, rules: []rule{onExit("Count", new("main"), "In", 143), ignore}},
		{name: "one pod at limit 0", pods: one},
		{name: "one pod at limit 1", pods: one, limit: 1, deleted: "F*"},
		{name: "two pods at limit 1", pods: pods(one[0], pod("G", "b2", "b")), limit: 1},
		{name: "the limit is spent", pods: one, limit: 1, failed: 1},
		{name: "a failure is yet to be counted", pods: pods(one[0], pod("G", "a2", "a", failed)), limit: 1},
		{name: "the index has a retry left", pods: one, limit: 9, perIndex: new(int32(1)), deleted: "F*"},
		{name: "the index has none", pods: pods(pod("F", "b1", "b", annotated(batchv1.JobIndexFailureCountAnnotation, "1"))), limit: 9, perIndex: new(int32(1))},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(append(pods(pod("L", "a1", "")), c.pods...)...)
			w.job.Spec.BackoffLimit, w.job.Spec.BackoffLimitPerIndex, w.job.Status.Failed = &c.limit, c.perIndex, c.failed
			w.job.Spec.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: c.rules}
			expect(t, w.settled(), c.deleted, map[bool]string{true: "RepairWithheld"}[c.deleted == ""])
		})
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomWorld(r *rand.Rand) *world {
	w := newWorld()
	for i := range 2 + r.IntN(5) {
		kind := "F"
		if i == 0 || r.IntN(12) == 0 {
			kind = "L"
		}
		p := pod(fmt.Sprint(kind, i), pick(r, "", "", "a1", "a2", "b1", "b2", "bare", "gone"), pick(r, "", "a", "b"))
		if r.IntN(5) == 0 {
			pick(r, failed, succeeded, terminating, leftover, annotated(jobset.NodeSelectorStrategyKey, "true"))(p)
		}
		w.pods = append(w.pods, p)
	}
	policy := &batchv1.PodFailurePolicy{}
	for range r.IntN(4) {
		action := pick[batchv1.PodFailurePolicyAction](r, "Ignore", "Count", "Count", "FailJob", "FailIndex")
		policy.Rules = append(policy.Rules, pick(r, onDisruption(action),
			onExit(action, pick(r, nil, new("main")), "In", pick[int32](r, 1, 137, 143)), onExit(action, pick(r, nil, new("main")), "NotIn", 1)))
	}
	w.job.Spec.PodFailurePolicy, w.job.Spec.BackoffLimit, w.job.Status.Failed = policy, new(r.Int32N(5)), r.Int32N(2)
	w.RepairPolicy, w.rules.Uncounted = pick(r, "", "", "", "always"), r.IntN(4) > 0
	return w
}

// misplaced is the oracle of placement. It reads only the full objects.
func (w *world) misplaced(p *corev1.Pod) bool {
	live := func(p *corev1.Pod) bool {
		return p.OwnerReferences[0].UID == "job" && p.DeletionTimestamp == nil && (p.Status.Phase == "Pending" || p.Status.Phase == "Running")
	}
	if !live(p) || p.Name[0] == 'L' || p.Annotations[jobset.NodeSelectorStrategyKey] != "" {
		return false
	}
	var homes []string
	anyBound := false
	for _, other := range w.pods {
		if live(other) && other.Spec.NodeName != "" {
			if anyBound = true; other.Name[0] == 'L' {
				homes = append(homes, w.nodes[other.Spec.NodeName])
			}
		}
	}
	place, known := p.Spec.NodeSelector[poolKey]
	if p.Spec.NodeName != "" {
		place, known = w.nodes[p.Spec.NodeName]
	}
	return known && (!anyBound || len(homes) == 1 && homes[0] != "" && homes[0] != place)
}

// couldFail is the oracle of safety. It plays the Job controller for each way that a pod's two containers can end.
func (w *world) couldFail(batch []*Pod) bool {
	failures := w.job.Status.Failed
	for _, p := range batch {
		endings := [][2]int32{{}}
		if p.Node != "" {
			endings = [][2]int32{{137, 137}, {143, 143}, {0, 137}, {0, 143}}
		}
		counts := false
		for _, ending := range endings {
			rules, action := w.job.Spec.PodFailurePolicy.Rules, batchv1.PodFailurePolicyActionCount
			if i := slices.IndexFunc(rules, func(r rule) bool {
				if r.OnExitCodes == nil {
					return true
				}
				code := ending[1]
				if r.OnExitCodes.ContainerName != nil {
					code = ending[0]
				}
				return code != 0 && slices.Contains(r.OnExitCodes.Values, code) != (r.OnExitCodes.Operator == "NotIn")
			}); i >= 0 {
				action = rules[i].Action
			}
			if action == "FailJob" || action == "FailIndex" {
				return true
			}
			counts = counts || action == "Count"
		}
		if counts {
			failures++
		}
	}
	return failures > max(w.job.Status.Failed, *w.job.Spec.BackoffLimit)
}

func TestRandomJobsLoseNoHealthyPodAndNeverFail(t *testing.T) {
	var counted, uncounted int
	for seed := range uint64(10000) {
		w := randomWorld(rand.New(rand.NewPCG(seed, 0)))
		d := w.settled()
		verdict := Judge(w.Job, w.Pods, w.nodes)
		for _, offender := range slices.Concat(verdict.Bound, verdict.Unbound, d.Repair.Pods()) {
			if i := slices.IndexFunc(w.pods, func(p *corev1.Pod) bool { return p.UID == offender.UID }); !w.misplaced(w.pods[i]) {
				t.Fatalf("seed %d: %s is wrongly an offender", seed, offender.Name)
			}
		}
		if d.Repair == nil {
			continue
		}
		if slices.ContainsFunc(d.Repair.Uncounted, (*Pod).Bound) || w.RepairPolicy != "always" && w.couldFail(d.Repair.Counted) {
			t.Fatalf("seed %d: the repair is unsafe", seed)
		}
		counted, uncounted = counted+len(d.Repair.Counted), uncounted+len(d.Repair.Uncounted)
	}
	if counted < 500 || uncounted < 500 {
		t.Errorf("%d counted and %d uncounted deletions prove too little", counted, uncounted)
	}
}
