package trial

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// follower shows each version of the objects of one kind. An informer would back off for seconds
// after a restart of the API server, and so miss what the hub misses.
type follower[T client.Object] struct {
	client client.WithWatch
	empty  client.ObjectList
	see    func(object T, gone bool)

	present map[types.UID]T
	version string // Empty if the watch cannot resume.
}

func follow[T client.Object](ctx context.Context, c client.WithWatch, empty client.ObjectList, see func(object T, gone bool)) {
	f := &follower[T]{client: c, empty: empty, see: see}
	for pause(ctx, pollInterval) == nil {
		if f.version != "" || f.list(ctx) == nil {
			f.watch(ctx)
		}
	}
}

func (f *follower[T]) list(ctx context.Context) error {
	list, _ := f.empty.DeepCopyObject().(client.ObjectList)
	if err := f.client.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return err
	}
	before := f.present
	f.present, f.version = map[types.UID]T{}, list.GetResourceVersion()
	err := meta.EachListItem(list, func(item runtime.Object) error {
		object, _ := item.(T)
		f.present[object.GetUID()] = object
		delete(before, object.GetUID())
		f.see(object, false)
		return nil
	})
	for _, object := range before {
		f.see(object, true)
	}
	return err
}

func (f *follower[T]) watch(ctx context.Context) {
	events, err := f.client.Watch(ctx, f.empty, &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: f.version}})
	if err != nil {
		f.version = ""
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		object, ok := event.Object.(T)
		if !ok {
			f.version = ""
			return
		}
		gone := event.Type == watch.Deleted
		if f.version, f.present[object.GetUID()] = object.GetResourceVersion(), object; gone {
			delete(f.present, object.GetUID())
		}
		f.see(object, gone)
	}
}
