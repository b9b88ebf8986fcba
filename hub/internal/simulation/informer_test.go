package simulation

import (
	"maps"
	"slices"
	"time"

	toolscache "k8s.io/client-go/tools/cache"

	"runhub.dev/runhub/internal/watch"
)

// stream is the objects of one kind on one cluster, with every event so far.
type stream struct {
	kind     watch.Kind
	events   []event
	watchers []*informer
}

type event struct {
	object watch.Object
	gone   bool
	// facts are what the event proves.
	facts []fact
}

func (s *stream) publish(e event) {
	s.events = append(s.events, e)
	published := len(s.events)
	s.watchers = slices.DeleteFunc(s.watchers, func(i *informer) bool { return i.stopped || i.process.dead })
	for _, watcher := range s.watchers {
		watcher.process.after(watcher.process.lag(), func() { watcher.deliver(published) })
	}
}

// find returns the object that has a name now, or nil.
func (s *stream) find(name string) (found watch.Object) {
	for _, e := range s.events {
		if e.object.GetName() == name {
			if found = e.object; e.gone {
				found = nil
			}
		}
	}
	return found
}

// informer is one hub's cache of a stream. It calls its handlers as client-go does, but only when the
// scheduler says so.
type informer struct {
	toolscache.SharedIndexInformer // Nil: the hub needs no more than the methods below.
	process                        *process
	stream                         *stream
	indexer                        toolscache.Indexer
	handlers                       []toolscache.ResourceEventHandler

	delivered int
	// holds counts the faults that keep events from it.
	holds        int
	interruption interruption
	stopped      bool
}

func (p *process) watch(s *stream, indexers toolscache.Indexers) *informer {
	i := &informer{process: p, stream: s, indexer: sortedIndexer{toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, toolscache.Indexers{})}}
	must(i.AddIndexers(indexers))
	s.watchers = append(s.watchers, i)
	i.relist()
	return i
}

func (i *informer) deliver(through int) {
	for ; i.holds == 0 && !i.stopped && i.delivered < through; i.delivered++ {
		i.apply(i.stream.events[i.delivered])
	}
}

func (i *informer) apply(e event) {
	i.process.hear(e.facts, i.lag() > 0)
	previous, known, err := i.indexer.Get(e.object)
	must(err)
	if e.gone {
		must(i.indexer.Delete(e.object))
	} else {
		must(i.indexer.Update(e.object))
	}
	for _, handler := range i.handlers {
		switch {
		case e.gone:
			handler.OnDelete(e.object)
		case known:
			handler.OnUpdate(previous, e.object)
		default:
			handler.OnAdd(e.object, false)
		}
	}
}

// relist skips to the present, and so past every state in between.
func (i *informer) relist() {
	latest := map[string]event{}
	for _, e := range i.stream.events {
		latest[toolscache.MetaObjectToName(e.object).String()] = e
	}
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		if e := latest[key]; !e.gone {
			i.apply(e)
		} else if last, known, _ := i.indexer.GetByKey(key); known {
			must(i.indexer.Delete(last))
			for _, handler := range i.handlers {
				handler.OnDelete(toolscache.DeletedFinalStateUnknown{Key: key, Obj: last})
			}
		}
	}
	i.delivered = len(i.stream.events)
}

// hold keeps events from it, in a way that shows once it has lasted for unnoticed.
func (i *informer) hold(unnoticed time.Duration) {
	i.interruption.begin(i.process.h.now(), unnoticed, i.holds == 0)
	i.holds++
}

func (i *informer) lag() time.Duration {
	if i == nil {
		return 0
	}
	return i.interruption.lag(i.process.h.now(), i.holds > 0)
}

// release ends a hold. With a gap, the API server no longer has the events that were missed.
func (i *informer) release(gap bool) {
	if i.holds--; i.holds == 0 {
		i.interruption.end(i.process.h.now())
	}
	if gap && i.holds == 0 && !i.stopped {
		i.relist()
	}
	i.deliver(len(i.stream.events))
}

func (i *informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	i.handlers = append(i.handlers, handler)
	for _, item := range i.indexer.List() {
		handler.OnAdd(item, true)
	}
	return listed{}, nil
}

func (i *informer) AddIndexers(indexers toolscache.Indexers) error {
	return i.indexer.AddIndexers(indexers)
}

func (i *informer) GetIndexer() toolscache.Indexer { return i.indexer }

func (i *informer) GetStore() toolscache.Store { return i.indexer }

func (*informer) HasSynced() bool { return true }

// listed is the registration of a handler that has had the first list.
type listed struct{}

func (listed) HasSynced() bool { return true }

func (l listed) HasSyncedChecker() toolscache.DoneChecker { return l }

func (listed) Name() string { return "listed" }

func (listed) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}

// sortedIndexer takes the order of maps out of a history.
type sortedIndexer struct{ toolscache.Indexer }

func (s sortedIndexer) List() []any { return s.sorted(s.ListKeys()) }

func (s sortedIndexer) ByIndex(index, value string) ([]any, error) {
	keys, err := s.IndexKeys(index, value)
	return s.sorted(keys), err
}

func (s sortedIndexer) sorted(keys []string) []any {
	slices.Sort(keys)
	items := make([]any, len(keys))
	for i, key := range keys {
		items[i], _, _ = s.GetByKey(key)
	}
	return items
}
