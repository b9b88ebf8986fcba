package spoke

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/spoke/api/v1alpha1"
)

const (
	heartbeatInterval = 10 * time.Second
	// heartbeatValidity outlasts a restart, and a standby's wait for the Lease.
	heartbeatValidity = 40 * time.Second
)

// heartbeat keeps the SpokeStatus valid while this spoke leads.
type heartbeat struct {
	client  client.Client
	clock   clock.PassiveClock
	options Options
}

// Start implements manager.Runnable.
func (h *heartbeat) Start(ctx context.Context) error {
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
	status := &v1alpha1.SpokeStatus{
		ObjectMeta: metav1.ObjectMeta{Namespace: h.options.Namespace, Name: name},
		Version:    h.options.Version, Repair: string(h.options.Repair), ValidUntil: metav1.NewTime(h.clock.Now().Add(heartbeatValidity)),
	}
	if err := h.client.Patch(ctx, status.DeepCopy(), client.Merge); !apierrors.IsNotFound(err) {
		return err
	}
	return h.client.Create(ctx, status)
}
