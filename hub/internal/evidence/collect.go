package evidence

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/watch"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

const (
	// collectInterval lets the changes of a moment share one commit, and retryInterval follows a failure.
	collectInterval = 250 * time.Millisecond
	retryInterval   = 2 * time.Second
	// idleInterval is how soon an idle collector notices that the history is in another database.
	idleInterval = 15 * time.Second
	// reportsPerCommit keeps a transaction short.
	reportsPerCommit = 200
)

// collector files one worker's evidence in the history. It remembers only the names of what is due, so the evidence
// itself waits on the worker while the history is down.
type collector struct {
	Options
	*worker
	// filedInto is the database that was used last. If the database changes, everything is filed again.
	filedInto history.Store

	// marked wakes the collector when something becomes due.
	marked chan struct{}

	mu             sync.Mutex
	tails, reports sets.Set[types.NamespacedName]
}

func newCollector(options Options, on *worker) *collector {
	c := &collector{Options: options, worker: on, marked: make(chan struct{}, 1), tails: sets.New[types.NamespacedName](), reports: sets.New[types.NamespacedName]()}
	on.watches.Follow(observe.TailResource().GroupResource(), watch.Follower{Changed: func(change watch.Change[watch.Object]) { c.mark(c.tails, nameOf(change.Object)) }})
	on.watches.Follow(observe.Reports().Resource.GroupResource(), watch.Follower{Changed: watch.Typed(func(change watch.Change[*observe.Report]) {
		is, was := change.Object, change.Previous
		if is.Nodes != nil && (was == nil || !endOf(is).Equal(endOf(was)) || !slices.EqualFunc(is.Nodes, was.Nodes, sameUse)) {
			c.mark(c.reports, nameOf(is))
		}
	})})
	return c
}

func nameOf(object watch.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func sameUse(a, b spoke.NodeUse) bool { return a.Name == b.Name && a.Until.Equal(b.Until) }

func endOf(report *observe.Report) time.Time { return cmp.Or(report.Copy.FinishedAt, report.DeletedAt) }

func (c *collector) mark(due sets.Set[types.NamespacedName], names ...types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	due.Insert(names...)
	select {
	case c.marked <- struct{}{}:
	default:
	}
}

func (c *collector) take(due sets.Set[types.NamespacedName], most int) (names []types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(names) < most && len(due) > 0 {
		name, _ := due.PopAny()
		names = append(names, name)
	}
	return names
}

func (c *collector) tailFeed() *watch.Feed[*observe.Tail] {
	return watch.NewFeed[*observe.Tail](c.watches.Informer(observe.TailResource().GroupResource()))
}

func (c *collector) reportFeed() *watch.Feed[*observe.Report] {
	return watch.NewFeed[*observe.Report](c.watches.Informer(observe.Reports().Resource.GroupResource()))
}

func (c *collector) run(ctx context.Context) {
	sleep := func(pause time.Duration, wake <-chan struct{}) {
		select {
		case <-ctx.Done():
		case <-wake:
		case <-c.Clock.After(pause):
		}
	}
	for sleep(collectInterval, nil); ctx.Err() == nil; sleep(collectInterval, nil) {
		if err := c.collect(ctx); err != nil {
			c.Log.V(1).Info("Log tails and nodes wait on the worker", "cluster", c.name, "cause", err.Error())
			sleep(retryInterval, nil)
		} else {
			sleep(idleInterval, c.marked)
		}
	}
}

func (c *collector) collect(ctx context.Context) error {
	store, err := c.Store()
	if err != nil {
		return err
	}
	if store != c.filedInto {
		c.filedInto = store
		for _, tail := range c.tailFeed().List() {
			c.mark(c.tails, nameOf(tail))
		}
		for _, report := range c.reportFeed().List() {
			c.mark(c.reports, nameOf(report))
		}
	}
	return cmp.Or(
		c.drain(ctx, c.tails, 1, func(ctx context.Context, names []types.NamespacedName) error {
			return c.fileTail(ctx, store, names[0].Name)
		}),
		c.drain(ctx, c.reports, reportsPerCommit, func(ctx context.Context, names []types.NamespacedName) error { return c.fileNodes(ctx, store, names) }),
	)
}

// drain files what is due, a batch at a time. A batch that fails stays due.
func (c *collector) drain(ctx context.Context, due sets.Set[types.NamespacedName], size int, file func(context.Context, []types.NamespacedName) error) error {
	for names := c.take(due, size); names != nil; names = c.take(due, size) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		err := file(ctx, names)
		if cancel(); err != nil {
			c.mark(due, names...)
			return err
		}
	}
	return nil
}

func (c *collector) fileTail(ctx context.Context, store history.Store, name string) error {
	cached, found := c.tailFeed().Get("", name)
	if !found || c.Clock.Since(cached.At) > c.TailRetention {
		return nil
	}
	if filed, err := store.HasTail(ctx, name, cached.UID); filed || err != nil {
		return err
	}
	content, err := c.core.RESTClient().Get().AbsPath(watch.PathOf(observe.TailResource(), ""), name).SetHeader("Accept", "application/json").DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	var full spoke.LogTail
	if err := json.Unmarshal(content, &full); err != nil {
		return err
	}
	return store.FileEvidence(ctx, []history.Tail{{Name: name, Version: full.UID, Namespace: full.Copy.Namespace, Copy: full.Copy.UID, Tail: full.Tail}}, nil)
}

func (c *collector) fileNodes(ctx context.Context, store history.Store, names []types.NamespacedName) error {
	var copies []history.CopyNodes
	for _, name := range names {
		if report, found := c.reportFeed().Get(name.Namespace, name.Name); found && report.Nodes != nil {
			copies = append(copies, history.CopyNodes{Copy: report.Copy.UID, BeganAt: report.Copy.CreationTimestamp.Time, EndedAt: endOf(report), Nodes: report.Nodes})
		}
	}
	if copies == nil {
		return nil
	}
	return store.FileEvidence(ctx, nil, copies)
}
