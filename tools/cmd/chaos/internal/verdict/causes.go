package verdict

import (
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
)

const (
	// maxUnknownPercent allows for the pods that stop, and are deleted, while their spoke is down.
	maxUnknownPercent = 5
	// Kueue may act on a harm only once another fault is over. The records have whole seconds.
	lateBy, earlyBy = 2 * time.Minute, 2 * time.Second

	wrongCauses = "Interruptions with a wrong cause"
)

// Injection is a harm that the trial did. Its Job, Cluster and Pod are empty if it could strike any.
type Injection struct {
	Job, Cluster, Pod string
	Cause             v1alpha1.Cause
	// Withdrawn is true for a copy that Kueue itself deleted, unfinished and unasked.
	Withdrawn bool
	// To is zero if it has no end.
	From, To time.Time
	// Struck is true if it is certain to have interrupted the job.
	Struck bool
}

func (n Injection) explains(job, cluster string, i v1alpha1.Interruption) bool {
	fits := func(wanted, got string) bool { return wanted == "" || got == "" || wanted == got }
	return n.Cause == i.Cause && (!n.Withdrawn || i.Reason == v1alpha1.Reason(v1alpha1.EndSuperseded)) &&
		fits(n.Job, job) && fits(n.Cluster, cluster) && fits(n.Pod, i.Pod) &&
		!i.At.Time.Before(n.From.Add(-earlyBy)) && (n.To.IsZero() || i.At.Time.Before(n.To.Add(lateBy)))
}

// checkCauses expects each cause to be one that was injected, and each certain harm to be on record.
func (j *judge) checkCauses() {
	j.Counts[wrongCauses] = 0
	byJob := map[string][]v1alpha1.Interruption{}
	var all, unknown int
	for _, run := range j.Filed {
		job := run.Spec.Source.Name
		for _, a := range run.Status.Attempts {
			byJob[job] = append(byJob[job], a.Interruptions...)
			for _, i := range a.Interruptions {
				all++
				j.Counts["Interruptions by "+string(i.Cause)]++
				j.countTail(i)
				if i.Cause == v1alpha1.CauseUnknown {
					unknown++
				} else if !slices.ContainsFunc(j.Injections, func(n Injection) bool { return n.explains(job, a.Cluster, i) }) {
					j.Counts[wrongCauses]++
					j.violate("%s: attempt %d is said to be interrupted by %s at %s, which was not injected", job, a.Number, i.Cause, i.At.Format(time.TimeOnly))
				}
			}
		}
	}
	for _, n := range j.Injections {
		if n.Struck && !slices.ContainsFunc(byJob[n.Job], func(i v1alpha1.Interruption) bool { return i.At.After(n.From.Add(-lateBy)) }) {
			j.violate("%s: %s at %s left no interruption", n.Job, n.Cause, n.From.Format(time.TimeOnly))
		}
	}
	if j.Counts["Interruptions"] = all; 100*unknown > maxUnknownPercent*all {
		j.violate("%d of %d interruptions are Unknown, which is more than %d%%", unknown, all, maxUnknownPercent)
	}
}

// countTail measures how often the spoke reads a crashed container's log before its pod is deleted.
func (j *judge) countTail(i v1alpha1.Interruption) {
	if i.Cause != v1alpha1.CauseApplicationError && i.Cause != v1alpha1.CauseOutOfMemory && i.Cause != v1alpha1.CauseHardwareFault {
		return
	}
	j.Counts["Crashes"]++
	if slices.ContainsFunc(j.Tails, func(tail spokeapi.Tail) bool { return tail.Pod == i.Pod && tail.Text != "" }) {
		j.Counts["Crashes whose last lines were kept"]++
	}
}
