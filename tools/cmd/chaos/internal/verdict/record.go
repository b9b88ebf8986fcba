package verdict

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// shortLife is a life that fits in any outage of the hub.
const shortLife = 15 * time.Second

func (j *judge) checkRecord() {
	for _, run := range j.Runs {
		if !slices.ContainsFunc(j.Sources, func(s Source) bool { return s.has(run) }) {
			j.violate("MLRun %s is of no JobSet that was submitted", run.Name)
		}
	}
	for _, source := range j.Sources {
		started := filter(j.Copies, func(c Copy) bool { return c.Name == source.Name && c.Started() })
		j.Counts["JobSets"]++
		j.Counts["Copies that started"] += len(started)
		if len(started) > 0 {
			j.Dispatched++
			j.Counts["JobSets of which a copy started"]++
		}
		if source.Deleted() && source.DeletedAt.Sub(source.SeenAt) < shortLife {
			j.Counts["JobSets that lived less than "+shortLife.String()]++
		}
		switch runs := filter(j.Runs, source.has); {
		case len(runs) > 1:
			j.Counts[doubled]++
			j.violate("%s has %d MLRuns", source.Name, len(runs))
		case len(runs) == 0 && len(started) == 0 && source.DeletedUnwatched:
			j.Counts["JobSets that never started, and that no hub saw"]++
		case len(runs) == 1:
			if runs[0].Spec.Source.UID == "" {
				j.Counts["MLRuns made from a report"]++
			}
			j.checkOutcome(source, &runs[0].Status, started)
			j.checkAttempts(source, &runs[0].Status, started)
		default:
			j.Counts[lost]++
			j.Counts[missed] += len(started)
			j.violate("%s has no MLRun", source.Name)
		}
	}
}

// checkHistory expects what the MLRuns say, since none has been deleted or has too many attempts.
func (j *judge) checkHistory() {
	j.Counts["Runs in the history"] = len(j.Filed)
	if len(j.Filed) != len(j.Runs) {
		j.violate("the history has %d runs, and there are %d MLRuns", len(j.Filed), len(j.Runs))
	}
	for _, run := range j.Runs {
		if !slices.ContainsFunc(j.Filed, func(filed v1alpha1.MLRun) bool {
			return filed.Name == run.Name && equality.Semantic.DeepEqual(filed.Status, run.Status)
		}) {
			j.violate("the history differs from MLRun %s", run.Name)
		}
	}
}

func (j *judge) checkOutcome(source Source, status *v1alpha1.MLRunStatus, started []Copy) {
	j.Counts["MLRuns"]++
	j.Counts["MLRuns "+string(status.Phase)]++
	if status.Reason == v1alpha1.ReasonOutcomeUnknown {
		j.Counts["MLRuns Cancelled as OutcomeUnknown"]++
	}
	// A deleted JobSet takes the result of a copy, which the manager need not have had.
	copysOwn := status.Canonical() != nil && slices.ContainsFunc(started, func(c Copy) bool { return c.UID == status.Canonical().UID && c.Result == status.Phase })
	switch {
	case !status.Phase.Final():
		j.violate("%s is %s (%s), which is not final", source.Name, status.Phase, status.Reason)
	case status.Phase == source.Result:
	case status.Reason == v1alpha1.ReasonOutcomeUnknown && source.DeletedUnwatched:
	case source.Result == "" && source.Over() && (status.Phase == v1alpha1.PhaseCancelled || copysOwn):
	default:
		j.violate("%s is %s (%s), but its result is %q (deleted: %t)", source.Name, status.Phase, status.Reason, source.Result, source.Deleted())
	}
}

func (j *judge) checkAttempts(source Source, status *v1alpha1.MLRunStatus, started []Copy) {
	unmatched := slices.Clone(started)
	for _, a := range status.Attempts {
		j.Counts["Attempts with evidence "+string(a.Evidence)]++
		if a.Open() {
			j.violate("%s: attempt %d is still open", source.Name, a.Number)
		}
		if a.Evidence == v1alpha1.EvidenceInferred {
			j.violate("%s: attempt %d is only inferred", source.Name, a.Number)
			continue
		}
		i := slices.IndexFunc(unmatched, func(c Copy) bool { return c.UID == a.UID })
		if i < 0 {
			j.violate("%s: attempt %d repeats copy %s, or that never started", source.Name, a.Number, a.UID)
			continue
		}
		j.checkAttempt(&a, unmatched[i])
		unmatched = slices.Delete(unmatched, i, i+1)
	}
	for _, c := range unmatched {
		j.Counts[missed]++
		j.violate("%s is no attempt", c)
	}
	if a := status.Canonical(); len(status.Attempts) > 0 && (a == nil || status.RunID != a.RunID || status.Cluster != a.Cluster) {
		j.violate("%s does not have the cluster and run ID of a canonical attempt", source.Name)
	}
}

func (j *judge) checkAttempt(a *v1alpha1.Attempt, c Copy) {
	if a.Cluster != c.Cluster || a.Identity != c.Identity || a.CreatedAt == nil || !a.CreatedAt.Time.Equal(c.CreatedAt) || a.RunID != c.runID() {
		j.violate("%s is recorded on %q, created at %v, with run ID %q; want %v and %s", c, a.Cluster, a.CreatedAt, a.RunID, c.CreatedAt, c.runID())
	}
	if a.Result.Phase != "" && a.Result.Phase != c.Result {
		j.violate("%s is recorded as %s, but its result is %q", c, a.Result.Phase, c.Result)
	}
}
