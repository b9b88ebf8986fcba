package watch

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// fakeSource answers an informer with the lists and events that a test sends.
type fakeSource struct {
	lists  chan []*item
	events chan watch.Event
}

func (s fakeSource) List(metav1.ListOptions) (runtime.Object, error) {
	list := &metav1.PartialObjectMetadataList{}
	for _, object := range <-s.lists {
		list.Items = append(list.Items, *object)
	}
	return list, nil
}

func (s fakeSource) Watch(metav1.ListOptions) (watch.Interface, error) {
	return watch.NewProxyWatcher(s.events), nil
}

func (fakeSource) IsWatchListSemanticsUnSupported() bool { return true }

func (s fakeSource) list(items ...*item) {
	s.lists <- items
	synctest.Wait()
}

func (s fakeSource) send(eventType watch.EventType, o *item) {
	s.events <- watch.Event{Type: eventType, Object: o}
	synctest.Wait()
}

// relist ends the watch as a server does that can no longer replay it.
func (s fakeSource) relist(items ...*item) {
	s.events <- watch.Event{Type: watch.Error, Object: &apierrors.NewResourceExpired("too old").ErrStatus}
	s.list(items...)
}

// startFeed has to be called within a synctest bubble, where the informer's back-off takes no time.
func startFeed(t *testing.T) (*Feed[*item], fakeSource) {
	t.Helper()
	source := fakeSource{make(chan []*item), make(chan watch.Event)}
	informer := toolscache.NewSharedIndexInformer(source, &item{}, 0, toolscache.Indexers{})
	t.Cleanup(func() { close(source.lists) })
	go informer.RunWithContext(t.Context())
	return NewFeed[*item](informer), source
}

func object(name string, uid types.UID, version string) *item {
	return &item{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: uid, ResourceVersion: version}}
}

func describe(change Change[*item]) string {
	text := fmt.Sprintf("%s@%s", change.Object.UID, change.Object.ResourceVersion)
	if change.Previous != nil {
		text += " from " + change.Previous.ResourceVersion
	}
	if change.Gone {
		text += " gone"
	}
	if change.Witnessed {
		text += " witnessed"
	}
	return text
}

func TestFeedFollow(t *testing.T) {
	for name, tc := range map[string]struct {
		then func(fakeSource)
		want []string // After the first list's "a@1".
	}{
		"created":                       {func(s fakeSource) { s.send(watch.Added, object("eval", "b", "2")) }, []string{"b@2 witnessed"}},
		"updated":                       {func(s fakeSource) { s.send(watch.Modified, object("llm", "a", "2")) }, []string{"a@2 from 1 witnessed"}},
		"deleted, with its final state": {func(s fakeSource) { s.send(watch.Deleted, object("llm", "a", "2")) }, []string{"a@2 gone witnessed"}},
		"unchanged in a new list":       {func(s fakeSource) { s.relist(object("llm", "a", "1")) }, nil},
		"absent from a new list":        {func(s fakeSource) { s.relist() }, []string{"a@1 gone"}},
		"recreated between two lists":   {func(s fakeSource) { s.relist(object("llm", "b", "5")) }, []string{"a@1 gone", "b@5"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				feed, source := startFeed(t)
				changes := make(chan string, 10)
				if _, err := feed.Follow(func(change Change[*item]) { changes <- describe(change) }); err != nil {
					t.Fatal(err)
				}
				source.list(object("llm", "a", "1"))
				tc.then(source)

				var got []string
				for len(changes) > 0 {
					got = append(got, <-changes)
				}
				if diff := cmp.Diff(append([]string{"a@1"}, tc.want...), got); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		})
	}
}

func TestFeedIsCaughtUpOnlyOnceTheHandlerIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		feed, source := startFeed(t)
		source.list(object("llm", "a", "1"))
		changes := make(chan string)
		caughtUp, err := feed.Follow(func(change Change[*item]) { changes <- describe(change) })
		if err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		select {
		case <-caughtUp:
			t.Error("caught up while the handler is busy with the first object")
		default:
		}
		if got := <-changes; got != "a@1" {
			t.Errorf("a late follower got %q, want a@1 and not witnessed", got)
		}
		<-caughtUp
	})
}

func TestFeedLookUps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		feed, source := startFeed(t)
		err := feed.AddIndexers(toolscache.Indexers{"version": Index(func(o *item) []string { return []string{o.ResourceVersion} })})
		if err != nil || feed.Synced() {
			t.Fatalf("before the first list: error %v, synced %t", err, feed.Synced())
		}
		clusterScoped := object("llm", "b", "2")
		clusterScoped.Namespace = ""
		source.list(object("llm", "a", "1"), clusterScoped)

		if !feed.Synced() || len(feed.List()) != 2 {
			t.Errorf("synced %t, with %d of 2 objects", feed.Synced(), len(feed.List()))
		}
		for namespace, want := range map[string]types.UID{"team": "a", "": "b"} {
			if got, found := feed.Get(namespace, "llm"); !found || got.UID != want {
				t.Errorf("in namespace %q got %+v, want UID %s", namespace, got, want)
			}
		}
		if got, found := feed.Get("other", "llm"); found {
			t.Errorf("found %+v in another namespace", got)
		}
		if got := feed.Select("version", "2"); !slices.EqualFunc(got, []types.UID{"b"}, func(o *item, uid types.UID) bool { return o.UID == uid }) {
			t.Errorf("the index gave %+v, want b", got)
		}
	})
}

func TestANilFeedIsEmpty(t *testing.T) {
	feed := NewFeed[*item](nil)
	if _, found := feed.Get("team", "llm"); found || feed.Synced() || feed.List() != nil || feed.Select("version", "2") != nil {
		t.Error("it has objects, or is synced")
	}
}
