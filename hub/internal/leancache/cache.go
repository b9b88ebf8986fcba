// Package leancache builds caches whose custom resources are cheap to list and to watch.
//
// Those come only as JSON. client-go scans each event ten times on its way to a Go value, mostly to
// find a kind that an informer knows already. And it has two ways to list: one holds every object
// whole until the last has arrived, and the other, a streaming list, is dear for the API server.
package leancache

import (
	"context"
	"io"
	"reflect"
	"slices"
	"time"

	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

const (
	pageSize          = 500
	reconnectInterval = time.Second
)

// New is a cache.NewCacheFunc. Of the options that narrow a cache, it honours only ByObject's Label.
// A transform must accept its own result.
func New(config *rest.Config, options cache.Options) (cache.Cache, error) {
	options.NewInformer = func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		switch kind.(type) {
		case runtime.Unstructured, *metav1.PartialObjectMetadata:
		default:
			c := &collection{config, &options, kind}
			source = toolscache.ToListWatcherWithWatchListSemantics(&toolscache.ListWatch{ListWithContextFunc: c.list, WatchFuncWithContext: c.watch}, c)
		}
		return toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
	}
	return cache.New(config, options)
}

// collection is one kind, in all namespaces.
type collection struct {
	config  *rest.Config
	options *cache.Options
	kind    runtime.Object
}

// IsWatchListSemanticsUnSupported tells the informer to use plain lists.
func (*collection) IsWatchListSemanticsUnSupported() bool { return true }

// list ignores the informer's query, which would accept an old state: the hub would then write that.
// It asks for the whole first, which the server has in its cache. Only pages are sure to fit within
// the server's time limit, but before Kubernetes 1.34 they come from etcd.
func (c *collection) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all, query := &metainternalversion.List{}, metav1.ListOptions{}
	for {
		body, err := c.get(ctx, query)
		if err != nil {
			return nil, err
		}
		page, err := readList(body, c.kind, c.settings().Transform)
		switch _ = body.Close(); {
		case err != nil && query.Limit == 0:
			query.Limit = pageSize
		case err != nil:
			return nil, err
		case page.Continue != "":
			all.Items, query.Continue = append(all.Items, page.Items...), page.Continue
		default:
			page.Items = slices.Concat(all.Items, page.Items)
			return page, nil
		}
	}
}

// watch waits out connections that break, as when a load balancer has no server behind it. Given
// such an error, the informer would list again, and miss what came and went meanwhile.
func (c *collection) watch(ctx context.Context, query metav1.ListOptions) (events watch.Interface, err error) {
	query.Watch = true
	err = wait.PollUntilContextCancel(ctx, reconnectInterval, true, func(context.Context) (bool, error) {
		body, err := c.get(ctx, query)
		if utilnet.IsProbableEOF(err) || utilnet.IsTimeout(err) {
			return false, nil
		} else if err == nil {
			events = newWatch(ctx, body, c.kind)
		}
		return true, err
	})
	return events, err
}

func (c *collection) get(ctx context.Context, query metav1.ListOptions) (io.ReadCloser, error) {
	gvk, err := apiutil.GVKForObject(c.kind, c.options.Scheme)
	if err != nil {
		return nil, err
	}
	mapping, err := c.options.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return nil, err
	}
	const jsonOnly, untyped = true, false
	client, err := apiutil.RESTClientForGVK(gvk, jsonOnly, untyped, c.config, serializer.NewCodecFactory(c.options.Scheme), c.options.HTTPClient)
	if err != nil {
		return nil, err
	}
	if selector := c.settings().Label; selector != nil {
		query.LabelSelector = selector.String()
	}
	return client.Get().Resource(mapping.Resource.Resource).SetHeader("Accept", runtime.ContentTypeJSON).
		SpecificallyVersionedParams(&query, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
}

func (c *collection) settings() (settings cache.ByObject) {
	for object, own := range c.options.ByObject {
		if reflect.TypeOf(object) == reflect.TypeOf(c.kind) {
			settings = own
		}
	}
	if settings.Transform == nil {
		settings.Transform = c.options.DefaultTransform
	}
	return settings
}
