package watch

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
)

// informerBackOff is more than an informer waits before it lists for the second time.
const informerBackOff = 2 * time.Second

func TestAHeldWatchResumesFromItsResourceVersion(t *testing.T) {
	for name, tc := range map[string]struct {
		failure transportFunc
		want    Availability
	}{
		"a broken link":             {drop, Failing},
		"stale credentials":         {refuse(401), Failing},
		"roles that are not loaded": {refuse(403), Forbidden},
		"a gateway with no cluster": {answer(404, "<html>"), Failing},
		"throttled":                 {refuse(429), Failing},
		"unavailable":               {refuse(503), Failing},
		"a gateway's timeout":       {answer(504, "timeout"), Failing},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const resumed = "watch apples v1 from 2"
				c := watching(t)
				c.send(watch.Added, "apples", "a")
				heard, _ := c.follow("apples")
				before := c.State(named("apples"))
				c.notices.Store(0)
				c.override(tc.failure, "watch apples")
				c.cut("apples")
				c.send(watch.Added, "apples", "b")
				c.send(watch.Deleted, "apples", "b")
				<-time.After(time.Hour)
				c.wantRequests(resumed) // Without a probe it is not tried again.

				if c.probe() {
					t.Error("a probe is settled after one failure")
				}
				c.wantState("apples", Watching)
				if !c.probe() {
					t.Error("a probe is not settled, though the kind is known to fail")
				}
				if state := c.wantState("apples", tc.want); state.Err == nil || !state.ConfirmedAt.Equal(before.ConfirmedAt) || c.notices.Load() != 1 {
					t.Errorf("got %+v after %d notices, want an error, no confirmation and one notice", state, c.notices.Load())
				}
				c.wantState("pears", Watching)

				c.override(nil, "watch apples")
				c.probe()
				c.wantRequests(resumed, resumed, resumed)
				wantStrings(t, heard(), "a@2", "b@3 witnessed", "b@4 gone witnessed")
				if c.notices.Load() != 2 || !c.probe() {
					t.Errorf("%d notices, want a second one, and then a settled probe", c.notices.Load())
				}
				if state := c.wantState("apples", Watching); !state.Since.Equal(before.Since) || !state.ConfirmedAt.Equal(time.Now()) {
					t.Errorf("went from %+v to %+v, want the same span, extended", before, state)
				}
			})
		})
	}
}

func TestAWatchThatCannotResumeBeginsANewSpan(t *testing.T) {
	for name, refusal := range map[string]transportFunc{
		"expired":                     answer(410, `{"kind":"Status","reason":"Expired"}`),
		"gone, by a proxy's word":     answer(410, "gone"),
		"expired, within the stream":  answer(200, `{"type":"ERROR","object":{"kind":"Status","reason":"Expired","code":410}}`),
		"ahead of a restored cluster": answer(504, `{"kind":"Status","reason":"Timeout","details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}}`),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := watching(t)
				c.send(watch.Added, "apples", "a")
				heard, _ := c.follow("apples")
				c.override(refusal, "watch apples")
				c.cut("apples")
				cutAt := time.Now()
				c.send(watch.Deleted, "apples", "a")
				c.override(nil, "watch apples")
				<-time.After(informerBackOff)
				c.wantRequests("list apples v1", "watch apples v1 from 2", "watch apples v1 from 3")
				wantStrings(t, heard(), "a@2", "a@2 gone")
				if state := c.wantState("apples", Watching); !state.Since.After(cutAt) {
					t.Errorf("got %+v, want a span that begins after %v", state, cutAt)
				}
			})
		})
	}
}

func TestAFirstListThatFails(t *testing.T) {
	for name, tc := range map[string]struct {
		failure transportFunc
		isErr   func(error) bool
	}{
		"refused":   {refuse(500), apierrors.IsInternalError},
		"cut short": {answer(200, `{"items":[`), func(err error) bool { return errors.Is(err, errBrokenList) }},
		"hung":      {hang, func(err error) bool { return errors.Is(err, ErrTimeout) }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCluster(t, kindOf("apples", "v1"))
				c.serve("apples", "v1")
				c.override(tc.failure, "list apples")
				_, settled := c.follow("apples")
				c.probe()
				<-time.After(testTimeout)
				synctest.Wait()
				if state := c.wantState("apples", Failing); !tc.isErr(state.Err) || !isClosed(settled) || c.notices.Load() != 1 {
					t.Errorf("got %+v after %d notices; its follower is settled: %t", state, c.notices.Load(), isClosed(settled))
				}
				if NewFeed[*item](c.Informer(named("apples"))).Synced() {
					t.Error("it is synced")
				}
				c.override(nil, "list apples")
				c.probe()
				c.wantState("apples", Watching)
			})
		})
	}
}

func TestAWatchThatIsSlowToOpenIsFailingOnlyAfterAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := watching(t)
		c.override(hang, "watch apples")
		c.cut("apples")
		for range 10 {
			if c.probeAfter(100 * time.Millisecond) {
				t.Error("a probe is settled without the watch")
			}
		}
		c.wantState("apples", Watching)
		if !c.probeAfter(openingTime) || c.wantState("apples", Failing).Err != nil {
			t.Error("the probe is not settled, or the kind has an error though no request failed")
		}
	})
}

func TestAnOpenWatchOutlastsTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := watching(t)
		if !c.probeAfter(2 * testTimeout) {
			t.Error("the probe is not settled")
		}
		c.wantRequests()
	})
}

// The server may have changed between the probe and the watch.
func TestAProbeConfirmsNoWatchThatOpenedAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := watching(t)
		before, sentAt := c.State(named("apples")), time.Now().Add(time.Second)
		<-time.After(2 * time.Second)
		c.cut("apples")
		if settled, after := c.Probed(c.catalog, sentAt), c.State(named("apples")); settled || after != before {
			t.Errorf("went from %+v to %+v; settled: %t", before, after, settled)
		}
	})
}

func TestAProbeDuringATryIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, fail := watching(t), make(chan struct{})
		c.override(func(request *http.Request) (*http.Response, error) {
			<-fail
			return drop(request)
		}, "watch apples")
		c.cut("apples")
		c.override(nil, "watch apples")
		c.probe()
		close(fail)
		synctest.Wait()
		c.wantRequests("watch apples v1 from 1", "watch apples v1 from 1")
	})
}

// The bubble fails if it ends with a goroutine that is still blocked.
func TestAHeldRequestEndsWithItsSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := watching(t)
		c.override(drop, "watch apples")
		c.cut("apples")
		c.wantRequests("watch apples v1 from 1")
	})
}

func TestAWatchKeepsToItsSelector(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		apples, asked := kindOf("apples", "v1"), make(chan string, 1)
		apples.Selector = "a=b"
		c := newCluster(t, apples)
		c.serve("apples", "v1")
		c.override(func(request *http.Request) (*http.Response, error) {
			query := request.URL.Query()
			if !query.Has("timeoutSeconds") {
				t.Error("the watch has no time limit")
			}
			query.Del("timeoutSeconds")
			asked <- query.Encode()
			return drop(request)
		}, "watch apples")
		c.probe()
		wantStrings(t, []string{<-asked}, "allowWatchBookmarks=true&labelSelector=a%3Db&resourceVersion=1&watch=true")
	})
}
