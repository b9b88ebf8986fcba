package correlate

import (
	"maps"
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// recordPayer stores the labels that say who pays, and notes the values that they replace. A change is dated by the
// hub's clock, since a tenant could forge a time on the object and so shift past hours to another payer.
func recordPayer(v *view, status *v1alpha1.MLRunStatus) {
	// A run that comes back from the history can have more than an MLRun has room for.
	status.Labels = model.FirstEntries(status.Labels, model.MaxLabels, v.TeamLabels...)
	before := model.Labels(status)
	if v.source != nil && !v.source.OnlyAbsent() {
		status.Labels = maps.Clone(model.FirstEntries(v.source.Labels, model.MaxLabels, v.TeamLabels...))
		if status.User == "" && !v.StampedSince.IsZero() && !v.source.CreationTimestamp.Time.Before(v.StampedSince) {
			status.User = v.source.Submitter
		}
	}
	if v.Namespace != nil && !status.Settled() {
		status.NamespaceLabels = nil
		for _, key := range v.TeamLabels {
			if value := v.Namespace.Labels[key]; value != "" && len(status.NamespaceLabels) < model.MaxLabels {
				if status.NamespaceLabels == nil {
					status.NamespaceLabels = map[string]string{}
				}
				status.NamespaceLabels[key] = value
			}
		}
	}
	if v.stored.Phase != "" {
		changes := slices.Concat(status.LabelChanges, model.Relabelled(before, model.Labels(status), v.Now))
		status.LabelChanges = changes[max(0, len(changes)-model.MaxLabelChanges):]
	}
}
