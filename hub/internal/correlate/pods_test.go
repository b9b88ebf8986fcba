package correlate_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

func TestPodProblems(t *testing.T) {
	stuck := v1alpha1.Placement{Problem: "ImagePullFailed", Message: "Job llm-0: no such image.", Problems: 2, Repairs: 1, Domains: []string{"a"}}
	start := func(w *world, placement v1alpha1.Placement) {
		w.installSpokes(workerA)
		w.enqueue()
		w.dispatch(workerA)
		w.progress(workerA, resumed, active)
		w.spokeSays(workerA, func(r *observe.Report) { r.Placement = placement })
	}
	reason := func(w *world) string {
		return meta.FindStatusCondition(w.status().Conditions, v1alpha1.ConditionPodProblem).Reason
	}
	scenarios{
		"show while they last": func(w *world) {
			start(w, stuck)
			w.want("placement", stuck, w.status().Attempts[0].Placement)
			w.wantConditions(v1alpha1.ConditionPodProblem)
			w.want("condition", []string{"ImagePullFailed", stuck.Message}, []string{reason(w), w.conditionMessage(v1alpha1.ConditionPodProblem)})
			w.want("message", "Waiting on worker-a for all its pods to be ready. "+stuck.Message, w.status().Message)
			w.spokeSays(workerA, func(r *observe.Report) { r.Placement = v1alpha1.Placement{Repairs: 1} })
			w.wantConditions()
			w.want("message", "Waiting on worker-a for all its pods to be ready.", w.status().Message)
		},
		"do not cost a copy that is out of sight its place": func(w *world) {
			start(w, stuck)
			w.updateWorkload(func(wl *model.Workload) { wl.ClusterName = "" })
			w.wantNoWrite(func() { w.hub.disconnect(workerA) })
		},
		"stay on an attempt that has ended, but not in the condition": func(w *world) {
			start(w, stuck)
			w.wantNoWrite(func() { w.removeSpoke(workerA) })
			w.preempt(workerA)
			w.wantConditions()
			w.want("placement", stuck, w.status().Attempts[0].Placement)
		},
		"never give the condition a reason that the API server refuses": func(w *world) {
			start(w, v1alpha1.Placement{Problem: "not one word", Message: "Job llm-0: odd."})
			w.want("reason", "Other", reason(w))
		},
		"a failed run names its first failed pod": func(w *world) {
			failure := v1alpha1.PodFailure{Pod: "llm-0-1", Container: "trainer", ExitCode: 137, Reason: "OOMKilled"}
			start(w, v1alpha1.Placement{})
			w.spokeSays(workerA, func(r *observe.Report) { r.FirstFailure = failure })
			w.update(workerA, w.failed)
			w.collect(workerA)
			w.want("failure", failure, w.status().Attempts[0].FirstFailure)
			w.wantText(w.status().Message, "job failures. The first pod to fail was llm-0-1: container trainer ended with exit code 137 (OOMKilled).")
		},
	}.play(t)
}
