package correlate

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// strayAfter is far longer than Kueue takes to remove a copy that it can reach.
const strayAfter = 30 * time.Second

// chooseCurrent makes the attempt that carries the run canonical and returns it, or nil if no copy
// runs. The Workload's clusterName only breaks a tie: it can be empty or wrong for a whole run.
func (e *evaluation) chooseCurrent() *v1alpha1.Attempt {
	named := func(a *v1alpha1.Attempt) bool { return a.Cluster == e.placement().ClusterName }
	seen := func(a *v1alpha1.Attempt) bool { return running(a) && e.inSight(a) }
	anySeen := e.lastAttempt(seen) != nil
	candidate := func(a *v1alpha1.Attempt) bool {
		if inferred(a) {
			return a.Open() && named(a) && !anySeen && e.Clusters[a.Cluster].Link != Up
		}
		return seen(a) || running(a) && (named(a) || e.stillCurrent(a))
	}
	current := cmp.Or(e.lastAttempt(func(a *v1alpha1.Attempt) bool { return candidate(a) && named(a) }), e.lastAttempt(candidate))

	switch canonical := e.status.Canonical(); {
	case current != nil:
		e.status.CanonicalAttempt = current.Number
	case len(e.status.Attempts) > 0 && (canonical == nil || e.status.Totals.Attempts > e.stored.Totals.Attempts):
		e.status.CanonicalAttempt = e.latestAttempt().Number // It came and went between two evaluations.
	}
	return current
}

// stillCurrent reports whether an attempt that is out of sight keeps its place. Losing sight of it
// changes nothing, until the manager evicts the Workload.
func (e *evaluation) stillCurrent(a *v1alpha1.Attempt) bool {
	wasRunning := e.stored.Phase == v1alpha1.PhaseRunning || e.stored.Phase == v1alpha1.PhaseStarting
	wl := e.placement()
	evictedSince := wl.Evictions > e.stored.Totals.Evictions || wl.Evictions == 0 && wl.Eviction != nil
	return a.Number == e.status.CanonicalAttempt && wasRunning && !evictedSince && !e.readmittedElsewhere(a)
}

// readmittedElsewhere reports whether the manager has placed the Workload on a worker where no copy
// has started yet, and so has moved on from the attempt.
func (e *evaluation) readmittedElsewhere(a *v1alpha1.Attempt) bool {
	cluster := e.placement().ClusterName
	return cluster != "" && cluster != a.Cluster && e.Clusters[a.Cluster].Link == Down && e.lastAttempt(e.servesAdmission) == nil
}

// markStrays finds the copies that run for nobody. Only a copy in sight is judged.
func (e *evaluation) markStrays() {
	var strays []string
	for i := range e.status.Attempts {
		a := &e.status.Attempts[i]
		switch {
		case !running(a) || a.Number == e.status.CanonicalAttempt && !e.status.Phase.Final():
			a.DisplacedAt, a.Stray = nil, false
		case e.inSight(a):
			a.DisplacedAt = cmp.Or(a.DisplacedAt, stamp(e.Now))
			a.Stray = a.Stray || e.reached(a.DisplacedAt.Add(strayAfter))
		}
		if a.Stray {
			strays = append(strays, a.Place())
		}
	}
	if strays != nil {
		e.setCondition(v1alpha1.ConditionStrayCopy, true, "CopyStillRunning", fmt.Sprintf(
			"A copy that nobody waits for holds resources on %s. Unless Kueue is about to reconnect and take its result, remove it there: kubectl delete jobset -n %s %s",
			strings.Join(strays, " and "), e.Run.Namespace, e.Run.Spec.Source.Name))
	} else if meta.IsStatusConditionTrue(e.status.Conditions, v1alpha1.ConditionStrayCopy) {
		e.setCondition(v1alpha1.ConditionStrayCopy, false, "NoStrayCopy", "The stray copy has stopped, or has become the current one.")
	}
}
