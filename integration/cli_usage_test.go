package integration

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// withGPUs asks for 8. A model is what a worker's ResourceFlavor would add.
func withGPUs(model string) func(*jobset.JobSet) {
	return func(js *jobset.JobSet) {
		pod := &podOf(js).Spec
		pod.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("8")}
		if model != "" {
			pod.NodeSelector = map[string]string{"cloud.google.com/gke-accelerator": model}
		}
	}
}

func cliUsage(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train", withGPUs(""), ofTeam("vision"))
	only := s.dispatch(r.a, withGPUs("h100"))
	started := s.await(phase(v1alpha1.PhaseRunning)).Status.Attempts[0].StartedAt.Time

	// Each step comes in a second of its own, and returns that.
	suspend := func(after time.Time, suspended metav1.ConditionStatus, jobs int32, want v1alpha1.Phase) time.Time {
		awaitSecondAfter(t, after)
		edit(t, r.a, only.JobSet, func() { only.Spec.Suspend = new(suspended == metav1.ConditionTrue) })
		condition := holds(string(jobset.JobSetSuspended), "Scripted")
		condition.Status = suspended
		s.setJobs(only, jobset.ReplicatedJobStatus{Active: jobs, Ready: jobs}, condition)
		s.await(phase(want))
		return time.Now()
	}
	awaitSecondAfter(t, suspend(suspend(started, metav1.ConditionTrue, 0, v1alpha1.PhaseRequeued), metav1.ConditionFalse, 1, v1alpha1.PhaseRunning))
	s.complete(only)
	attempt := s.await(phase(v1alpha1.PhaseSucceeded), ends(v1alpha1.EndSucceeded)).Status.Attempts[0]
	must(t, equal("pauses", len(attempt.Pauses), 1))
	paused := attempt.Pauses[0].To.Sub(attempt.Pauses[0].From.Time)
	must(t, equal("the pause has a length", paused > 0, true))
	held, queued := (attempt.EndedAt.Sub(started) - paused).Hours(), (started.Sub(s.js.CreationTimestamp.Time) + paused).Hours()

	viewer := r.newViewer(t, s.js.Namespace)
	for by, key := range map[string]string{"accelerator": "h100", "label:team": "vision", "queue": s.js.Namespace + "/queue"} {
		viewer.run("runhub usage -o csv --by " + by).prints(fmt.Sprintf(`\A%s,runs,.*\n%s,1,%.4f,0.0000,0.0000,%.4f,0.0000,0.0000,%.4f,0.0000,0.0000,0.0000,,.*\n\z`, by, key, 8*held, held, queued))
	}
	viewer.run("runhub usage --by cluster --from yesterday").prints(`^worker-a +1 `, `^\(total\) +1 `)
	type row struct{ Key string }
	for _, format := range []string{"json", "yaml"} {
		must(t, equal("rows", parsed[struct{ Rows []row }](viewer.run("runhub usage -o "+format)).Rows, []row{{s.js.Namespace}}))
	}
	viewer.run("runhub usage --from 'Jan 2020' --to 2020-02-01").says("No run has time in this window")
}
