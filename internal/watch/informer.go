package watch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
)

// Informer is the part of client-go's SharedIndexInformer that a Feed uses.
type Informer interface {
	HasSynced() bool
	GetIndexer() toolscache.Indexer
	AddIndexers(toolscache.Indexers) error
	AddEventHandler(toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error)
}

// informer behaves like client-go's informer, and uses the same Reflector, but an idle handler costs nothing. client-go's
// keeps 16 KiB and two goroutines for each handler, and three more goroutines for itself. A hub has thousands of informers,
// most of them for kinds without objects, and with client-go's they would be a third of its heap.
type informer struct {
	toolscache.Indexer
	synced   signal
	detector toolscache.MutationDetector

	// mu keeps each change to the Indexer together with its event, so that a new handler misses none and gets none twice.
	mu       sync.Mutex
	handlers []*handler
}

func newInformer(kind Kind) *informer {
	indexers := toolscache.Indexers{}
	maps.Copy(indexers, kind.Indexers) // The map is copied, since AddIndexers changes it.
	return &informer{
		Indexer: toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, indexers), synced: make(signal), detector: toolscache.NewCacheMutationDetector(kind.Name),
	}
}

// run lists and watches until ctx ends, with client-go's back-off between two lists.
func (i *informer) run(ctx context.Context, source toolscache.ListerWatcher, kind string) {
	go i.detector.Run(ctx.Done()) // It returns at once, unless a test has turned it on.
	reflector := toolscache.NewReflectorWithOptions(source, nil, i, toolscache.ReflectorOptions{Name: kind, TypeDescription: kind})
	backoff := wait.Backoff{Duration: 800 * time.Millisecond, Cap: 30 * time.Second, Steps: math.MaxInt32, Factor: 2, Jitter: 1}
	// The loop ends only with ctx.
	_ = backoff.DelayWithReset(clock.RealClock{}, 2*time.Minute).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		if err := reflector.ListAndWatchWithContext(ctx); err != nil { // A new list mends any error that gets here.
			klog.FromContext(ctx).V(1).Info("A watch has ended", "kind", kind, "error", err)
		}
		return false, nil
	})
}

func (i *informer) HasSynced() bool                { return isClosed(i.synced) }
func (i *informer) GetIndexer() toolscache.Indexer { return i.Indexer }

func (i *informer) AddEventHandler(to toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	h := &handler{ResourceEventHandler: to, caughtUp: make(signal)}
	i.handlers = append(i.handlers, h)
	if i.HasSynced() {
		for _, object := range i.List() {
			h.send(func(h *handler) { h.OnAdd(object, true) })
		}
		h.send((*handler).markCaughtUp)
	}
	return h, nil
}

// Add, Update, Delete and Replace implement toolscache.ReflectorStore.
func (i *informer) Add(object any) error { return i.Update(object) }

func (i *informer) Update(object any) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.put(object)
}

func (i *informer) Delete(object any) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.remove(object, object)
}

// Replace reports the deletions first. A name may have passed to a new object meanwhile, which a Feed detects by the UID.
func (i *informer) Replace(objects []any, _ string) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	gone := sets.New(i.ListKeys()...)
	for _, object := range objects {
		key, _ := toolscache.MetaNamespaceKeyFunc(object) // put, below, reports the same error.
		gone.Delete(key)
	}
	var errs []error
	for _, key := range sets.List(gone) {
		last, _, _ := i.GetByKey(key) // A store in memory cannot fail.
		errs = append(errs, i.remove(last, toolscache.DeletedFinalStateUnknown{Key: key, Obj: last}))
	}
	for _, object := range objects {
		errs = append(errs, i.put(object))
	}
	if !i.HasSynced() {
		close(i.synced)
		i.tell((*handler).markCaughtUp)
	}
	return errors.Join(errs...)
}

func (i *informer) put(object any) error {
	i.detector.AddObject(object)
	previous, known, err := i.Get(object)
	if err := cmp.Or(err, i.Indexer.Update(object)); err != nil {
		return err
	}
	if listed := !i.HasSynced(); known {
		i.tell(func(h *handler) { h.OnUpdate(previous, object) })
	} else {
		i.tell(func(h *handler) { h.OnAdd(object, listed) })
	}
	return nil
}

func (i *informer) remove(object, told any) error {
	err := i.Indexer.Delete(object)
	i.tell(func(h *handler) { h.OnDelete(told) })
	return err
}

func (i *informer) tell(event func(*handler)) {
	for _, h := range i.handlers {
		h.send(event)
	}
}

// handler receives its events in order, on a goroutine that lasts only while events are waiting.
type handler struct {
	toolscache.ResourceEventHandler
	caughtUp signal

	mu      sync.Mutex
	waiting []func(*handler)
	working bool
}

func (h *handler) send(event func(*handler)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.waiting = append(h.waiting, event); !h.working {
		h.working = true
		go h.work()
	}
}

func (h *handler) work() {
	for events := h.take(); events != nil; events = h.take() {
		for _, event := range events {
			event(h)
		}
	}
}

func (h *handler) take() (events []func(*handler)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	events, h.waiting = h.waiting, nil
	h.working = events != nil
	return events
}

func (h *handler) markCaughtUp()                            { close(h.caughtUp) }
func (h *handler) HasSynced() bool                          { return isClosed(h.caughtUp) }
func (h *handler) HasSyncedChecker() toolscache.DoneChecker { return h.caughtUp }

// signal is closed once a first list has arrived. It implements toolscache.DoneChecker.
type signal chan struct{}

func (signal) Name() string            { return "the first list" }
func (s signal) Done() <-chan struct{} { return s }
