package notify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// maxReceipts bounds a run's annotation. Beyond this bound, receipts for events that the run no longer shows are dropped.
const maxReceipts = 2 * maxInterruptions

// reviewNext reviews the next run in the queue. It returns false once the queue has shut down.
func (n *Notifier) reviewNext(ctx context.Context) bool {
	name, shutDown := n.queue.Get()
	if shutDown {
		return false
	}
	defer n.queue.Done(name)
	last, _ := n.farewells.LoadAndDelete(name)
	run, listed := n.Runs.Run(name.Namespace, name.Name)
	if !listed {
		run, _ = last.(*v1alpha1.MLRun)
	}
	if states := n.current(); run != nil && states != nil && n.review(ctx, run, listed, states) != nil {
		n.queue.AddRateLimited(name)
	} else {
		n.queue.Forget(name)
	}
	return true
}

// review hands a run's new events to the couriers, and writes the receipts of those that they have delivered.
func (n *Notifier) review(ctx context.Context, run *v1alpha1.MLRun, listed bool, states map[string]state) (err error) {
	now := n.Clock.Now()
	if slices.ContainsFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool {
		return slices.ContainsFunc(a.Interruptions, func(i v1alpha1.Interruption) bool { return i.Node != "" && now.Sub(i.Last()) < lateEvidence })
	}) {
		n.nodesDue.Store(true)
	}
	whole := sync.OnceValue(func() *v1alpha1.MLRun { return n.whole(ctx, run) })
	for _, c := range n.couriers {
		if !selects(c.Destination, run) {
			continue
		}
		receipts, shown := receiptsOf(run, c.Name), sets.New[string]()
		written := receipts.Len()
		for _, e := range eventsOf(whole(), c.StuckAfter.Duration, now, n.SeenUntil(run)) {
			switch shown.Insert(e.ID); {
			case receipts.Has(e.ID), !states[c.Name].wants(e, now):
			case c.wasSent(e.ID):
				receipts.Insert(e.ID)
			case !now.Before(e.Due), !listed && !now.Before(e.At): // Nothing more will be learnt of a run that is gone.
				c.put(e)
			case listed:
				n.queue.AddAfter(nameOf(run), e.Due.Sub(now))
			}
		}
		if listed && receipts.Len() > written {
			if receipts.Len() > maxReceipts {
				receipts = receipts.Intersection(shown)
			}
			err = errors.Join(err, n.writeReceipts(ctx, run, c.Name, receipts))
		}
	}
	return err
}

func (n *Notifier) writeReceipts(ctx context.Context, run *v1alpha1.MLRun, destination string, receipts sets.Set[string]) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return client.IgnoreNotFound(n.Runs.SetAnnotation(ctx, run, receiptPrefix+destination, strings.Join(sets.List(receipts), " ")))
}

// whole restores the attempts and interruptions that an MLRun has trimmed, since a receiver may have been down while
// they were shown.
func (n *Notifier) whole(ctx context.Context, run *v1alpha1.MLRun) *v1alpha1.MLRun {
	if run.Status.Totals.Trimmed.Attempts == 0 && !slices.ContainsFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool { return a.TrimmedInterruptions.Count > 0 }) {
		return run
	}
	ctx, cancel := context.WithTimeout(ctx, archiveTimeout)
	defer cancel()
	whole, _ := n.Archive.Whole(ctx, run) // The history reports its own faults.
	return cmp.Or(whole, run)
}
