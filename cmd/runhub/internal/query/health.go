package query

import (
	"context"
	"encoding/json"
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
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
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
	// Unwatched are the kinds that the hub says it does not watch.
	Unwatched []v1alpha1.UnwatchedKind

	// leaseMissing means that nothing tells when a hub was last at work.
	leaseMissing bool
}

// Health reads the state of the hub and the workers. It never fails: what cannot be read becomes a warning.
func (c *Client) Health(ctx context.Context) *Health {
	h := c.hubHealth(ctx)
	var workers v1alpha1.WorkerClusterList
	if err := c.list(ctx, &workers); apierrors.IsForbidden(err) {
		h.WorkersErr = &Error{refused: true, message: "you may not read WorkerClusters; ask an administrator for the ClusterRole runhub-fleet-viewer"}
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

// hubHealth is like Health, but reads only the hub's Lease and not the workers.
func (c *Client) hubHealth(ctx context.Context) *Health {
	var lease coordinationv1.Lease
	err := c.get(ctx, client.ObjectKey{Namespace: c.hubNamespace, Name: leaseName}, &lease)
	h := &Health{At: c.Clock.Now()}
	h.judgeLease(&lease, err, c.hubNamespace)
	return h
}

func (h *Health) judgeLease(lease *coordinationv1.Lease, err error, namespace string) {
	renewed := lease.Spec.RenewTime
	h.leaseMissing = err != nil || renewed == nil
	if list, found := lease.Annotations[v1alpha1.UnwatchedKindsAnnotation]; found && json.Unmarshal([]byte(list), &h.Unwatched) != nil {
		// The list is unreadable, but still means that some kind is not watched.
		h.Unwatched = []v1alpha1.UnwatchedKind{{Kind: "(unknown)", Reason: v1alpha1.UnwatchedFailing}}
	}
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

// WorkerWarnings says which of these workers the hub may not be seeing. The texts do not change with
// time, so a view can show each once.
func (h *Health) WorkerWarnings(workers []string) (warnings []string) {
	// Most tenants may not read WorkerClusters, so a refusal gets no warning.
	if len(workers) > 0 && h.WorkersErr != nil && !isRefusal(h.WorkersErr) {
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

// Warnings returns all the warnings that apply to runs with open attempts on these workers.
func (h *Health) Warnings(workers []string) []string {
	return append(h.HubWarnings(), h.WorkerWarnings(workers)...)
}

// HubWarnings returns the warnings that apply to any view. A kind that the operator excluded on purpose gets no warning.
func (h *Health) HubWarnings() (warnings []string) {
	if h.HubWarning != "" {
		warnings = append(warnings, h.HubWarning)
	}
	for _, unwatched := range h.Unwatched {
		if unwatched.Reason != v1alpha1.UnwatchedExcluded {
			warnings = append(warnings, unwatched.String())
		}
	}
	return warnings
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

// UnwatchedFor returns the kinds that the hub needs in order to follow a run, but does not watch.
func (h *Health) UnwatchedFor(run *v1alpha1.MLRun) []v1alpha1.UnwatchedKind {
	if len(h.Unwatched) == 0 || run.Status.Phase.Final() && !slices.ContainsFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool { return a.Open() }) {
		return nil
	}
	kind := kinds.Of(run)
	return slices.DeleteFunc(slices.Clone(h.Unwatched), func(u v1alpha1.UnwatchedKind) bool {
		// A kind that is only excluded is still watched for the kinds that need it.
		needed := u.Reason != v1alpha1.UnwatchedExcluded && kinds.IsCalled(kind.Child().Object().GroupKind(), u.Kind)
		return !needed && !kinds.IsCalled(kind.GroupKind(), u.Kind) || u.OnWorker && run.Spec.Local
	})
}

// RunSeenUntil is SeenUntil for one run, whose kind the hub may have stopped watching. The Lease does not say on which
// worker a kind is unwatched, so every worker counts as affected unless its WorkerCluster shows otherwise.
func (h *Health) RunSeenUntil(run *v1alpha1.MLRun) model.SeenUntil {
	unwatched := h.UnwatchedFor(run)
	return func(cluster string) time.Time {
		until := h.SeenUntil(cluster)
		for _, u := range unwatched {
			seen := u.Since.Time
			if cluster == "" {
				seen = model.Later(seen, model.TimeOf(run.Status.ExplainedAt))
			}
			if (!u.OnWorker || cluster != "" && h.mayLack(cluster, u.Kind)) && seen.Before(until) {
				until = seen
			}
		}
		return until
	}
}

func (h *Health) mayLack(worker, kind string) bool {
	i := slices.IndexFunc(h.Workers, func(w v1alpha1.WorkerCluster) bool { return w.Name == worker })
	return i < 0 || slices.ContainsFunc(h.Workers[i].Status.UnwatchedKinds, func(u v1alpha1.UnwatchedKind) bool { return u.Kind == kind })
}
