package spoke

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/inventory"
)

const (
	heartbeatInterval = 10 * time.Second
	// heartbeatValidity is how long a SpokeStatus stays valid after a beat. It outlasts a restart of the
	// spoke, and a standby's wait for the Lease.
	heartbeatValidity = 40 * time.Second
)

// heartbeat keeps the SpokeStatus valid while this spoke leads.
type heartbeat struct {
	client    client.Client
	inventory *inventory.Inventory
	cluster   watch.Source
	clock     clock.PassiveClock
	options   Options
	// stored is the status as last read or written. It is nil before the first beat.
	stored *v1alpha1.SpokeStatus
	// startedAt is when this spoke took over from the previous leader.
	startedAt time.Time
}

// Start implements manager.Runnable.
func (h *heartbeat) Start(ctx context.Context) error {
	_ = h.inventory.WaitUntilFilled(ctx) // It fails only once ctx has ended.
	h.startedAt = h.clock.Now()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := h.beat(ctx); err != nil && ctx.Err() == nil {
			h.options.Log.Error(err, "Cannot renew the SpokeStatus, so hubs will show this spoke as not running")
		}
	}, heartbeatInterval)
	return nil
}

func (h *heartbeat) beat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, heartbeatInterval)
	defer cancel()
	status := &v1alpha1.SpokeStatus{ObjectMeta: metav1.ObjectMeta{Namespace: h.options.Namespace, Name: name}}
	if h.stored == nil {
		// An empty patch returns what the last spoke left, and needs no right to read.
		last := status.DeepCopy()
		if err := h.client.Patch(ctx, last, client.RawPatch(types.MergePatchType, []byte("{}"))); client.IgnoreNotFound(err) != nil {
			return err
		}
		h.stored = last
	}
	now := h.clock.Now()
	status.Version, status.Repair, status.ReportRetention.Duration = h.options.Version, string(h.options.Repair), h.options.ReportRetention
	status.ValidUntil = metav1.NewTime(now.Add(heartbeatValidity))
	status.Kinds, status.KindsValidUntil = watchedKinds(h.stored, h.cluster.States(), h.startedAt, now), status.ValidUntil
	err := h.client.Patch(ctx, status.DeepCopy(), client.Merge)
	if apierrors.IsNotFound(err) {
		err = h.client.Create(ctx, status.DeepCopy())
	}
	if err == nil {
		h.stored = status
	}
	return err
}

// watchedKinds returns the kinds of which every copy is being reported, and since when. Each kind keeps its
// Since from the last status, unless that status has expired or this spoke has had to list the kind again.
func watchedKinds(last *v1alpha1.SpokeStatus, states []watch.State, startedAt, now time.Time) (watched []v1alpha1.WatchedKind) {
	reported := inventory.Reported()
	for _, state := range states {
		if !state.Current() || !slices.ContainsFunc(reported, func(kind watch.Kind) bool { return kind.Name == state.Name }) {
			continue
		}
		since := now
		if i := slices.IndexFunc(last.Kinds, func(k v1alpha1.WatchedKind) bool { return k.Kind == state.Name }); i >= 0 && !now.After(last.KindsValidUntil.Time) {
			if since = last.Kinds[i].Since.Time; state.Since.After(startedAt) {
				since = model.Later(since, state.Since)
			}
		}
		watched = append(watched, v1alpha1.WatchedKind{Kind: state.Name, Since: metav1.NewTime(since)})
	}
	return watched
}
