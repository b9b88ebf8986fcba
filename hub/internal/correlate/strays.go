package correlate

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kubectl"
	"runhub.dev/runhub/internal/model"
)

// strayAfter is far longer than Kueue takes to remove a copy that it can reach.
const strayAfter = 30 * time.Second

// markStrays finds the copies that run for nobody. Only a copy in sight is judged.
func markStrays(v *view, status *v1alpha1.MLRunStatus) {
	var strays []*v1alpha1.Attempt
	for i := range status.Attempts {
		a := &status.Attempts[i]
		switch {
		case !running(a) || a.Number == status.CanonicalAttempt && !status.Phase.Final():
			a.DisplacedAt, a.Stray = nil, false
		case v.inSight(a) && !a.Stray:
			a.DisplacedAt = cmp.Or(a.DisplacedAt, model.Stamp(v.Now))
			if a.Stray = v.passed(a.DisplacedAt.Add(strayAfter)); a.Stray {
				a.DisplacedAt = model.Stamp(displacedSince(v, status, a))
			}
		}
		if a.Stray {
			strays = append(strays, a)
		}
	}
	if strays != nil {
		setCondition(v, status, v1alpha1.ConditionStrayCopy, true, "CopyStillRunning", strayMessage(v.Run, strays))
	} else if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStrayCopy) {
		setCondition(v, status, v1alpha1.ConditionStrayCopy, false, "NoStrayCopy", "The stray copy has stopped, or has become the current one.")
	}
}

// displacedSince dates a stray by what displaced it, since the hub may have noticed long after.
func displacedSince(v *view, status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) time.Time {
	since := a.DisplacedAt.Time
	if canonical := status.Canonical(); canonical != nil && canonical.Number > a.Number && canonical.StartedAt != nil && canonical.StartedAt.Time.Before(since) {
		since = canonical.StartedAt.Time
	} else if status.Phase.Final() && endedAt(v, status).Before(since) {
		since = endedAt(v, status)
	}
	return model.Later(since, model.Started(a))
}

// strayMessage says where the strays run and how to remove them. It stresses the worker, because the message is
// read on the manager, where the original job has the same name.
func strayMessage(run *v1alpha1.MLRun, strays []*v1alpha1.Attempt) string {
	var places []string
	for _, a := range strays {
		places = append(places, a.Place())
	}
	message := fmt.Sprintf("A copy that nobody waits for holds resources on %s. Unless Kueue is about to reconnect and take its result, remove it there", strings.Join(places, " and "))
	// Include the command only if it fits whole, since a clipped command could do something else.
	if command := kubectl.RemoveCopy(run, strays[0], ""); command != "" && len(message)+len(command)+2 <= model.MaxMessage {
		return message + ": " + command
	}
	return message + "."
}
