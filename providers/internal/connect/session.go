package connect

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
)

// Resource is a namespaced kind to cache.
type Resource struct {
	Object client.Object
	Name   schema.GroupVersionResource
	Cache  cache.ByObject
}

// SessionOptions describe a cache.
type SessionOptions struct {
	Scheme   *runtime.Scheme
	NewCache cache.NewCacheFunc
	// Resources are the kinds to cache. Health is about the first.
	Resources []Resource
	Clock     clock.PassiveClock
	Log       logr.Logger
	// Notify is called when the connection or the session's health needs a look. It must not block.
	Notify func()
}

// Session is one cache of one cluster, from its first list until it is stopped.
type Session struct {
	cluster.Cluster
	streams *streams
	primary cache.Informer
}

// Health is the state of a session's first resource.
type Health struct {
	// Watching is true while its watch is open, and past any initial events.
	Watching bool
	// Since is when it was last listed. No event has been lost since.
	Since time.Time
	// Failure is set once the server has refused to list or watch it.
	Failure *Failure
}

// NewSession builds a cache with every informer in place. It makes no request until it is started.
func (c *Connection) NewSession(ctx context.Context, options SessionOptions) (*Session, error) {
	// A static mapper, because discovery has no deadline and ignores cancellation.
	mapper := meta.NewDefaultRESTMapper(nil)
	byObject := map[client.Object]cache.ByObject{}
	for _, resource := range options.Resources {
		kind, err := apiutil.GVKForObject(resource.Object, options.Scheme)
		if err != nil {
			return nil, err
		}
		mapper.AddSpecific(kind, resource.Name, resource.Name, meta.RESTScopeNamespace)
		byObject[resource.Object] = resource.Cache
	}
	s := &Session{streams: &streams{
		next: c, clock: options.Clock, followed: resourcePath(options.Resources[0].Name),
		notify: options.Notify, released: make(chan struct{}),
	}}
	var err error
	s.Cluster, err = cluster.New(c.Config(), func(o *cluster.Options) {
		o.Scheme, o.NewCache, o.Logger, o.HTTPClient = options.Scheme, options.NewCache, options.Log, httpClient(c)
		o.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil }
		o.Cache = cache.Options{
			HTTPClient:                  httpClient(s.streams),
			ByObject:                    byObject,
			ReaderFailOnMissingInformer: true,
			DefaultWatchErrorHandler: func(_ context.Context, _ *toolscache.Reflector, err error) {
				options.Log.V(1).Info("A watch failed", "error", err) // Health reports what matters.
			},
		}
	})
	if err != nil {
		return nil, err
	}
	for i, resource := range options.Resources {
		informer, err := s.GetCache().GetInformer(ctx, resource.Object, cache.BlockUntilSynced(false))
		if err != nil {
			return nil, err
		}
		if i == 0 {
			s.primary = informer
		}
	}
	return s, nil
}

// WaitForSync blocks until the first resource has been listed. The others are not waited for, so
// that trouble with them cannot hide it.
func (s *Session) WaitForSync(ctx context.Context) error {
	select {
	case <-s.primary.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		return errors.Join(errors.New("the cache did not sync"), ctx.Err())
	}
}

// Resume lets held requests try again. Call it when the link is known to work.
func (s *Session) Resume() { s.streams.release() }

// Health returns the state of the first resource.
func (s *Session) Health() Health { return s.streams.health() }

// Watches reports whether a resource other than the first has an open watch. A server ends that when
// it stops serving the resource.
func (s *Session) Watches(resource schema.GroupVersionResource) bool {
	return s.streams.watchesOther(resourcePath(resource))
}
