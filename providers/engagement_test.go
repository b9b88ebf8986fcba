package providers

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	"runhub.dev/runhub/providers/internal/fakeapi"
)

// jumpingClock is the real one, but for the time that a test adds.
type jumpingClock struct {
	clock.RealClock
	ahead atomic.Int64
}

func (c *jumpingClock) Now() time.Time                  { return time.Now().Add(time.Duration(c.ahead.Load())) }
func (c *jumpingClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// watched adds the worker "a". Its watch has had an event, so that it resumes after a cut.
func (f *fleet) watched(server *fakeapi.Server) Status {
	f.t.Helper()
	f.join("a", server)
	status := f.awaitState("a", Connected)
	server.Add("before")
	f.awaitCached("a", "before")
	return status
}

func (f *fleet) awaitNoWatch() Status {
	f.t.Helper()
	return f.await("a", "without a watch", func(s Status) bool { return s.State == ListFailed && strings.Contains(s.Message, "no watch is open") })
}

func TestAWorkerWithoutAWatchIsNotConnected(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{
		"throttled":   fakeapi.Refuse(429),
		"unavailable": fakeapi.Refuse(503),
		"expired, and the new list never lands": func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("sendInitialEvents") != "true" {
				fakeapi.Refuse(410)(w, r)
				return
			}
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options, now := testOptions(t), &jumpingClock{}
			options.Clock = now
			server, f := fakeapi.Start(t), newFleet(t, options).start()
			before := f.watched(server)
			server.Handle(exceptProbes(handler), fakeapi.ConfigMaps)
			server.Cut()
			first, asked := f.awaitNoWatch(), len(server.Requests())
			fakeapi.Await(t, "more checks", func() bool { return len(server.Requests()) > asked+20 })
			if later, _ := f.Status("a"); later != first || !later.WatchingSince.Equal(before.WatchingSince) {
				t.Errorf("went from %+v to %+v, want no change and the old span", first, later)
			}
			f.checkEngagements("a", true)

			now.ahead.Store(int64(options.SyncTimeout))
			f.await("a", "given up", func(s Status) bool { return s.State == ListFailed && s.Message != first.Message })
			f.checkEngagements("a", false)
		})
	}
}

func TestAPassingRefusalKeepsTheCacheAndItsSpan(t *testing.T) {
	t.Parallel()
	for _, code := range []int{401, 502, 503, 504} {
		t.Run(http.StatusText(code), func(t *testing.T) {
			t.Parallel()
			server, f := fakeapi.Start(t), newFleet(t, testOptions(t)).start()
			before := f.watched(server)
			server.Handle(fakeapi.Refuse(code), fakeapi.ConfigMaps)
			server.Cut()
			f.await("a", "disconnected", func(s Status) bool { return s.State != Connected })
			server.Add("meanwhile")
			server.Handle(nil, fakeapi.ConfigMaps)

			after := f.awaitState("a", Connected)
			f.awaitCached("a", "meanwhile")
			f.checkEngagements("a", true)
			if !after.WatchingSince.Equal(before.WatchingSince) {
				t.Errorf("went from %+v to %+v, want the same span", before, after)
			}
		})
	}
}

func TestAFailingListBacksOff(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{"refused": fakeapi.Refuse(500), "dropped": fakeapi.Drop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			start := time.Now()
			options, now := testOptions(t), clocktesting.NewFakeClock(start)
			options.Clock, options.ProbeInterval = now, 10*time.Second
			server, f := fakeapi.Start(t), newFleet(t, options).start()
			var lists atomic.Int32
			server.Handle(exceptProbes(func(w http.ResponseWriter, r *http.Request) {
				if r.FormValue("sendInitialEvents") == "true" {
					lists.Add(1)
				}
				handler(w, r)
			}), fakeapi.ConfigMaps)
			f.join("a", server)
			fakeapi.Await(t, "ten seconds and a second try", func() bool {
				if now.HasWaiters() {
					now.Step(50 * time.Millisecond)
				}
				return now.Since(start) > 10*time.Second && lists.Load() > 1
			})
			// Pauses of 0.5, 1, 2 and 4 s allow five, and each kind's first failure one more.
			if got := lists.Load(); got > 7 {
				t.Errorf("%d lists in %s", got, now.Since(start))
			}
		})
	}
}

func TestHungListsDelayNoOtherForLong(t *testing.T) {
	t.Parallel()
	hung, healthy, f := fakeapi.Start(t), fakeapi.Start(t), newFleet(t, testOptions(t)).start()
	var lists atomic.Int32
	hung.Handle(exceptProbes(func(w http.ResponseWriter, r *http.Request) {
		lists.Add(1)
		fakeapi.Hang(w, r)
	}), fakeapi.ConfigMaps)
	for i := range concurrentSyncs {
		f.join(fmt.Sprint("hung-", i), hung)
	}
	fakeapi.Await(t, "every slot to be taken", func() bool { return lists.Load() >= concurrentSyncs })
	f.join("healthy", healthy)
	f.awaitState("healthy", Connected)
}

func TestTheWaitForASyncSlot(t *testing.T) {
	for name, tc := range map[string]struct {
		// firstTakes is how long the worker that has the only slot needs for its list.
		firstTakes time.Duration
		status     Status
		want       time.Duration
	}{
		"behind a quick list": {firstTakes: time.Millisecond, want: time.Millisecond},
		"behind a hung list":  {firstTakes: time.Hour, want: time.Second},
		"watched before":      {firstTakes: time.Hour, status: Status{WatchingSince: time.Unix(1, 0)}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				slots, start := semaphore.NewWeighted(1), time.Now()
				first, second := &supervisor{syncSlots: slots}, &supervisor{syncSlots: slots, status: tc.status}
				defer time.AfterFunc(tc.firstTakes, first.takeSyncSlot(t.Context())).Stop()
				second.takeSyncSlot(t.Context())()
				if got := time.Since(start); got != tc.want {
					t.Errorf("waited %s, want %s", got, tc.want)
				}
			})
		})
	}
}
