package install

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	hubLease   = "runhub-hub"
	spokeLease = "runhub-spoke"
	// maxLeaseWait is twice the lease duration of the hub and the spoke. It bounds the wait for a Lease that
	// claims a longer one.
	maxLeaseWait = 30 * time.Second
)

// obstacles returns what has to be dealt with before uninstalling, each with its fix.
func (u *uninstaller) obstacles(ctx context.Context, found installation) (obstacles []string, err error) {
	// Kept CRDs still name their former owner, so only the roles and accounts count.
	for _, object := range found.access {
		if owner := ownerOf(object, u.Target); owner != "" && !slices.Contains(obstacles, owner) {
			obstacles = append(obstacles, owner)
		}
	}
	if len(obstacles) > 0 {
		return obstacles, nil // Removing the owner also stops its programs.
	}
	for _, lease := range found.leases {
		holder, err := u.liveHolder(ctx, lease)
		if err != nil {
			return nil, fmt.Errorf("watching %s: %w", describe(lease), err)
		}
		if holder != "" {
			obstacles = append(obstacles, fmt.Sprintf("%s is still running, as %q holds %s: stop it, and any standby.", lease.Name, holder, describe(lease)))
		}
	}
	return obstacles, nil
}

// ownerOf returns advice if Helm or Config Sync manages the object, since that tool would miss it or put it back.
func ownerOf(object *stored, target Target) string {
	if release := object.Annotations["meta.helm.sh/release-name"]; release != "" {
		return fmt.Sprintf("Helm owns runhub's roles: run `%s`.", target.helm("uninstall", release, "--namespace", object.Annotations["meta.helm.sh/release-namespace"]))
	}
	if object.Annotations["configmanagement.gke.io/managed"] == "enabled" {
		return "Config Sync owns runhub's roles: take this cluster out of the fleet package, or runhub out of the repository."
	}
	return ""
}

// liveHolder returns who renews a Lease, if anybody does before it runs out. It watches for a change,
// since the holder's clock need not agree with this machine's.
func (u *uninstaller) liveHolder(ctx context.Context, named *stored) (holder string, err error) {
	key := client.ObjectKeyFromObject(named)
	var first coordinationv1.Lease
	if err := u.client.Get(ctx, key, &first); err != nil || ptr.Deref(first.Spec.HolderIdentity, "") == "" {
		return "", client.IgnoreNotFound(err)
	}
	term := min(time.Duration(ptr.Deref(first.Spec.LeaseDurationSeconds, 0))*time.Second, maxLeaseWait)
	fmt.Fprintf(u.out, "Waiting up to %s to see whether %s is renewed\n", term, describe(named))
	expiry := time.Now().Add(term)
	err = wait.PollUntilContextCancel(ctx, pollInterval, false, func(ctx context.Context) (bool, error) {
		var current coordinationv1.Lease
		if err := u.client.Get(ctx, key, &current); err != nil {
			return true, client.IgnoreNotFound(err)
		}
		// A released Lease is watched to the end too, since a standby may take it.
		if !current.Spec.RenewTime.Equal(first.Spec.RenewTime) {
			holder = ptr.Deref(current.Spec.HolderIdentity, "")
		}
		return holder != "" || time.Now().After(expiry), nil
	})
	return holder, err
}
