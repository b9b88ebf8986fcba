package repair

import (
	corev1 "k8s.io/api/core/v1"

	"runhub.dev/runhub/spoke/internal/placement"
)

// maxWarned is how many pods are remembered as already warned about. A killed spoke leaves at most concurrentDeletes
// half-deleted pods for each concurrent reconcile, and forgetting a pod costs only a second warning.
const maxWarned = 1024

// halfDeleted reports whether an interrupted repair has changed how a pod counts toward its Job.
// UntrackedAnnotation alone proves nothing, since a pod template can carry it.
func halfDeleted(pod *placement.Pod) bool {
	return !pod.Terminating && pod.Untracked && !pod.Tracked || pod.Marked && pod.Live()
}

// warnIfHalfDeleted takes the place of undo in a spoke that only reports, and so may change no pod.
func (r *reconciler) warnIfHalfDeleted(pod *placement.Pod) {
	if !halfDeleted(pod) {
		return
	}
	if _, warned := r.warned.Get(pod.UID); warned {
		return
	}
	r.warned.Add(pod.UID, nil)
	const warning = "An earlier spoke began to delete this pod, so its Job may miscount it, and a spoke with --repair=report changes no pod. " +
		"An administrator restores it with `runhub install worker --context WORKER --repair=report`."
	r.Log.Info(warning, "namespace", pod.Namespace, "pod", pod.Name)
	r.events.Eventf(reference(pod), nil, corev1.EventTypeWarning, "RepairUnfinished", "Report", warning)
}
