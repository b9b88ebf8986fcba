package correlate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

// One eviction shows on two Workloads. If the manager evicts, the worker's is deactivated, and quotes the
// manager's message. If the worker evicts, the manager's only says that its admission check asks to retry.

const (
	// evictionTime is how long Kueue may take to pass an eviction on, and to stop the pods.
	evictionTime = 2 * time.Minute
	// evictedOnManager is the reason on the worker's Workload when the manager has evicted.
	evictedOnManager = kueue.WorkloadDeactivated + "DueTo" + kueue.WorkloadEvictedOnManagerCluster
	timeLimitReached = kueue.WorkloadDeactivated + "DueTo" + kueue.WorkloadMaximumExecutionTimeExceeded
)

// Kueue names the preemptor and the failed node only in its messages (scheduler/preemption/preemption.go, and
// controller/tas/node_controller.go).
var (
	preemptionMessage  = regexp.MustCompile(`\(UID: ([^,)]+)(?:, JobUID: ([^)]+))?\) due to ([^;]*)`)
	nodeFailureMessage = regexp.MustCompile(`node.*: ([a-z0-9][-a-z0-9.]{0,251}[a-z0-9])(,|$)`)
)

// Preemption is what Kueue says of the job that it makes room for. Either UID may be empty.
type Preemption struct{ Workload, Job types.UID }

// PreemptionOf reads the preemptor's UIDs from an eviction's message. It returns the zero value unless that is a preemption.
func PreemptionOf(eviction model.Condition) (p Preemption) {
	if found := preemptionMessage.FindStringSubmatch(eviction.Message); found != nil {
		uid := func(text string) types.UID {
			return types.UID(model.Clip(strings.TrimSuffix(text, "UNKNOWN"), model.MaxReason))
		}
		p = Preemption{uid(found[1]), uid(found[2])}
	}
	return p
}

// Preemptor is the job behind a Preemption. Its UID is the manager's, and is empty for a worker's own job.
type Preemptor struct {
	model.Owner
	Namespace string
}

func causeOfEviction(e model.Eviction) v1alpha1.Cause {
	says := func(words string) bool { return strings.Contains(e.Message+e.Objection, words) }
	switch reason, quoted := string(e.Reason), e.Reason == evictedOnManager; {
	case reason == kueue.WorkloadEvictedByPreemption, quoted && says("Preempted"):
		return v1alpha1.CausePreempted
	case reason == kueue.WorkloadEvictedByPodsReadyTimeout, quoted && says("PodsReady"):
		return v1alpha1.CausePodsReadyTimeout
	case reason == kueue.WorkloadEvictedByClusterQueueStopped, reason == kueue.WorkloadEvictedByLocalQueueStopped, quoted && says("Queue is stopped"):
		return v1alpha1.CauseQueueStopped
	case reason == kueue.WorkloadEvictedDueToNodeFailures:
		return v1alpha1.CauseNodeLost
	case reason == timeLimitReached, quoted && says("maximum execution time"):
		return v1alpha1.CauseDeadlineExceeded
	case quoted && says("manager: The workload is deactivated"), !quoted && strings.HasPrefix(reason, kueue.WorkloadDeactivated):
		return v1alpha1.CauseDeactivated
	case says("remote lost"):
		return v1alpha1.CauseWorkerLost
	case says("remote no longer exists"):
		return v1alpha1.CauseDeleted
	}
	return v1alpha1.CauseUnknown
}

// interruptionOf describes an eviction on a cluster. It keeps nothing of a preemptor's queue, which may be another tenant's.
func (v *view) interruptionOf(e model.Eviction, cluster string) v1alpha1.Interruption {
	i := v1alpha1.Interruption{
		ID: model.Digest(e.At.UTC().String()), At: *model.Stamp(cmp.Or(e.At, v.Run.Spec.Source.CreatedAt.Time)), Cause: causeOfEviction(e),
		Witness: v1alpha1.WitnessWorkload, Reason: e.Reason, Message: e.Message, EvictedBy: cluster,
	}
	if e.Reason == evictedOnManager {
		_, i.Message, _ = strings.Cut(e.Message, "Evicted on manager: ")
		i.Reason, i.EvictedBy = v1alpha1.Reason(i.Cause), ledger.Manager
	}
	if !strings.Contains(i.Message, e.Objection) {
		i.Message = model.Clip(i.Message+" ("+e.Objection+")", model.MaxQuote)
	}
	if found := nodeFailureMessage.FindStringSubmatch(i.Message); found != nil && i.Cause == v1alpha1.CauseNodeLost {
		i.Node = found[1]
	}
	if found := preemptionMessage.FindStringSubmatch(i.Message); found != nil {
		preemption := PreemptionOf(e.Condition)
		preemptor := v.Preemptors[preemption]
		if i.Message, i.PreemptorUID = found[3], preemptor.UID; i.EvictedBy == ledger.Manager {
			i.PreemptorUID = cmp.Or(preemptor.UID, preemption.Job)
		}
		if preemptor.Namespace == v.Run.Namespace {
			i.Preemptor = v1alpha1.Preemptor{Kind: preemptor.Kind.Kind, Name: preemptor.Name}
		}
	}
	return i
}

