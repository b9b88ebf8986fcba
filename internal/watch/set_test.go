package watch

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
)

func TestAKindComesAndGoesByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, kindOf("apples", "v1"), kindOf("pears", "v1"))
		heard, _ := c.follow("pears")
		c.serve("apples", "v1")
		c.probe()
		c.wantRequests("list apples v1", "watch apples v1 from 1")
		apples, since := c.Informer(named("apples")), c.wantState("apples", Watching).Since

		c.serve("pears", "v1")
		c.send(watch.Added, "pears", "a")
		c.probe()
		c.wantRequests("list pears v1", "watch pears v1 from 2")
		c.wantState("pears", Watching)
		wantStrings(t, heard(), "a@2")

		c.send(watch.Deleted, "pears", "a")
		c.serve("pears")
		c.override(refuse(http.StatusNotFound), "watch pears")
		c.cut("pears")
		c.probe()
		c.probeAfter(absenceTime)
		c.wantRequests("watch pears v1 from 3", "watch pears v1 from 3")
		if state := c.wantState("pears", Absent); c.Informer(named("pears")) != nil || !state.Current() {
			t.Errorf("a kind that is gone has an informer, or %+v", state)
		}
		wantStrings(t, heard(), "a@3 gone witnessed", "stopped")

		c.serve("pears", "v1")
		c.override(nil, "watch pears")
		c.send(watch.Added, "pears", "b")
		c.probe()
		c.wantRequests("list pears v1", "watch pears v1 from 4")
		wantStrings(t, heard(), "b@4")
		if state := c.wantState("apples", Watching); c.Informer(named("apples")) != apples || !state.Since.Equal(since) {
			t.Errorf("the other kind has a new informer, or a new span: %+v", state)
		}
	})
}

func TestAKindThatIsNotWatchedCostsNoRequest(t *testing.T) {
	for name, tc := range map[string]struct {
		served        []string
		want          Availability
		wantUnwatched bool
	}{
		"not served":                     {nil, Absent, false},
		"served only in another version": {[]string{"v2"}, Unsupported, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newCluster(t, kindOf("apples", "v1"))
				c.serve("apples", tc.served...)
				_, early := c.follow("apples")
				if c.wantState("apples", Listing); isClosed(early) {
					t.Error("a follower is settled before the first probe")
				}
				for range 2 * probesPerRetry {
					if !c.probe() {
						t.Error("a probe is not settled")
					}
				}
				_, late := c.follow("apples")
				if state := c.wantState("apples", tc.want); state.Unwatched() != tc.wantUnwatched || !state.ConfirmedAt.Equal(time.Now()) || !isClosed(early) || !isClosed(late) {
					t.Errorf("got %+v; the followers are settled: %t and %t", state, isClosed(early), isClosed(late))
				}
				c.wantRequests()
			})
		})
	}
}

func TestAKindThatWasNotGivenIsUnsupported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := watching(t)
		c.wantState("plums", Unsupported)
		if _, settled := c.follow("plums"); !isClosed(settled) || c.Informer(named("plums")) != nil {
			t.Error("its follower waits, or it has an informer")
		}
	})
}

func TestThePreferredVersionIsWatchedWhileItIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, kindOf("apples", "v2"), kindOf("apples", "v1"))
		heard, _ := c.follow("apples")
		c.send(watch.Added, "apples", "a")
		c.serve("apples", "v1", "v2")
		c.probe()
		c.wantRequests("list apples v2", "watch apples v2 from 2")

		c.serve("apples", "v1")
		c.override(refuse(http.StatusNotFound), "watch apples")
		c.probe()
		c.cut("apples")
		c.probe()
		c.override(nil, "watch apples")
		c.probeAfter(absenceTime)
		c.wantRequests("list apples v1", "watch apples v1 from 2", "watch apples v2 from 2", "watch apples v2 from 2")
		wantStrings(t, heard(), "a@2", "stopped", "a@2")
		if states := c.States(); len(states) != 1 || states[0].Resource.Version != "v1" || states[0].Availability != Watching {
			t.Errorf("got %+v, want only v1, watched", states)
		}
	})
}

// An API server that is starting has yet to list its CRDs.
func TestAKindThatDiscoveryOmitsKeepsItsCache(t *testing.T) {
	for name, meanwhile := range map[string]func(*cluster){
		"for long, with its watch open": func(c *cluster) { c.probeAfter(time.Hour) },
		"briefly, twice": func(c *cluster) {
			c.override(refuse(http.StatusNotFound), "watch apples")
			c.cut("apples")
			for range 2 {
				c.serve("apples")
				c.probe()
				c.probeAfter(absenceTime - time.Second)
				c.serve("apples", "v1")
				c.probe()
			}
			c.override(nil, "watch apples")
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := watching(t)
				heard, _ := c.follow("apples")
				since := c.State(named("apples")).Since
				c.serve("apples")
				c.probe()
				meanwhile(c)
				c.probe()
				if state := c.wantState("apples", Watching); !state.Since.Equal(since) {
					t.Errorf("got %+v, want the span since %v", state, since)
				}
				wantStrings(t, heard())
			})
		})
	}
}

