package correlate

import (
	"maps"
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// recordPayer takes the labels that say who pays, and notes what they replace. A change counts from
// now: a tenant can write any time that an object carries, and the past has to stand.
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
