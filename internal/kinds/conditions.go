package kinds

import (
	"bytes"
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

func trueCondition(conditions []metav1.Condition, conditionType string) *model.Condition {
	found := meta.FindStatusCondition(conditions, conditionType)
	if found == nil || found.Status != metav1.ConditionTrue {
		return nil
	}
	return &model.Condition{
		Reason: v1alpha1.Reason(model.Clip(found.Reason, model.MaxReason)), Message: model.Clip(found.Message, model.MaxQuote), At: found.LastTransitionTime.Time,
	}
}

// finishBy takes the result from the Failed condition or, if that is not true, from the named condition that means success.
func (r *reading) finishBy(succeeded string) {
	if end := trueCondition(r.Conditions, "Failed"); end != nil {
		r.finish(v1alpha1.PhaseFailed, *end)
	} else if end := trueCondition(r.Conditions, succeeded); end != nil {
		r.finish(v1alpha1.PhaseSucceeded, *end)
	}
}

func (r *reading) finish(phase v1alpha1.Phase, end model.Condition) {
	if end.Reason == "" {
		end.Reason = v1alpha1.Reason(phase)
	}
	r.Result = v1alpha1.Result{Phase: phase, Reason: v1alpha1.Reason(model.Clip(string(end.Reason), model.MaxReason)), Message: model.Clip(end.Message, model.MaxQuote)}
	r.FinishedAt = end.At
}

// suspension dates a job's latest suspension or resumption, and says which generation it followed.
func (k Kind) suspension(found reading) spoke.SuspendChange {
	m := found.metadata
	change := spoke.SuspendChange{At: m.CreationTimestamp, Generation: m.Generation}
	switch condition := meta.FindStatusCondition(found.Conditions, "Suspended"); {
	case k.Gated:
		change.Generation = 1
	case k.NoSuspendedCondition:
		change.Suspended, change.At.Time = found.Suspended, cmp.Or(writtenAt(m, "suspend"), writtenAt(m, "spec"), m.CreationTimestamp.Time)
	case condition != nil:
		change.Suspended, change.At = condition.Status != metav1.ConditionFalse, condition.LastTransitionTime
	}
	if change.Suspended != found.Suspended {
		// The condition still describes the previous spec. These controllers set no observedGeneration to say so.
		change.Generation--
	}
	return change
}

// writtenAt returns when the object was last changed by a client that manages the field, according to
// managedFields, or zero. Asking about spec.suspend leaves out an autoscaler, which manages other parts of
// the spec. But a field that is omitted when false has no manager.
func writtenAt(m *metav1.ObjectMeta, field string) (latest time.Time) {
	for _, entry := range m.ManagedFields {
		if entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`)) {
			latest = model.Later(latest, model.TimeOf(entry.Time))
		}
	}
	return latest
}
