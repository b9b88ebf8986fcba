package cause

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

const (
	// maxEntries bounds a Log. It is about twice the entries that one crash a second adds between two writes of a report.
	maxEntries = 64
	// tailsPerInterruption is how many pods of one interruption have their logs kept. A pod that later
	// turns out to have stopped first has its log kept too.
	tailsPerInterruption = 3
	// knockOnTime is how long after the first pod's stop other stops count as its consequences, even if
	// the job never shows as not ready.
	knockOnTime = 10 * time.Second
	// deadlineLag is how long a Job may take to say why it has deleted its pods.
	deadlineLag = 5 * time.Second
)

// Entry is one interruption, with the stop that best explains it.
type Entry struct {
	hub.Interruption
	First Stop
	// Listed is true if the stop happened before this spoke started, so that an earlier spoke may have known more about it.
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
	// Intervals are the job's intervals, and Health is the health of the stop's node.
	Intervals []hub.Interval
	Health    Health
	// Listed is as in Entry.
	Listed bool
	// Leaving is true if the pod had already been told to stop. Its stop may then join an interruption, but cannot begin one.
	Leaving bool
}

// Noted is the result of Log.Note.
type Noted struct {
	// Changed is true if an interruption is new, or is described otherwise.
	Changed bool
	// TailFor is the ID of the interruption for which the pod's log is wanted. It is empty if the log is not wanted.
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

// Follows reports whether stop is a consequence of the earlier stop first. That is so if its pod
// already existed at the time of first, and the job did not run properly in between.
func Follows(stop, first *Stop, intervals []hub.Interval) bool {
	switch {
	case stop.At.Before(first.At), stop.Began.After(first.At):
		return false
	// A pod of the next restart can seem stranded too, if the spoke hears of it before it hears that the node is back.
	case stop.Restart != "" && first.Restart != "" && stop.Restart != first.Restart && stop.How != Stranded:
		return false
	case stop.Pod == first.Pod && stop.How == Crashed && first.How == Crashed && stop.Container == first.Container:
		return false // The container has been restarted or replaced, and has failed again.
	case stop.At.Sub(first.At) <= knockOnTime:
		return true
	}
	running := false
	for _, interval := range intervals {
		if interval.From.After(stop.At.Add(-model.ClockSkew)) {
			break
		}
		// Once the job has run after the first stop, it counts as having recovered, whatever the later intervals say.
		running = interval.Activity == hub.ActivityRunning || running && interval.From.After(first.At.Add(knockOnTime))
	}
	return !running
}

// outranks reports whether e's stop explains an interruption better than the stop that known has for it so far.
func (e *Entry) outranks(known *Entry) bool {
	stop, first := &e.First, &known.First
	after := stop.At.Sub(first.At)
	switch {
	case stop.Pod == first.Pod && stop.How == Disrupted && (first.How == Crashed && first.signalled() || first.How == Deleted):
		return true // The pod has now said why it was killed.
	case stop.Pod == first.Pod && first.How == Stranded:
		return false
	case stop.ID == first.ID:
		// The same stop now has an exit code.
		return stop.How == first.How && known.Cause == e.Cause && stop.Container != first.Container
	case stop.How == Deleted && first.How != Deleted && after >= -model.ClockSkew:
		return false // A failure and the deletions that it sets off are dated by different clocks.
	case first.How == Deleted && stop.Reason == ReasonDeadlineExceeded:
		return after <= deadlineLag
	case first.How == Deleted && stop.How != Deleted && after <= 0:
		return true
	// The job's other pods lose their connections to a lost node, and crash, well before Kubernetes finds the node silent.
	case stop.How == Stranded && known.Cause == hub.CauseApplicationError && stop.Node != first.Node:
		return after <= detectionTime
	}
	return after < 0 || after == 0 && e.rank() < known.rank()
}

// rank orders stops that have the same time, lowest first. The rarer kind of stop is more likely to have caused the other.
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

// Revise classifies the recent interruptions on a node again, since a node can show its trouble later
// than its pods do. It reports whether any interruption has changed.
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
