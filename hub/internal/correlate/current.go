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
	anyKnown := e.lastAttempt(e.knownToRun) != nil
	candidate := func(a *v1alpha1.Attempt) bool {
		if inferred(a) {
			return a.Open() && named(a) && !anyKnown && e.Clusters[a.Cluster].Link != Up
		}
		return e.knownToRun(a) || running(a) && named(a)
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

// knownToRun reports whether the attempt's copy is seen to run, or was until it went out of sight.
// No inference outranks that, or hubs that see different workers would undo each other's writes.
func (e *evaluation) knownToRun(a *v1alpha1.Attempt) bool {
	return running(a) && !inferred(a) && (e.inSight(a) || e.stillCurrent(a))
}

// stillCurrent reports whether an attempt that is out of sight keeps its place. Losing sight of it
// changes nothing, until the manager evicts the Workload.
func (e *evaluation) stillCurrent(a *v1alpha1.Attempt) bool {
	wasRunning := e.stored.Phase == v1alpha1.PhaseRunning || e.stored.Phase == v1alpha1.PhaseStarting
	// A run is also Starting while it waits for the next copy, on another worker.
	movedOn := e.stored.Reason == v1alpha1.ReasonWaitingForPods && !strings.HasPrefix(e.stored.Message, startingOn(a.Place()).message)
	return a.Number == e.status.CanonicalAttempt && wasRunning && !movedOn && !e.newlyEvicted()
}

// newlyEvicted reports whether the Workload shows an eviction that the stored status does not count.
func (e *evaluation) newlyEvicted() bool {
	wl := e.placement()
	return wl.Evictions > e.stored.Totals.Evictions || wl.Evictions == 0 && wl.Eviction != nil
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
			"A copy that nobody waits for holds resources on %s. Unless Kueue is about to reconnect and take its result, remove it there: kubectl delete %s -n %s %s",
			strings.Join(strays, " and "), strings.ToLower(e.Run.Spec.Source.Kind), e.Run.Namespace, e.Run.Spec.Source.Name))
	} else if meta.IsStatusConditionTrue(e.status.Conditions, v1alpha1.ConditionStrayCopy) {
		e.setCondition(v1alpha1.ConditionStrayCopy, false, "NoStrayCopy", "The stray copy has stopped, or has become the current one.")
	}
}
