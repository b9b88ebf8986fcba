package trial

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/cmd/chaos/internal/plan"
	"runhub.dev/runhub/tools/cmd/chaos/internal/verdict"
	"runhub.dev/runhub/tools/sandbox"
)

// injectFaults returns when the plan's time is up, and all is mended. Mending can take longer than
// planned, so each fault also waits for the real end of those that it clashes with.
func (t *trial) injectFaults(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return t.reach(ctx, t.plan.Duration) })
	var underWay atomic.Int32
	mended := make([]atomic.Pointer[time.Time], len(t.plan.Faults))
	for i, fault := range t.plan.Faults {
		mayBegin := func() bool {
			for k, earlier := range t.plan.Faults[:i] {
				if at := mended[k].Load(); plan.Clash(fault, earlier) && (at == nil || time.Since(*at) < plan.Recovery) {
					return false
				}
			}
			return true
		}
		group.Go(func() error {
			timeIsUp := func() bool { return time.Since(t.began) > t.plan.Duration }
			if err := t.reach(ctx, fault.At); err != nil {
				return err
			}
			if err := until(ctx, func() bool { return mayBegin() || timeIsUp() }); err != nil || timeIsUp() {
				return err
			}
			t.journal.say("%s for %s", fault, fault.Lasts.Round(100*time.Millisecond))
			t.journal.count("Faults")
			t.journal.count(fmt.Sprintf("Faults: %s %s", fault.Part, fault.Harm))
			if underWay.Add(1) > 1 {
				t.journal.count("Faults that began during another")
			}
			defer underWay.Add(-1)
			if fault.Cluster == plan.Manager {
				defer t.witness.managerUnwatched()()
			}
			if err := t.inject(ctx, fault); err != nil {
				return fmt.Errorf("%s: %w", fault, err)
			}
			t.journal.say("%s: %s mended", fault.Cluster, fault.Part)
			mended[i].Store(new(time.Now()))
			return nil
		})
	}
	return group.Wait()
}

// reach waits for a time in the plan.
func (t *trial) reach(ctx context.Context, at time.Duration) error {
	return pause(ctx, time.Until(t.began.Add(at)))
}

// inject returns once the fault is mended.
func (t *trial) inject(ctx context.Context, fault plan.Fault) (err error) {
	cluster := t.cluster(fault.Cluster)
	if fault.Part == plan.KueueLink || fault.Part == plan.APIServer && cluster != t.fleet.Manager {
		defer t.witness.injecting(verdict.Injection{Cluster: cluster.Name, Cause: v1alpha1.CauseWorkerLost})(false)
	}
	switch fault.Part {
	case plan.Hub:
		return t.hub.restart(ctx, fault.Lasts)
	case plan.Spoke:
		return t.spokes[fault.Cluster].restart(ctx, fault.Lasts)
	case plan.ManagerLink, plan.WorkerLink:
		return breakLink(ctx, cluster, fault, t.hub.name)
	case plan.KueueLink:
		err = breakLink(ctx, cluster, fault, sandbox.KueueClient)
	case plan.APIServer:
		err = t.restartAPIServer(ctx, cluster, fault.Lasts)
	}
	if err != nil || cluster == t.fleet.Manager {
		return err
	}
	return persist(ctx, func(ctx context.Context) error { return t.fleet.Manager.ReconnectKueue(ctx, cluster.Name) })
}

func breakLink(ctx context.Context, to *sandbox.Cluster, fault plan.Fault, client string) error {
	link, err := to.Link(client)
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

// restartAPIServer keeps the trial and Kueue from deleting a copy that nobody is watching.
func (t *trial) restartAPIServer(ctx context.Context, cluster *sandbox.Cluster, stayDown time.Duration) error {
	if cluster != t.fleet.Manager {
		t.watched[cluster.Name].Lock()
		defer t.watched[cluster.Name].Unlock()
		link, err := cluster.Link(sandbox.KueueClient)
		if err != nil {
			return err
		}
		link.Cut()
		defer link.Restore()
	}
	cluster.KillAPIServer()
	if err := pause(ctx, stayDown); err != nil {
		return err
	}
	if err := cluster.StartAPIServer(ctx); err != nil {
		return err
	}
	return pause(ctx, plan.Relist)
}