func TestAForbiddenKindIsWatchedOnceItIsAllowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, kindOf("apples", "v1"), kindOf("pears", "v1"))
		c.serve("apples", "v1")
		c.serve("pears", "v1")
		c.send(watch.Added, "pears", "a")
		c.override(refuse(http.StatusForbidden), "list pears")
		heard, settled := c.follow("pears")
		c.probe()
		for range probesPerRetry - 2 {
			if !c.probe() {
				t.Error("a forbidden kind keeps a probe from being settled")
			}
		}
		c.wantRequests("list apples v1", "list pears v1", "watch apples v1 from 1")
		c.wantState("apples", Watching)
		if state := c.wantState("pears", Forbidden); !apierrors.IsForbidden(state.Err) || !state.Unwatched() || !state.Since.IsZero() || !isClosed(settled) {
			t.Errorf("got %+v; its follower is settled: %t", state, isClosed(settled))
		}

		c.override(nil, "list pears")
		c.probe()
		c.wantRequests("list pears v1", "watch pears v1 from 2")
		c.wantState("pears", Watching)
		wantStrings(t, heard(), "a@2")
	})
}

func TestARequiredKindIsWatchedUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		apples := kindOf("apples", "v1")
		apples.Required = true
		c := newCluster(t, apples)
		c.wantRequests("list apples v1", "watch apples v1 from 1")
		c.override(refuse(http.StatusNotFound), "watch apples")
		c.cut("apples")
		c.probe()
		if c.probeAfter(time.Hour); c.Informer(named("apples")) == nil {
			t.Error("its watch was given up")
		}
	})
}

func TestSubscribersHearOfRealChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, calls := watching(t), 0
		c.Subscribe(func() {
			c.wantState("pears", Watching) // A subscriber may call the Set.
			calls++
		})
		want := func(when string, want int) {
			t.Helper()
			if c.probe(); calls != want {
				t.Errorf("%s: %d calls, want %d", when, calls, want)
			}
		}
		want("after a confirmation", 0)
		c.override(refuse(http.StatusForbidden), "watch apples")
		c.cut("apples")
		want("after one refusal", 0)
		want("once it is forbidden", 1)
		c.follow("pears")
		want("after a follower has caught up between two probes", 2)
	})
}

func TestAKindIsListingUntilItsFollowersHaveCaughtUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, busy := watching(t), make(chan struct{})
		c.send(watch.Added, "apples", "a")
		settled := c.Follow(named("apples"), Follower{Changed: func(Change[Object]) { <-busy }})
		c.probe()
		if state := c.wantState("apples", Listing); !state.Since.IsZero() || isClosed(settled) {
			t.Errorf("got %+v; settled: %t", state, isClosed(settled))
		}
		close(busy)
		if err := AllClosed(t.Context(), settled); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if c.wantState("apples", Watching); c.notices.Load() != 1 {
			t.Errorf("%d notices, want one", c.notices.Load())
		}
	})
}

func TestRead(t *testing.T) {
	for name, tc := range map[string]struct {
		answer    transportFunc
		wantFound bool
		wantErr   bool
	}{
		"there":            {answer: answer(200, `{"metadata":{"resourceVersion":"9"},"items":[{"metadata":{"name":"a"}}]}`), wantFound: true},
		"not there":        {answer: answer(200, `{"metadata":{"resourceVersion":"9"},"items":[]}`)},
		"a proxy's 404":    {answer: answer(404, "<html>"), wantErr: true},
		"a proxy's 200":    {answer: answer(200, "{}"), wantErr: true},
		"a link that fell": {answer: drop, wantErr: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, asked := watching(t), ""
				c.override(func(request *http.Request) (*http.Response, error) {
					asked = request.URL.RequestURI()
					return tc.answer(request)
				}, "list apples")
				got, err := c.Read(t.Context(), named("apples"), "team", "a")
				if (got != nil) != tc.wantFound || (err != nil) != tc.wantErr || got != nil && got.GetName() != "a" {
					t.Errorf("got %+v, and %v", got, err)
				}
				if want := "/apis/example.com/v1/namespaces/team/apples?fieldSelector=metadata.name%3Da"; asked != want {
					t.Errorf("asked for %s, want %s", asked, want)
				}
			})
		})
	}
}

func TestReadFindsNothingOnlyOfAKindThatIsLongAbsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, kindOf("apples", "v1"), kindOf("pears", "v1"))
		c.serve("pears", "v2")
		want := func(when, resource string, wantErr bool) {
			t.Helper()
			if got, err := c.Read(t.Context(), named(resource), "team", "a"); got != nil || (err != nil) != wantErr {
				t.Errorf("%s: got %+v, and %v", when, got, err)
			}
		}
		want("before a probe", "apples", true)
		c.probe()
		want("absent at one probe", "apples", true)
		c.probeAfter(absenceTime)
		want("long absent", "apples", false)
		want("in another version", "pears", true)
		c.wantRequests()
	})
}
