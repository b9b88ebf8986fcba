package cause

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

const (
	// maxEntries is twice what a crash in each second adds between two writes of a report.
	maxEntries = 64
	// tailsPerInterruption is how many of its pods have their logs kept, beside any that turns out to be the first.
	tailsPerInterruption = 3
	// knockOnTime is how long other pods may take to follow the first, although the job never shows as not ready.
	knockOnTime = 10 * time.Second
	// deadlineLag is how long a Job may take to say why it has deleted its pods.
	deadlineLag = 5 * time.Second
)

// Entry is one interruption, with the stop that it describes.
type Entry struct {
	hub.Interruption
	First Stop
	// Listed is true if it is from before this spoke started, so that an earlier one may have known more.
	Listed bool
	// tailed has the IDs of the stops whose logs have been asked for.
	tailed []string
}

// ByItself reports whether the pod failed without having been disrupted.
func (e *Entry) ByItself() bool {
	return e.First.How == Crashed && e.Cause != hub.CauseNodeShutdown && e.Cause != hub.CauseNodeLost || e.First.Pod != "" && e.First.How == Disrupted &&
		(e.Cause == hub.CauseApplicationError || e.Cause == hub.CauseDeadlineExceeded || e.Cause == hub.CauseUnknown)
}

func (e *Entry) describe(stop Stop, health Health) {
	node := health.around(stop.At)
	e.First, e.Interruption = stop, hub.Interruption{
		ID: e.ID, At: metav1.NewTime(stop.At.Truncate(time.Second)), Cause: classify(&stop, node), Witness: hub.WitnessPod, Reason: hub.Reason(stop.Reason), Message: stop.Message,
		Pod: stop.Pod, Container: stop.Container, ExitCode: stop.ExitCode, Node: stop.Node, NodeProblem: node.String(),
	}
}

// Log is one job's latest interruptions, oldest first.
type Log []Entry

// Circumstances are what a stop is judged by.
type Circumstances struct {
	// Intervals are the job's, and Health that of the stop's node.
	Intervals []hub.Interval
	Health    Health
	// Listed is as in Entry.
	Listed bool
	// Leaving is true if the pod had been told to stop already, so that this begins no interruption.
	Leaving bool
}

// Noted is what became of a stop.
type Noted struct {
	// Changed is true if an interruption is new, or is described otherwise.
	Changed bool
	// TailFor is the ID of the interruption for which the pod's log is wanted, if it is.
	TailFor string
}

// Note adds a stop to the interruption that it is a part of, or begins one. The same stop may come many times.
func (l *Log) Note(stop Stop, c Circumstances) (noted Noted) {
	candidate := Entry{Interruption: hub.Interruption{ID: stop.ID}, Listed: c.Listed}
	candidate.describe(stop, c.Health)
	i := l.find(&candidate, c.Intervals)
	switch {
	case i >= 0:
		if entry := &(*l)[i]; candidate.outranks(entry) {
			before := entry.Interruption
			entry.describe(stop, c.Health)
			noted.Changed = entry.Interruption != before
		}
	case c.Leaving, len(*l) == maxEntries && !stop.At.After((*l)[0].First.At):
		return noted
	default:
		*l = slices.Delete(*l, 0, max(0, len(*l)+1-maxEntries))
		for i = len(*l); i > 0 && (*l)[i-1].First.At.After(stop.At); {
			i--
		}
		*l, noted.Changed = slices.Insert(*l, i, candidate), true
	}
	entry := &(*l)[i]
	if stop.Pod != "" && stop.How != Deleted && !slices.Contains(entry.tailed, stop.ID) && (len(entry.tailed) < tailsPerInterruption || entry.First.ID == stop.ID && len(entry.tailed) < 2*tailsPerInterruption) {
		entry.tailed, noted.TailFor = append(entry.tailed, stop.ID), entry.ID
	}
	return noted
}

// find returns the index of the interruption that a stop is a part of, or -1.
func (l Log) find(candidate *Entry, intervals []hub.Interval) int {
	stop := &candidate.First
	if i := slices.IndexFunc(l, func(e Entry) bool {
		return e.ID == stop.ID || e.First.ID == stop.ID || slices.Contains(e.tailed, stop.ID)
	}); i >= 0 {
		return i
	}
	for i := range slices.Backward(l) {
		if first := &l[i].First; Follows(stop, first, intervals) || stop.At.Before(first.At) && Follows(first, stop, intervals) {
			return i
		}
	}
	return -1
}

// Follows reports whether a stop is a consequence of an earlier one: its pod was there by then, and the
// job did not run properly in between.
func Follows(stop, first *Stop, intervals []hub.Interval) bool {
	switch {
	case stop.At.Before(first.At), stop.Began.After(first.At):
		return false
	// A pod of the next restart can seem stranded too, if the spoke hears of it before it hears that the node is back.
	case stop.Restart != "" && first.Restart != "" && stop.Restart != first.Restart && stop.How != Stranded:
		return false
	case stop.Pod == first.Pod && stop.How == Crashed && first.How == Crashed && stop.Container == first.Container:
		return false // It has been restarted or replaced, and has failed again.
	case stop.At.Sub(first.At) <= knockOnTime:
		return true
	}
	running := false
	for _, interval := range intervals {
		if interval.From.After(stop.At.Add(-model.ClockSkew)) {
			break
		}
		// Once it has run after the first stop, that stands.
		running = interval.Activity == hub.ActivityRunning || running && interval.From.After(first.At.Add(knockOnTime))
	}
	return !running
}

// outranks reports whether a stop explains an interruption better than the one that does so far.
func (e *Entry) outranks(known *Entry) bool {
	stop, first := &e.First, &known.First
	after := stop.At.Sub(first.At)
	switch {
	case stop.Pod == first.Pod && stop.How == Disrupted && (first.How == Crashed && first.signalled() || first.How == Deleted):
		return true // The pod has now said why it was killed.
	case stop.Pod == first.Pod && first.How == Stranded:
		return false
	case stop.ID == first.ID:
		return stop.How == first.How && known.Cause == e.Cause && stop.Container != first.Container // Its exit code has come.
	case stop.How == Deleted && first.How != Deleted && after >= -model.ClockSkew:
		return false // A failure and the deletions that it sets off are dated by different clocks.
	case first.How == Deleted && stop.Reason == ReasonDeadlineExceeded:
		return after <= deadlineLag
	case first.How == Deleted && stop.How != Deleted && after <= 0:
		return true
	// Its peers lose their connections to a node well before Kubernetes finds it silent.
	case stop.How == Stranded && known.Cause == hub.CauseApplicationError && stop.Node != first.Node:
		return after <= detectionTime
	}
	return after < 0 || after == 0 && e.rank() < known.rank()
}

// rank orders the stops of one second. The rarer event is the likelier cause of the other.
func (e *Entry) rank() int {
	switch {
	case e.First.How == Deleted:
		return 4
	case e.Cause == hub.CauseApplicationError && e.First.signalled():
		return 3
	case e.Cause == hub.CauseApplicationError, e.Cause == hub.CauseUnknown:
		return 2
	case e.Cause == hub.CauseOutOfMemory:
		return 1
	}
	return 0
}

// Revise describes the latest interruptions on a node again, since its signals can trail a pod's. It
// reports whether any has changed.
func (l Log) Revise(node string, health Health, now time.Time) (changed bool) {
	for i := range l {
		if entry := &l[i]; entry.Node == node && now.Sub(entry.First.At) <= SignalLag {
			before := entry.Interruption
			entry.describe(entry.First, health)
			changed = changed || entry.Interruption != before
		}
	}
	return changed
}
