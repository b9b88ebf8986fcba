package observe

import (
	"context"
	"fmt"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Object is what an informer of the hub holds. See object.go for why metadata alone will not do.
type Object = client.Object

// Feed is typed access to an informer. What it returns is shared, and must not be modified.
type Feed[T Object] struct {
	informer toolscache.SharedIndexInformer
}

// Open returns the feed of the informer for object, which holds values of type T.
func Open[T Object](ctx context.Context, informers cache.Informers, object client.Object) (*Feed[T], error) {
	informer, err := informers.GetInformer(ctx, object, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, err
	}
	shared, ok := informer.(toolscache.SharedIndexInformer)
	if !ok {
		return nil, fmt.Errorf("the informer for %T has no store", object)
	}
	return &Feed[T]{shared}, nil
}

// Synced reports whether the first list has arrived.
func (f *Feed[T]) Synced() bool { return f.informer.HasSynced() }

// Get returns the object of that name. The namespace of a cluster-scoped one is empty.
func (f *Feed[T]) Get(namespace, name string) (object T, found bool) {
	item, _, _ := f.informer.GetStore().GetByKey(toolscache.NewObjectName(namespace, name).String()) // A store in memory cannot fail.
	object, found = item.(T)
	return object, found
}

// List returns every object.
func (f *Feed[T]) List() []T { return typed[T](f.informer.GetStore().List()) }

// Index adds an index, and returns the function that looks objects up in it.
func (f *Feed[T]) Index(name string, keys func(T) []string) (func(key string) []T, error) {
	err := f.informer.AddIndexers(toolscache.Indexers{name: func(item any) ([]string, error) {
		object, ok := item.(T)
		if !ok {
			return nil, fmt.Errorf("index %s met a %T", name, item)
		}
		return keys(object), nil
	}})
	return func(key string) []T {
		items, _ := f.informer.GetIndexer().ByIndex(name, key) // It fails only for an unknown index.
		return typed[T](items)
	}, err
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

// Follow calls handle for what exists and for every later change, one call at a time. The channel
// is closed once it has been called for all that existed.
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
