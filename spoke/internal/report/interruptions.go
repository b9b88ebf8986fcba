package report

import (
	"slices"
	"time"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/cause"
	"runhub.dev/runhub/spoke/internal/inventory"
)

const (
	// maxInterruptions is the most interruptions that the report's schema allows.
	maxInterruptions = 32
	// After listedCrashes like crashes in a row, a crash within loopGap of the last is counted as a repeat,
	// and is not listed. loopGap is twice the kubelet's longest wait before it restarts a container.
	listedCrashes = 3
	loopGap       = 10 * time.Minute
)

// mergeInterruptions adds an account's interruptions to a report, and corrects the ones that this spoke put there earlier.
func mergeInterruptions(status *v1alpha1.JobSetReportStatus, account inventory.Account) {
	for _, entry := range account.Interruptions {
		i := slices.IndexFunc(status.Interruptions, func(known hub.Interruption) bool { return known.ID == entry.ID })
		switch {
		case i >= 0 && !entry.Listed && status.Interruptions[i].Repeats == 0:
			if was := status.Interruptions[i]; was.Pod == status.FirstFailure.Pod && was.At.Equal(&status.FirstFailure.At) {
				// The pod may have turned out to be disrupted, or not the first to fail.
				status.FirstFailure = v1alpha1.PodFailure{}
			}
			status.Interruptions[i] = entry.Interruption
		case i < 0 && !accountedFor(status, &entry, account.Interruptions):
			status.Interruptions = added(status.Interruptions, entry.Interruption)
		case i < 0:
			continue
		}
		if status.FirstFailure.Pod == "" && entry.ByItself() && (!entry.Listed || i < 0) {
			status.FirstFailure = v1alpha1.PodFailure{Pod: entry.Pod, Container: entry.Container, ExitCode: entry.ExitCode, Reason: string(entry.Reason), At: entry.At}
		}
	}
	slices.SortStableFunc(status.Interruptions, func(a, b hub.Interruption) int { return a.At.Compare(b.At.Time) })
	status.Interruptions = status.Interruptions[max(0, len(status.Interruptions)-maxInterruptions):]
}

// accountedFor reports whether an entry that is not on a report has been dropped from it, is counted as a
// repeat, or is a part of an interruption that an earlier spoke saw begin.
func accountedFor(status *v1alpha1.JobSetReportStatus, entry *cause.Entry, own cause.Log) bool {
	known := status.Interruptions
	if len(known) == maxInterruptions && !entry.At.After(known[0].At.Time) {
		return true
	}
	return slices.ContainsFunc(known, func(other hub.Interruption) bool {
		if other.Repeats > 0 && !entry.At.Before(&other.At) && !entry.At.After(other.Last()) {
			return true
		}
		inherited := !slices.ContainsFunc(own, func(e cause.Entry) bool { return e.ID == other.ID })
		first := cause.Stop{How: cause.Crashed, At: other.Last(), Pod: other.Pod, Container: other.Container}
		return inherited && (other.Pod == entry.Pod && first.At.Equal(entry.At.Time) || entry.First.Began.Before(first.At) && cause.Follows(&entry.First, &first, status.Intervals))
	})
}

func added(known []hub.Interruption, next hub.Interruption) []hub.Interruption {
	n := len(known)
	if n < listedCrashes || !next.At.After(known[n-1].Last()) {
		return append(known, next)
	}
	after := next.At.Time
	for _, earlier := range slices.Backward(known[n-listedCrashes:]) {
		if earlier.Cause != next.Cause || earlier.ExitCode != next.ExitCode || after.Sub(earlier.Last()) > loopGap ||
			next.Cause != hub.CauseApplicationError && next.Cause != hub.CauseOutOfMemory {
			return append(known, next)
		}
		after = earlier.At.Time
	}
	last := known[n-1]
	next.ID, next.At, next.LastAt, next.Repeats = last.ID, last.At, new(next.At), last.Repeats+1
	return append(known[:n-1], next)
}

func mergeEvictions(status *v1alpha1.JobSetReportStatus, evictions []model.Eviction) {
	for _, eviction := range evictions {
		if n := len(status.Evictions); n == 0 || eviction.At.After(status.Evictions[n-1].At.Time) {
			status.Evictions = append(status.Evictions, v1alpha1.Eviction{At: *model.Stamp(eviction.At), Reason: eviction.Reason, Message: eviction.Message})
		}
	}
	status.Evictions = status.Evictions[max(0, len(status.Evictions)-model.MaxEvictions):]
}
