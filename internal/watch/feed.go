package watch

import (
	"context"
	"fmt"
	"time"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/internal/model"
)

// Feed is typed access to an informer. What it returns is shared, and must not be modified. A nil
// feed is empty.
type Feed[T Object] struct {
	informer Informer
}

// NewFeed returns the feed of an informer that holds values of type T, or nil for a nil one.
func NewFeed[T Object](informer Informer) *Feed[T] {
	if informer == nil {
		return nil
	}
	return &Feed[T]{informer}
}

// Open returns the feed of controller-runtime's informer for object.
func Open[T Object](ctx context.Context, informers cache.Informers, object client.Object) (*Feed[T], error) {
	informer, err := informers.GetInformer(ctx, object, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, err
	}
	shared, ok := informer.(Informer)
	if !ok {
		return nil, fmt.Errorf("the informer for %T has no store", object)
	}
	return &Feed[T]{shared}, nil
}

// Synced reports whether the first list has arrived.
func (f *Feed[T]) Synced() bool { return f != nil && f.informer.HasSynced() }

// Get returns the object of that name. The namespace of a cluster-scoped one is empty.
func (f *Feed[T]) Get(namespace, name string) (object T, found bool) {
	if f == nil {
		return object, false
	}
	item, _, _ := f.informer.GetIndexer().GetByKey(toolscache.NewObjectName(namespace, name).String()) // A store in memory cannot fail.
	object, found = item.(T)
	return object, found
}

// List returns every object.
func (f *Feed[T]) List() []T {
	if f == nil {
		return nil
	}
	return typed[T](f.informer.GetIndexer().List())
}

// Select returns the objects that an index has under a key.
func (f *Feed[T]) Select(index, key string) []T {
	if f == nil {
		return nil
	}
	items, _ := f.informer.GetIndexer().ByIndex(index, key) // It fails only for an unknown index.
	return typed[T](items)
}

// Index returns an index by the keys of values of type T.
func Index[T Object](keys func(T) []string) toolscache.IndexFunc {
	return func(item any) ([]string, error) {
		object, ok := item.(T)
		if !ok {
			return nil, fmt.Errorf("an index met a %T", item)
		}
		return keys(object), nil
	}
}

// AddIndexers adds indexes.
func (f *Feed[T]) AddIndexers(indexers toolscache.Indexers) error {
	return f.informer.AddIndexers(indexers)
}

// Change is one event of a Feed.
type Change[T Object] struct {
	// Object is the latest known state, and Previous the one before that, if this is an update.
	Object, Previous T
	// Gone is true if the object no longer exists.
	Gone bool
	// Witnessed is false for the first list, and for a deletion that only a later list revealed. Such
	// a change may have happened long ago, and states before it may have been missed.
	Witnessed bool
}

// Typed adapts a handler of changes to values of type T for use as Follower.Changed. Changes to other types are dropped.
func Typed[T Object](handle func(Change[T])) func(Change[Object]) {
	return func(change Change[Object]) {
		if object, ok := change.Object.(T); ok {
			previous, _ := change.Previous.(T)
			handle(Change[T]{Object: object, Previous: previous, Gone: change.Gone, Witnessed: change.Witnessed})
		}
	}
}

// Heard returns a record of how the change was learned of, with the given time and lag.
func (c Change[T]) Heard(at time.Time, lag time.Duration) model.Heard {
	return model.Heard{Gone: c.Gone, Listed: !c.Witnessed, At: at, Lag: lag}
}

// Follow calls handle for each existing object and for every later change, one call at a time. The channel
// is closed once handle has been called for all the objects that existed.
func (f *Feed[T]) Follow(handle func(Change[T])) (caughtUp <-chan struct{}, err error) {
	registration, err := f.informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(item any, listed bool) {
			if object, ok := item.(T); ok {
				handle(Change[T]{Object: object, Witnessed: !listed})
			}
		},
		UpdateFunc: func(previousItem, item any) {
			previous, wasOK := previousItem.(T)
			object, ok := item.(T)
			switch {
			case !ok || !wasOK:
			case previous.GetUID() != object.GetUID(): // Deleted and recreated between two lists.
				handle(Change[T]{Object: previous, Gone: true})
				handle(Change[T]{Object: object})
			case previous.GetResourceVersion() != object.GetResourceVersion():
				handle(Change[T]{Object: object, Previous: previous, Witnessed: true})
			}
		},
		DeleteFunc: func(item any) {
			tombstone, missed := item.(toolscache.DeletedFinalStateUnknown)
			if missed {
				item = tombstone.Obj
			}
			if object, ok := item.(T); ok {
				handle(Change[T]{Object: object, Gone: true, Witnessed: !missed})
			}
		},
	})
	if err != nil {
		return nil, err
	}
	return registration.HasSyncedChecker().Done(), nil
}

func typed[T Object](items []any) []T {
	objects := make([]T, 0, len(items))
	for _, item := range items {
		if object, ok := item.(T); ok {
			objects = append(objects, object)
		}
	}
	return objects
}
