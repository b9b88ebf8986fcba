package query

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

const leaseName = "runhub-hub"

// Health says how far the runs can be trusted to be current.
type Health struct {
	At time.Time
	// HubWarning is empty while a hub holds the Lease.
	HubWarning string
	// HubStoppedAt is when a hub last renewed a Lease that has expired. Otherwise it is zero.
	HubStoppedAt time.Time
	// Workers are in the order of their names. WorkersErr says why there are none, if they cannot be read.
	Workers    []v1alpha1.WorkerCluster
	WorkersErr error

	// leaseMissing means that nothing tells when a hub was last at work.
	leaseMissing bool
}

// Health never fails: what cannot be read becomes a warning.
func (c *Client) Health(ctx context.Context) *Health {
	var lease coordinationv1.Lease
	err := c.get(ctx, client.ObjectKey{Namespace: c.hubNamespace, Name: leaseName}, &lease)
	h := &Health{At: c.Clock.Now()}
	h.judgeLease(&lease, err, c.hubNamespace)

	var workers v1alpha1.WorkerClusterList
	if err := c.list(ctx, &workers); apierrors.IsForbidden(err) {
		h.WorkersErr = &Error{message: "you may not read WorkerClusters; ask an administrator for the ClusterRole runhub-fleet-viewer"}
	} else if err != nil {
		h.WorkersErr = c.explainServer(err)
	}
	h.Workers = workers.Items
	for i := range h.Workers {
		worker := &h.Workers[i]
		worker.APIVersion, worker.Kind, worker.ManagedFields = v1alpha1.APIVersion, "WorkerCluster", nil
	}
	return h
}

func (h *Health) judgeLease(lease *coordinationv1.Lease, err error, namespace string) {
	renewed := lease.Spec.RenewTime
	h.leaseMissing = err != nil || renewed == nil
	switch {
	case apierrors.IsForbidden(err):
		h.HubWarning = fmt.Sprintf("Cannot tell whether a hub is running: you may not read its Lease in namespace %s. If it is elsewhere, pass --hub-namespace.", namespace)
	case err != nil && !apierrors.IsNotFound(err):
		h.HubWarning = "Runs may be stale: the manager does not say whether a hub is running."
	case renewed == nil:
		h.HubWarning = fmt.Sprintf("Runs may be stale: no hub has a Lease in namespace %s. Start one, or pass --hub-namespace.", namespace)
	case ptr.Deref(lease.Spec.HolderIdentity, "") == "" || h.At.Sub(renewed.Time) > time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second:
		h.HubStoppedAt = renewed.Time
		h.HubWarning = fmt.Sprintf("Runs may be stale: the hub's Lease has expired, and was last renewed at %s. Its operator can find out why with `runhub doctor`.",
			renewed.UTC().Format(time.RFC3339))
	}
}

// disconnection returns a worker's Connected condition if it is known not to be true, and otherwise nil.
func (h *Health) disconnection(cluster string) *metav1.Condition {
	i := slices.IndexFunc(h.Workers, func(w v1alpha1.WorkerCluster) bool { return w.Name == cluster })
	if i < 0 {
		if h.WorkersErr == nil && cluster != "" {
			return &metav1.Condition{Reason: "Removed"}
		}
		return nil
	}
	connected := meta.FindStatusCondition(h.Workers[i].Status.Conditions, v1alpha1.ConditionConnected)
	if connected == nil {
		return &metav1.Condition{Reason: "Connecting"}
	} else if connected.Status == metav1.ConditionTrue {
		return nil
	}
	return connected
}

// OpenOn returns the workers on which a run has an open attempt, each once.
func OpenOn(run *v1alpha1.MLRun) (workers []string) {
	for i := range run.Status.Attempts {
		if a := &run.Status.Attempts[i]; a.Open() && a.Cluster != "" && !slices.Contains(workers, a.Cluster) {
			workers = append(workers, a.Cluster)
		}
	}
	return workers
}

// WorkerWarnings says which of these workers the hub may not be seeing. The texts do not change with
// time, so a view can show each once.
func (h *Health) WorkerWarnings(workers []string) (warnings []string) {
	if len(workers) > 0 && h.WorkersErr != nil {
		return []string{fmt.Sprintf("Cannot tell whether the hub sees the workers: %v.", h.WorkersErr)}
	}
	for _, worker := range workers {
		if lost := h.disconnection(worker); lost != nil {
			warnings = append(warnings, fmt.Sprintf("Runs on %s may be stale: the hub is not connected to it (%s). See `runhub clusters -o wide`.", worker, lost.Reason))
		}
	}
	slices.Sort(warnings)
	return warnings
}

// Warnings are all that apply to runs with open attempts on these workers.
func (h *Health) Warnings(workers []string) []string {
	if h.HubWarning == "" {
		return h.WorkerWarnings(workers)
	}
	return append([]string{h.HubWarning}, h.WorkerWarnings(workers)...)
}

// SeenUntil returns the latest time at which the hub is known to have seen a cluster. It is zero if
// that was some unknown time ago.
func (h *Health) SeenUntil(cluster string) time.Time {
	if h.leaseMissing {
		return time.Time{}
	}
	until := h.At
	if !h.HubStoppedAt.IsZero() {
		until = h.HubStoppedAt
	}
	if lost := h.disconnection(cluster); lost != nil && lost.LastTransitionTime.Time.Before(until) {
		return lost.LastTransitionTime.Time
	}
	return until
}
