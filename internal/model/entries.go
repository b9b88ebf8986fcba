package model

import (
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Interrupted is the activity of an Entry that stands for interruptions.
const Interrupted v1alpha1.Activity = "Interrupted"

// The values of Entry.Attempt that are no index.
const (
	// NoAttempt is for time in the queue, and for an attempt that the hub may have missed.
	NoAttempt = -1
	// TrimmedAttempts is for the attempts that were trimmed from the run, of which only a sum is known.
	TrimmedAttempts = -2
)

// Entry is one line of a run's accounting: a span in which nothing about the run changed. Any window's figures are
// sums over entries. The history stores entries, so a change to these types needs a migration.
type Entry struct {
	// Span has no end if the entry is a lump sum. All of its Hours then count in the window that contains its start.
	Span
	Hours    float64
	Activity v1alpha1.Activity
	// Attempt is an index into the run's attempts, or NoAttempt or TrimmedAttempts.
	Attempt int
	// Lost is true if the work does not count towards the run's result.
	Lost  bool
	Cause v1alpha1.Cause
	// Shares has one share for each flavor, and is never empty.
	Shares []Share
	// Interruptions is how many interruptions the entry stands for. Hours is then the estimate of the work that they undid.
	Interruptions     int
	Node, NodeProblem string
}

// Share is what the pods of one flavor certainly held, and how much more they may have.
type Share struct {
	Flavor         string
	CPUs, MoreCPUs float64
	Devices        []Amount
}

// Amount is how many of one device were certainly held, and how many more may have been.
type Amount struct {
	Device
	Held, More float64
}

// Holds reports whether pods were certainly held.
func (e *Entry) Holds() bool {
	return e.Activity != Interrupted && Interval{Activity: e.Activity}.Holds()
}

// HoursIn returns the part of the entry that lies in a window, and whether any does.
func (e *Entry) HoursIn(window Span) (hours float64, found bool) {
	if e.To.IsZero() {
		return e.Hours, !e.From.Before(window.From) && e.From.Before(window.To)
	}
	overlap := Earlier(e.To, window.To).Sub(Later(e.From, window.From))
	return overlap.Hours(), overlap > 0
}

// Books are a run's entries.
type Books struct {
	Entries []Entry
	// trimmed is nil unless the run has trimmed attempts, whose entries depend on the window.
	trimmed func(window Span) []Entry
}

// Fixed reports whether the Entries are all that any window can have.
func (b *Books) Fixed() bool { return b.trimmed == nil }

// Within yields the entries that have a part in a window, each with the hours of that part.
func (b *Books) Within(window Span) iter.Seq2[*Entry, float64] {
	return func(yield func(*Entry, float64) bool) {
		entries := b.Entries
		if b.trimmed != nil {
			entries = slices.Concat(entries, b.trimmed(window))
		}
		for i := range entries {
			if hours, found := entries[i].HoursIn(window); found && !yield(&entries[i], hours) {
				return
			}
		}
	}
}

// BooksOf returns a run's entries, up to now.
func BooksOf(run *v1alpha1.MLRun, now time.Time, seenUntil SeenUntil) (books Books) {
	status, account := &run.Status, AccountOf(run, now, seenUntil)
	for i, attempt := range account.Attempts {
		books.Entries = append(books.Entries, attemptEntries(run, i, attempt, account.Life, now)...)
	}
	waiting, unseen := account.Waiting, account.Unseen
	wanted := []Share{newShare("", DevicesOf(Given(status, status.Canonical())), nil, 0, 0)}
	if trimmed := status.Totals.Trimmed; trimmed.Attempts > 0 {
		bounds := trimmedBounds(trimmed, account.Life)
		books.trimmed = func(window Span) []Entry { return trimmedEntries(status, bounds, account.Waiting, wanted, window) }
		waiting, unseen = waiting.Without(bounds), unseen.Without(bounds)
	}
	for _, span := range waiting {
		books.Entries = append(books.Entries, Entry{Span: span, Activity: Waiting, Attempt: NoAttempt, Shares: wanted})
	}
	for _, span := range unseen {
		books.Entries = append(books.Entries, Entry{Span: span, Activity: Unknown, Attempt: NoAttempt, Shares: []Share{newShare("", nil, DevicesOf(status.PodSets), 0, cpusOf(status.PodSets))}})
	}
	return books
}

func attemptEntries(run *v1alpha1.MLRun, index int, account AttemptAccount, life Span, now time.Time) (entries []Entry) {
	status := &run.Status
	intervals := attemptIntervals(status, account, now)
	for _, interval := range intervals {
		for _, span := range (Spans{interval.Span}).SplitAt([]time.Time{life.To}) {
			if entry := entryOf(interval); interval.Activity != Paused {
				// A copy can run on after a cancellation.
				entry.Span, entry.Attempt, entry.Lost = span, index, isLost(status, account.Attempt) || !span.From.Before(life.To)
				entries = append(entries, entry)
			}
		}
	}
	given := Given(status, account.Attempt)
	for _, s := range setbacksOf(run, account.Attempt, intervals) {
		undone := DevicesOf(given)
		if s.redone.Run > 0 {
			undone = Devices{}
			undone.Add(s.redone.Devices, 1/s.redone.Run)
		}
		entries = append(entries, Entry{
			Span: Span{From: s.at}, Hours: s.redone.Run, Activity: Interrupted, Attempt: index, Cause: s.cause, Shares: []Share{newShare(mainFlavor(given), undone, nil, 0, 0)},
			Interruptions: s.count, Node: s.node, NodeProblem: s.nodeProblem,
		})
	}
	return entries
}

func entryOf(interval Interval) Entry {
	entry := Entry{Span: interval.Span, Activity: interval.Activity, Cause: interval.Cause}
	flavors := sets.New[string]()
	for _, set := range interval.AtMost {
		flavors.Insert(FlavorOf(set))
	}
	for _, flavor := range sets.List(flavors) {
		other := func(set v1alpha1.PodSet) bool { return FlavorOf(set) != flavor }
		held, atMost := slices.DeleteFunc(slices.Clone(interval.Held), other), slices.DeleteFunc(slices.Clone(interval.AtMost), other)
		entry.Shares = append(entry.Shares, newShare(flavor, DevicesOf(held), DevicesOf(atMost), cpusOf(held), cpusOf(atMost)))
	}
	if entry.Shares == nil {
		entry.Shares = []Share{{}}
	}
	return entry
}

func newShare(flavor string, held, atMost Devices, cpus, mostCPUs float64) Share {
	share, all := Share{Flavor: flavor, CPUs: cpus, MoreCPUs: max(0, mostCPUs-cpus)}, Devices{}
	all.Add(held, 1)
	all.Add(atMost, 1)
	for _, device := range all.Sorted() {
		share.Devices = append(share.Devices, Amount{Device: device, Held: held[device], More: max(0, atMost[device]-held[device])})
	}
	return share
}

// mainFlavor returns the flavor of the first pod set with accelerators, or else of the first pod set.
func mainFlavor(sets []v1alpha1.PodSet) string {
	if len(sets) == 0 {
		return ""
	}
	return FlavorOf(sets[max(0, slices.IndexFunc(sets, func(set v1alpha1.PodSet) bool { return set.Accelerator.PerPod > 0 }))])
}

// FlavorOf returns the flavor under which a pod set is counted, which is that of its accelerator if it has one.
func FlavorOf(set v1alpha1.PodSet) string {
	if len(set.Flavors) == 0 {
		return ""
	}
	return set.Flavors[0]
}

func cpusOf(sets []v1alpha1.PodSet) (cpus float64) {
	for _, set := range sets {
		cpus += float64(set.Pods) * set.Requests.Cpu().AsApproximateFloat64()
	}
	return cpus
}

// isLost reports whether an attempt's work does not count towards the run's result.
func isLost(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) bool {
	return a.Number != status.CanonicalAttempt || !status.Phase.Final() && !a.Open() && a.Result.Phase == ""
}
