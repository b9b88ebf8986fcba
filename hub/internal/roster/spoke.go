package roster

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
)

// describeSpoke folds a worker's SpokeStatuses into the worker's status. A mere heartbeat changes nothing in the result.
func describeSpoke(into *v1alpha1.WorkerClusterStatus, spokes []*observe.SpokeStatus, now time.Time) {
	set := func(holds metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&into.Conditions, metav1.Condition{
			Type: v1alpha1.ConditionSpokePresent, Status: holds, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(now),
		})
	}
	if len(spokes) == 0 {
		into.Spoke = v1alpha1.Spoke{}
		set(metav1.ConditionFalse, v1alpha1.SpokeNotInstalled,
			"No spoke has run on the worker, or the hub may not read its status. To add one, run `runhub install worker --context WORKER --repair=MODE` with `report` or `safe`, and start runhub-spoke.")
		return
	}
	// Among running spokes, choose by name. Choosing the latest heartbeat would switch between them all the time.
	chosen := slices.MaxFunc(spokes, func(a, b *observe.SpokeStatus) int {
		if a.ValidUntil.After(now) && b.ValidUntil.After(now) || a.ValidUntil.Equal(b.ValidUntil) {
			return slices.Compare([]string{b.Namespace, b.Name}, []string{a.Namespace, a.Name})
		}
		return a.ValidUntil.Compare(b.ValidUntil)
	})
	into.Spoke = chosen.Spoke
	if chosen.ValidUntil.After(now) {
		set(metav1.ConditionTrue, v1alpha1.SpokePresent, "A spoke is at work on the worker.")
	} else {
		set(metav1.ConditionFalse, v1alpha1.SpokeNotRunning, fmt.Sprintf(
			"The spoke has stopped renewing its status. Check runhub-spoke in namespace %s on the worker.", chosen.Namespace))
	}
}
