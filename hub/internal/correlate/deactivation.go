package correlate

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// explainDeactivation says who deactivated the Workload, and what would make the job run.
func (v *view) explainDeactivation() explanation {
	wl, kind := v.workloadState(), v.Run.Spec.Source.Kind
	x, objection := explanation{phase: v1alpha1.PhaseSuspended, reason: v1alpha1.ReasonDeactivated}, wl.Objection
	if wl.Eviction != nil {
		objection = cmp.Or(objection, v.latestEviction().Objection)
	}
	switch wl.DeactivatedFor {
	case "":
		x.message = fmt.Sprintf("Workload %s is deactivated. Set its spec.active to true to queue it again.", wl.Name)
	case kueue.WorkloadEvictedByAdmissionCheck:
		// Kueue resets the check as it evicts, so a hub that has started since cannot read its message.
		if objection == "" && meta.IsStatusConditionTrue(v.stored.Conditions, v1alpha1.ConditionDeactivatedByKueue) {
			x.message = v.stored.Message
			return x
		} else if objection == "" && wl.Eviction != nil {
			objection = wl.Eviction.Message
		}
		x.message = fmt.Sprintf("An admission check on the manager rejected Workload %s: %s. Reactivating it does not help. Mend the cause, then delete the %s and submit it again.",
			wl.Name, strings.TrimSuffix(objection, "."), kind)
	case kueue.WorkloadMaximumExecutionTimeExceeded:
		x.message = fmt.Sprintf("Kueue deactivated Workload %s at its time limit. Submit the %s again with a higher kueue.x-k8s.io/max-exec-time-seconds, "+
			"or set the Workload's spec.active to true for as much time again.", wl.Name, kind)
	case kueue.WorkloadRequeuingLimitExceeded:
		x.message = fmt.Sprintf("Kueue deactivated Workload %s at its limit on requeuing, since the pods never got ready in time. "+
			"Mend that, then set the Workload's spec.active to true.", wl.Name)
	default:
		x.message = fmt.Sprintf("Kueue deactivated Workload %s (%s). Set its spec.active to true to queue it again.", wl.Name, wl.DeactivatedFor)
	}
	return x
}

// markDeactivation tells a run that Kueue has given up on from one that a person has paused.
func markDeactivation(v *view, status *v1alpha1.MLRunStatus) {
	if reason := v.workloadState().DeactivatedFor; reason != "" && status.Reason == v1alpha1.ReasonDeactivated {
		setCondition(v, status, v1alpha1.ConditionDeactivatedByKueue, true, conditionReason(reason), status.Message)
	} else if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDeactivatedByKueue) && (v.workload != nil || status.Phase.Final()) {
		setCondition(v, status, v1alpha1.ConditionDeactivatedByKueue, false, "NotDeactivated", "The Workload is active again, or the run is over.")
	}
}