// evictionsByAttempt returns the evictions that the hub or a spoke saw, by the key of the attempt that each stopped.
func (v *view) evictionsByAttempt(status *v1alpha1.MLRunStatus) map[string][]v1alpha1.Interruption {
	byAttempt := map[string][]v1alpha1.Interruption{}
	add := func(e model.Eviction, cluster string, fits func(*v1alpha1.Attempt) bool) {
		i := v.interruptionOf(e, cluster)
		a := lastAttempt(status, func(a *v1alpha1.Attempt) bool { return fits(a) && !model.Started(a).After(e.At) })
		switch {
		case a == nil:
		case a.Open() || !a.EndedAt.Add(model.ClockSkew).Before(e.At) && (a.Result.Phase == "" || a.EndedAt.After(e.At)):
			byAttempt[a.Key()] = append(byAttempt[a.Key()], i)
		// Kueue has noticed that somebody deleted the copy.
		case i.Cause == v1alpha1.CauseDeleted && a.Result.Phase == "" && e.At.Sub(a.EndedAt.Time) < evictionTime:
			i.At = *a.EndedAt
			byAttempt[a.Key()] = append(byAttempt[a.Key()], i)
		}
	}
	for _, wl := range v.workloads {
		for _, e := range wl.Evicted {
			add(e, ledger.Manager, func(a *v1alpha1.Attempt) bool { return e.From == "" || a.Cluster == e.From })
		}
	}
	for _, wl := range v.Seen.RemoteWorkloads {
		for _, e := range wl.Evicted {
			add(e, wl.Cluster, func(a *v1alpha1.Attempt) bool {
				return a.Cluster == wl.Cluster && (wl.Group != "" || !wl.CreationTimestamp.After(model.Began(a)))
			})
		}
	}
	for _, report := range v.reports {
		for _, e := range report.Evictions {
			add(e, report.Cluster, func(a *v1alpha1.Attempt) bool { return a.UID == report.Copy.UID })
		}
	}
	if a, i := v.missedEviction(status, byAttempt); a != nil {
		byAttempt[a.Key()] = append(byAttempt[a.Key()], i)
	}
	return byAttempt
}

// missedEviction explains an attempt's end by the message that Kueue keeps of a past eviction. That is
// safe only if no other eviction was missed. The attempt is nil if there is none to explain.
func (v *view) missedEviction(status *v1alpha1.MLRunStatus, seen map[string][]v1alpha1.Interruption) (*v1alpha1.Attempt, v1alpha1.Interruption) {
	past := v.workloadState().PastEviction
	if past == nil {
		return nil, v1alpha1.Interruption{}
	}
	count := func(a *v1alpha1.Attempt) int {
		return len(mergeEvictions(a, slices.Concat(witnessedBy(a.Interruptions, v1alpha1.WitnessWorkload), seen[a.Key()])))
	}
	missed := int(v.workloadState().Evictions)
	for i := range status.Attempts {
		missed -= count(&status.Attempts[i])
	}
	a := lastAttempt(status, func(a *v1alpha1.Attempt) bool { return model.Started(a).Before(past.At) })
	if missed != 1 || a == nil || a.Open() || a.EndUnseen || a.Result.Phase != "" || count(a) > 0 {
		return nil, v1alpha1.Interruption{}
	}
	quoted := model.Condition{Reason: evictedOnManager, Message: "Evicted on manager: " + past.Message, At: model.Earlier(a.EndedAt.Time, past.At)}
	i := v.interruptionOf(model.Eviction{Condition: quoted}, ledger.Manager)
	// Kueue cannot delete a copy on a worker that it has lost. So if the copy was gone before the next admission,
	// the loss of the worker is not what ended it.
	if i.Cause == v1alpha1.CauseUnknown || i.Cause == v1alpha1.CauseWorkerLost && a.EndedAt.Time.Before(past.At) {
		return nil, i
	}
	return a, i
}

// mergeEvictions merges the several accounts of each eviction into one interruption. Of two accounts with the same
// time, the stored one takes precedence.
func mergeEvictions(a *v1alpha1.Attempt, accounts []v1alpha1.Interruption) (merged []v1alpha1.Interruption) {
	slices.SortStableFunc(accounts, byTime)
	for _, next := range accounts {
		n := len(merged)
		if n == 0 || !sameEviction(a, &merged[n-1], &next) {
			merged = append(merged, next)
			continue
		}
		known := &merged[n-1]
		if known.Cause == v1alpha1.CauseUnknown && next.Cause != v1alpha1.CauseUnknown {
			next.ID, next.At = known.ID, known.At
			*known = next
		}
		if known.Cause == next.Cause {
			known.Preemptor, known.PreemptorUID = cmp.Or(known.Preemptor, next.Preemptor), cmp.Or(known.PreemptorUID, next.PreemptorUID)
		}
	}
	return merged
}

func sameEviction(a *v1alpha1.Attempt, first, next *v1alpha1.Interruption) bool {
	soon := next.At.Sub(first.At.Time) < evictionTime
	switch {
	case first.ID == next.ID, first.At.Equal(&next.At), soon && next.Cause == v1alpha1.CauseUnknown:
		return true
	case resumedBetween(a, first.At.Time, next.At.Time):
		return false
	}
	return first.Cause == next.Cause || next.Cause == v1alpha1.CauseUnknown || soon && first.Cause != v1alpha1.CauseWorkerLost || slices.ContainsFunc(a.Pauses, func(p v1alpha1.Pause) bool {
		return p.To == nil && p.From.Before(&next.At)
	})
}

// resumedBetween reports whether an attempt was resumed, or admitted again, from one time up to another.
func resumedBetween(a *v1alpha1.Attempt, from, to time.Time) bool {
	return slices.ContainsFunc(a.Pauses, func(p v1alpha1.Pause) bool { return p.To != nil && !p.To.Time.Before(from) && !p.To.After(to) }) ||
		slices.ContainsFunc(a.Allocations, func(allocation v1alpha1.Allocation) bool {
			return slices.ContainsFunc(allocation.Admissions, func(admission v1alpha1.Admission) bool {
				return admission.From.After(from) && !admission.From.After(to)
			})
		})
}
