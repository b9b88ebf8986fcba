// Package fastwatch gives a cache watches that are cheaper to decode.
//
// Custom resources come only as JSON, and client-go scans each event ten times on its way to a Go
// value: to frame it, to find its kind, to validate it, and all that again for the object inside.
// An informer knows its kind already. Lists, which are the fallback, stay client-go's.
package fastwatch

import (
	"context"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// NewCache is a cache.NewCacheFunc. Of the options that narrow a cache, it honours only
// ByObject's Label.
func NewCache(config *rest.Config, options cache.Options) (cache.Cache, error) {
	options.NewInformer = func(stock toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		source := stock
		if _, untyped := kind.(runtime.Unstructured); !untyped {
			source = &toolscache.ListWatch{
				ListWithContextFunc:  toolscache.ToListerWithContext(stock).ListWithContext,
				WatchFuncWithContext: watcher{config, &options, kind}.watch,
			}
		}
		return toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
	}
	return cache.New(config, options)
}

// watcher opens watches on one kind, in all namespaces.
type watcher struct {
	config  *rest.Config
	options *cache.Options
	kind    runtime.Object
}

func (w watcher) watch(ctx context.Context, query metav1.ListOptions) (watch.Interface, error) {
	gvk, err := apiutil.GVKForObject(w.kind, w.options.Scheme)
	if err != nil {
		return nil, err
	}
	mapping, err := w.options.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return nil, err
	}
	const jsonOnly, untyped = true, false
	client, err := apiutil.RESTClientForGVK(gvk, jsonOnly, untyped, w.config, serializer.NewCodecFactory(w.options.Scheme), w.options.HTTPClient)
	if err != nil {
		return nil, err
	}
	query.Watch, query.AllowWatchBookmarks, query.LabelSelector = true, true, w.selector().String()
	body, err := client.Get().Resource(mapping.Resource.Resource).SetHeader("Accept", runtime.ContentTypeJSON).
		SpecificallyVersionedParams(&query, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
	if err != nil {
		return nil, err
	}
	return newWatch(ctx, body, w.kind), nil
}

func (w watcher) selector() labels.Selector {
	for object, narrowed := range w.options.ByObject {
		if reflect.TypeOf(object) == reflect.TypeOf(w.kind) && narrowed.Label != nil {
			return narrowed.Label
		}
	}
	return labels.Everything()
}
