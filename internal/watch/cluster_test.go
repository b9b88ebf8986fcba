package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"
)

const (
	testGroup   = "example.com"
	testTimeout = time.Minute
)

// item is an object of any of the tests' kinds.
type item = metav1.PartialObjectMetadata

func kindOf(resource, version string) Kind {
	return Reducing(resource, named(resource).WithVersion(version), func(full *item) *item { return &item{ObjectMeta: full.ObjectMeta} })
}

func named(resource string) schema.GroupResource {
	return schema.GroupResource{Group: testGroup, Resource: resource}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func clientOver(transport transportFunc) *Client {
	return NewClient(&url.URL{Scheme: "https", Host: "127.0.0.1"}, transport)
}

func answer(code int, body string) transportFunc {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

func refuse(code int) transportFunc { return answer(code, `{"kind":"Status","status":"Failure"}`) }

func drop(*http.Request) (*http.Response, error) { return nil, syscall.ECONNREFUSED }

func hang(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

// cluster is an API server in memory, with a Set that watches it. It has to be made within a synctest
// bubble, and its methods return once the Set has done all that it can.
type cluster struct {
	*Set
	t       *testing.T
	catalog Catalog
	notices atomic.Int32

	mu        sync.Mutex
	log       map[string][]watch.Event // By resource. The n-th event has resourceVersion n+1, from 1.
	appended  chan struct{}            // Closed, and replaced, when the log grows.
	watches   map[string]context.CancelFunc
	overrides map[string]transportFunc // By verb and resource, as in "watch apples".
	requests  []string
}

func newCluster(t *testing.T, kinds ...Kind) *cluster {
	c := &cluster{
		t: t, catalog: Catalog{}, log: map[string][]watch.Event{}, appended: make(chan struct{}),
		watches: map[string]context.CancelFunc{}, overrides: map[string]transportFunc{},
	}
	c.Set = NewSet(logr.NewContext(t.Context(), logr.Discard()), Options{
		Client: clientOver(c.roundTrip), Kinds: kinds, Timeout: testTimeout, Clock: clock.RealClock{}, Notify: func() { c.notices.Add(1) },
	})
	synctest.Wait()
	return c
}

// watching returns a cluster whose apples and pears are watched and confirmed, with its requests and notices cleared.
func watching(t *testing.T) *cluster {
	c := newCluster(t, kindOf("apples", "v1"), kindOf("pears", "v1"))
	c.serve("apples", "v1")
	c.serve("pears", "v1")
	c.probe()
	c.probe()
	c.wantRequests("list apples v1", "list pears v1", "watch apples v1 from 1", "watch pears v1 from 1")
	c.notices.Store(0)
	return c
}

func (c *cluster) serve(resource string, versions ...string) { c.catalog[named(resource)] = versions }

// probe follows the last one by a second, which is also how old a watch has to be for an informer to resume it.
func (c *cluster) probe() (settled bool) { return c.probeAfter(time.Second) }

func (c *cluster) probeAfter(pause time.Duration) (settled bool) {
	<-time.After(pause)
	synctest.Wait()
	settled = c.Probed(c.catalog, time.Now())
	synctest.Wait()
	return settled
}

func (c *cluster) change(change func()) {
	c.mu.Lock()
	change()
	c.mu.Unlock()
	synctest.Wait()
}

// override answers later requests, such as "list apples". A nil transport restores them.
func (c *cluster) override(transport transportFunc, requests ...string) {
	c.change(func() {
		for _, request := range requests {
			c.overrides[request] = transport
		}
	})
}

// cut breaks the open watch of a resource.
func (c *cluster) cut(resource string) { c.change(func() { c.watches[resource]() }) }

func (c *cluster) send(event watch.EventType, resource, name string) {
	c.change(func() {
		c.log[resource] = append(c.log[resource], watch.Event{Type: event, Object: object(name, types.UID(name), strconv.Itoa(len(c.log[resource])+2))})
		close(c.appended)
		c.appended = make(chan struct{})
	})
}

// follow returns a function that takes what a new follower has been told so far.
func (c *cluster) follow(resource string) (heard func() []string, settled <-chan struct{}) {
	calls := make(chan string, 100)
	settled = c.Follow(named(resource), Follower{
		Changed: Typed(func(change Change[*item]) { calls <- describe(change) }), Stopped: func() { calls <- "stopped" },
	})
	synctest.Wait()
	return func() (got []string) {
		for len(calls) > 0 {
			got = append(got, <-calls)
		}
		return got
	}, settled
}

// wantRequests compares those since its last call, in sorted order.
func (c *cluster) wantRequests(want ...string) {
	c.t.Helper()
	var got []string
	c.change(func() { got, c.requests = slices.Sorted(slices.Values(c.requests)), nil })
	wantStrings(c.t, got, want...)
}

func (c *cluster) wantState(resource string, want Availability) State {
	c.t.Helper()
	state := c.State(named(resource))
	if state.Availability != want {
		c.t.Errorf("%s have %+v, want the availability %d", resource, state, want)
	}
	return state
}

func wantStrings(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func (c *cluster) roundTrip(request *http.Request) (*http.Response, error) {
	resource, version, query := path.Base(request.URL.Path), strings.Split(request.URL.Path, "/")[3], request.URL.Query()
	verb, detail := "list", ""
	if query.Get("watch") == "true" {
		verb, detail = "watch", " from "+query.Get("resourceVersion")
	}
	c.mu.Lock()
	c.requests = append(c.requests, fmt.Sprint(verb, " ", resource, " ", version, detail))
	override, log := c.overrides[verb+" "+resource], c.log[resource]
	c.mu.Unlock()
	switch {
	case override != nil:
		return override(request)
	case verb == "watch":
		from, err := strconv.Atoi(query.Get("resourceVersion"))
		return &http.Response{StatusCode: http.StatusOK, Body: c.replay(request.Context(), resource, from)}, err
	}
	list := metav1.PartialObjectMetadataList{ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(len(log) + 1)}}
	for _, event := range log {
		if changed, ok := event.Object.(*item); ok {
			if list.Items = slices.DeleteFunc(list.Items, func(i item) bool { return i.Name == changed.Name }); event.Type != watch.Deleted {
				list.Items = append(list.Items, *changed)
			}
		}
	}
	body, err := json.Marshal(list)
	if err != nil {
		return nil, err
	}
	return answer(http.StatusOK, string(body))(request)
}

func (c *cluster) replay(ctx context.Context, resource string, from int) io.ReadCloser {
	ctx, cut := context.WithCancel(ctx)
	c.mu.Lock()
	c.watches[resource] = cut
	c.mu.Unlock()
	body, writer := io.Pipe()
	go func() {
		for sent := from - 1; ctx.Err() == nil; {
			c.mu.Lock()
			log, appended := c.log[resource], c.appended
			c.mu.Unlock()
			for ; sent < len(log); sent++ {
				_ = json.NewEncoder(writer).Encode(map[string]any{"type": log[sent].Type, "object": log[sent].Object})
			}
			select {
			case <-appended:
			case <-ctx.Done():
			}
		}
		writer.CloseWithError(syscall.ECONNRESET)
	}()
	return body
}
