package correlate

import (
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// refileAttempts corrects an attempt whose copy the hub first saw through another worker's
// kubeconfig. A UID is unique across clusters, so if the same copy turns up on the worker to which
// Kueue sent it, that is where it has been all along.
func refileAttempts(v *view, status *v1alpha1.MLRunStatus) {
	wl := v.workloadState()
	for _, s := range v.known {
		a := attemptOf(status, s.UID)
		if a == nil || a.Cluster == s.Cluster || s.Cluster != wl.ClusterName {
			continue
		}
		if wl.Evictions > 0 && model.Began(a).Add(model.ClockSkew).Before(wl.ReservedAt) {
			continue // It may be left over from an earlier admission, to another worker.
		}
		a.Cluster, a.ClusterUID, a.Identity, a.RunID = s.Cluster, "", v1alpha1.ClusterIdentity{}, ""
		// While the copy seemed to be gone, the hub may have inferred another in its place.
		if guess := claimInferred(v, status, s); guess != nil && !v.pinned(guess) {
			if status.CanonicalAttempt == guess.Number {
				status.CanonicalAttempt = a.Number
			}
			dropAttempt(status, slices.IndexFunc(status.Attempts, func(other v1alpha1.Attempt) bool { return other.Number == guess.Number }))
		}
	}
}
