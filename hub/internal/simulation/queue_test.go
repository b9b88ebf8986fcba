package simulation

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"runhub.dev/runhub/hub/internal/trigger"
)

// The controllers' own back-off after an error.
const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 30 * time.Second
)

// queue stands in for controller-runtime. A key is reconciled only if the hub's own code asks for
// it, so a missing event handler or requeue shows.
type queue[Key comparable] struct {
	priorityqueue.PriorityQueue[Key] // Nil: a trigger only adds.
	process                          *process
	reconciler                       reconcile.TypedReconciler[Key]
	due                              map[Key]time.Time
	failures                         map[Key]int
}

func drive[Key comparable](p *process, source *trigger.Source[Key], reconciler reconcile.TypedReconciler[Key]) {
	q := &queue[Key]{process: p, reconciler: reconciler, due: map[Key]time.Time{}, failures: map[Key]int{}}
	must(source.Start(context.Background(), q))
	must(source.WaitForSync(context.Background()))
}

func (q *queue[Key]) AddWithOpts(options priorityqueue.AddOpts, keys ...Key) {
	for _, key := range keys {
		q.add(key, options.After)
	}
}

func (q *queue[Key]) add(key Key, after time.Duration) {
	p := q.process
	after = max(after, p.busyUntil.Sub(p.h.now())) + p.h.luck.between(time.Millisecond, 50*time.Millisecond)
	at := p.h.now().Add(after)
	if due, queued := q.due[key]; queued && !due.After(at) {
		return
	}
	q.due[key] = at
	p.after(after, func() {
		if !q.due[key].Equal(at) {
			return
		}
		if delete(q.due, key); p.busyUntil.After(at) {
			q.add(key, 0)
		} else {
			q.reconcile(key)
		}
	})
}

func (q *queue[Key]) reconcile(key Key) {
	p := q.process
	p.h.counts["reconciles"]++
	result, err := q.reconciler.Reconcile(context.Background(), key)
	if err != nil {
		pause := min(firstRetry<<min(q.failures[key], 10), lastRetry)
		q.failures[key]++
		p.h.note(p.name, "will retry %v: %v", key, err)
		p.troubled(pause)
		q.add(key, pause)
		return
	}
	if delete(q.failures, key); result.RequeueAfter > 0 {
		q.add(key, result.RequeueAfter)
	}
}
