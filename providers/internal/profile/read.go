package profile

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The versions that can be read. The JSON fields of the newer are a subset of the older's, so one type holds both.
const (
	v1alpha1 = "multicluster.x-k8s.io/v1alpha1"
	v1alpha2 = "multicluster.x-k8s.io/v1alpha2"
)

// ErrNotServed means that the manager serves neither of these versions. The profile may still exist in another version.
var ErrNotServed = errors.New("the manager serves ClusterProfiles neither as " + v1alpha2 + " nor as v1alpha1")

// Read gets a profile in a version that the manager serves. The version of the last one read, if
// any, is tried first: asking for one that is not served costs a round of discovery each time.
func Read(ctx context.Context, manager client.Reader, name client.ObjectKey, last *inventory.ClusterProfile) (*inventory.ClusterProfile, error) {
	versions := []string{v1alpha2, v1alpha1}
	if last != nil && last.APIVersion == v1alpha1 {
		slices.Reverse(versions)
	}
	var found *inventory.ClusterProfile
	for _, version := range versions {
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": version, "kind": "ClusterProfile"}}
		if err := manager.Get(ctx, name, object); notServed(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		found = &inventory.ClusterProfile{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, found); err != nil {
			return nil, err
		}
		// Only v1alpha1 shows the offers that a cluster manager has written as credentialProviders.
		if version == v1alpha1 || len(Offers(found)) > 0 {
			break
		}
	}
	if found == nil {
		return nil, ErrNotServed
	}
	return found, nil
}

// notServed reports whether an error means that the manager does not serve a version. That includes a version
// withdrawn after the client discovered it, whose 404 lacks the Status in which the API server names a missing object.
func notServed(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || !apierrors.IsNotFound(err) {
		return meta.IsNoMatchError(err)
	}
	details := status.Status().Details
	return details == nil || details.Name == "" || apierrors.IsUnexpectedServerError(err)
}
