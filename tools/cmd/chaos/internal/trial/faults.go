package trial

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/tools/cmd/chaos/internal/plan"
	"runhub.dev/runhub/tools/sandbox"
)

// injectFaults returns when the plan's time is up, and all is mended. A fault waits for the one
// before it on the same target.
func (t *trial) injectFaults(ctx context.Context) error {
	byTarget := map[plan.Target][]plan.Fault{}
	for _, fault := range t.plan.Faults {
		byTarget[fault.Target] = append(byTarget[fault.Target], fault)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return t.reach(ctx, t.plan.Duration) })
	for _, faults := range byTarget {
		group.Go(func() error {
			for _, fault := range faults {
				if err := t.reach(ctx, fault.At); err != nil {
					return err
				}
				t.journal.say("%s: %s for %s", fault.Target, fault.Harm, fault.Lasts.Round(100*time.Millisecond))
				t.journal.count(fmt.Sprintf("Faults: %s %s", fault.Part, fault.Harm))
				if err := t.inject(ctx, fault); err != nil {
					return fmt.Errorf("fault of the %s: %w", fault.Target, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// reach waits for a time in the plan.
func (t *trial) reach(ctx context.Context, at time.Duration) error {
	return pause(ctx, time.Until(t.began.Add(at)))
}

func (t *trial) inject(ctx context.Context, fault plan.Fault) error {
	if d := t.daemons[fault.Target]; d != nil {
		if err := d.kill(ctx, fault.Lasts); err != nil {
			return err
		}
		return pause(ctx, fault.Lasts)
	}
	if err := t.outage(ctx, fault); err != nil || fault.Part == plan.HubLink || fault.Cluster == plan.Manager {
		return err
	}
	return t.reconnectKueue(ctx, fault.Cluster)
}

func (t *trial) outage(ctx context.Context, fault plan.Fault) error {
	defer t.journal.beginOutage(fault.Target)()
	cluster := t.cluster(fault.Cluster)
	if fault.Part == plan.APIServer {
		cluster.KillAPIServer()
		if err := pause(ctx, fault.Lasts); err != nil {
			return err
		}
		return cluster.StartAPIServer(ctx)
	}
	owner := sandbox.HubClient
	if fault.Part == plan.KueueLink {
		owner = sandbox.KueueClient
	}
	link, err := cluster.Link(owner)
	if err != nil {
		return err
	}
	defer link.Restore()
	if fault.Harm == plan.Cut {
		link.Cut()
	} else {
		link.Hang()
	}
	return pause(ctx, fault.Lasts)
}

// reconnectKueue changes a worker's kubeconfig in form only. That ends Kueue's back-off, which
// grows to minutes and would leave the fleet idle.
func (t *trial) reconnectKueue(ctx context.Context, worker string) error {
	return persist(ctx, func(ctx context.Context) error {
		var secret corev1.Secret
		if err := t.fleet.Manager.Client.Get(ctx, client.ObjectKey{Namespace: sandbox.KueueNamespace, Name: worker}, &secret); err != nil {
			return err
		}
		secret.Data[kueue.MultiKueueConfigSecretKey] = append(secret.Data[kueue.MultiKueueConfigSecretKey], '\n')
		return t.fleet.Manager.Client.Update(ctx, &secret)
	})
}
