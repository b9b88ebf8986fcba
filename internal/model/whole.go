package model

import (
	"maps"
	"math"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Whole returns the later version of a run, with what the earlier one has and an MLRun has no room
// for: attempts, interruptions, labels and their changes. It modifies neither.
func Whole(earlier, later *v1alpha1.MLRun, now time.Time) *v1alpha1.MLRun {
	whole := later.DeepCopy()
	was, status := &earlier.Status, &whole.Status
	if len(status.Labels) == MaxLabels && len(was.Labels) > MaxLabels {
		all := maps.Clone(was.Labels)
		maps.Copy(all, status.Labels)
		status.Labels = all
	}
	status.LabelChanges = joinLabelChanges(was, status, now)
	if status.User == "" {
		status.User = was.User
	}
	for i := range status.Attempts {
		if j := slices.IndexFunc(was.Attempts, func(a v1alpha1.Attempt) bool { return a.Key() == status.Attempts[i].Key() }); j >= 0 {
			restoreInterruptions(&was.Attempts[j], &status.Attempts[i])
		}
	}
	restoreAttempts(earlier, status, now)
	return whole
}

// restoreAttempts puts back the attempts that were trimmed, and takes them out of the totals. It also
// puts back those that are missing because the MLRun was made again while the history was down.
func restoreAttempts(earlier *v1alpha1.MLRun, status *v1alpha1.MLRunStatus, now time.Time) {
	trimmed, canonical := status.Totals.Trimmed, ""
	if a := status.Canonical(); a != nil {
		canonical = a.Key()
	}
	// known adds up the totals of the trimmed attempts that are put back here.
	known := v1alpha1.MLRunStatus{PodSets: status.PodSets}
	forgotten := false
	for _, a := range earlier.Status.Attempts {
		switch {
		case slices.ContainsFunc(status.Attempts, func(kept v1alpha1.Attempt) bool { return kept.Key() == a.Key() || a.UID != "" && kept.UID == a.UID }):
			continue
		case known.Totals.Trimmed.Attempts+earlier.Status.Totals.Trimmed.Attempts < trimmed.Attempts && !Began(&a).After(trimmed.Through.Time):
			if a.Open() {
				continue // The earlier version lacks the attempt's end, so the attempt stays in the totals.
			}
			known.Totals.Trimmed = Trim(earlier, &known, &a, now)
		case a.UID == "":
			continue // The attempt was inferred, and has been retracted.
		default:
			forgotten, status.Totals.Attempts = true, status.Totals.Attempts+1
		}
		status.Attempts = append(status.Attempts, *a.DeepCopy())
	}
	status.Totals.Trimmed = withoutKnown(trimmed, known.Totals.Trimmed)
	if !forgotten {
		slices.SortStableFunc(status.Attempts, func(a, b v1alpha1.Attempt) int { return int(a.Number - b.Number) })
		return
	}
	slices.SortStableFunc(status.Attempts, func(a, b v1alpha1.Attempt) int { return Began(&a).Compare(Began(&b)) })
	for i := range status.Attempts {
		a := &status.Attempts[i]
		if a.Number = int32(i + 1); a.Key() == canonical || canonical == "" {
			status.CanonicalAttempt = a.Number
		}
	}
}

// withoutKnown returns the totals of those trimmed attempts that no version of the run has listed.
func withoutKnown(all, known v1alpha1.TrimmedAttempts) v1alpha1.TrimmedAttempts {
	if all.Attempts == known.Attempts {
		return v1alpha1.TrimmedAttempts{}
	}
	all.Attempts, all.Seconds, all.Untimed = all.Attempts-known.Attempts, max(0, all.Seconds-known.Seconds), max(0, all.Untimed-known.Untimed)
	all.Devices = slices.Clone(all.Devices)
	for i, device := range all.Devices {
		for _, held := range known.Devices {
			if held.Name == device.Name && held.Class == device.Class {
				all.Devices[i].Seconds = max(0, device.Seconds-held.Seconds)
			}
		}
	}
	return all
}

// Extent returns the time from a run's first trace to its last. Until the run is settled, that has no end.
func Extent(run *v1alpha1.MLRun) Span {
	extent := Span{From: run.Spec.Source.CreatedAt.Time}
	extent.To = Later(extent.From, TimeOf(run.Status.EndedAt))
	for i := range run.Status.Attempts {
		a := &run.Status.Attempts[i]
		if began := Began(a); !began.IsZero() {
			extent.From = Earlier(extent.From, began)
		}
		extent.To = Later(extent.To, TimeOf(a.EndedAt))
	}
	if !run.Status.Settled() {
		extent.To = Never()
	}
	return extent
}

// Never is later than any time that a record can have.
func Never() time.Time { return time.Unix(math.MaxInt64>>24, 0) }

// OpenOn returns the workers on which a run has an open attempt, each once.
func OpenOn(run *v1alpha1.MLRun) (workers []string) {
	for i := range run.Status.Attempts {
		if a := &run.Status.Attempts[i]; a.Open() && a.Cluster != "" && !slices.Contains(workers, a.Cluster) {
			workers = append(workers, a.Cluster)
		}
	}
	return workers
}
