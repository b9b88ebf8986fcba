package model

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// This file says who pays for a run at each time. A run stores its present labels, and what each
// change replaced, so a run whose labels never change stores nothing more.

// Labels returns the job's present labels, and its namespace's where it lacks one.
func Labels(status *v1alpha1.MLRunStatus) labels.Set {
	return labels.Merge(status.NamespaceLabels, status.Labels)
}

// LabelsAt returns what Labels returned at a time.
func LabelsAt(status *v1alpha1.MLRunStatus, t time.Time) labels.Set {
	return undo(Labels(status), slices.DeleteFunc(slices.Clone(status.LabelChanges), func(change v1alpha1.LabelChange) bool { return !change.At.After(t) }))
}

// undo takes back some changes, and modifies the set.
func undo(set labels.Set, changes []v1alpha1.LabelChange) labels.Set {
	for _, change := range slices.Backward(changes) {
		for key, previous := range change.Previous {
			if set[key] = previous; previous == "" {
				delete(set, key)
			}
		}
	}
	return set
}

// Relabelled returns the change from one set of labels to another, or none. For billing, an empty
// label is the same as a missing one.
func Relabelled(before, after labels.Set, at time.Time) []v1alpha1.LabelChange {
	previous := map[string]string{}
	for _, set := range []labels.Set{before, after} {
		for key := range set {
			if before[key] != after[key] {
				previous[key] = before[key]
			}
		}
	}
	if len(previous) == 0 {
		return nil
	}
	return []v1alpha1.LabelChange{{At: *Stamp(at), Previous: previous}}
}

// joinLabelChanges merges the label changes of two versions of a run. A difference in labels that no recorded
// change explains, as when the MLRun had no room for the change, is dated as late as it can have happened.
func joinLabelChanges(earlier, later *v1alpha1.MLRunStatus, now time.Time) []v1alpha1.LabelChange {
	fresh := slices.DeleteFunc(slices.Clone(later.LabelChanges), func(change v1alpha1.LabelChange) bool {
		return slices.ContainsFunc(earlier.LabelChanges, func(known v1alpha1.LabelChange) bool {
			return known.At.Equal(&change.At) && maps.Equal(known.Previous, change.Previous)
		})
	})
	if len(fresh) > 0 {
		now = fresh[0].At.Time
	}
	return slices.Concat(earlier.LabelChanges, Relabelled(Labels(earlier), undo(Labels(later), fresh), now), fresh)
}

// LabelsDuring returns each set of labels that a run had within a window, oldest first. Either end may be zero.
func LabelsDuring(run *v1alpha1.MLRun, window Span) []labels.Set {
	span := Extent(run)
	if span.From = Later(span.From, window.From); !window.To.IsZero() {
		span.To = Earlier(span.To, window.To)
	}
	sets := []labels.Set{LabelsAt(&run.Status, span.From)}
	for _, change := range run.Status.LabelChanges {
		if at := change.At.Time; at.After(span.From) && at.Before(span.To) {
			sets = append(sets, LabelsAt(&run.Status, at))
		}
	}
	return sets
}
