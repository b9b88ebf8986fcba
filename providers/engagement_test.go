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

	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers/internal/fakeapi"
)

// jumpingClock is the real one, but for the time that a test adds.
type jumpingClock struct {
	clock.RealClock
	ahead atomic.Int64
}

func (c *jumpingClock) Now() time.Time                  { return time.Now().Add(time.Duration(c.ahead.Load())) }
func (c *jumpingClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// watched adds the worker "a", and returns the state of its Jobs. Their watch has had an event, so that
// it resumes after a cut.
func (f *fleet) watched(server *fakeapi.Server) watch.State {
	f.t.Helper()
	f.join("a", server)
	f.awaitState("a", Connected)
	server.Add("before")
	f.awaitCached("a", "before")
	return f.awaitKind(fakeapi.Jobs, watch.Watching)
}

func TestAWorkerWithoutAWatchIsNotConnected(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		watch       http.HandlerFunc
		wantMessage string
	}{
		"throttled":                             {fakeapi.Refuse(429), "HTTP 429"},
		"unavailable":                           {fakeapi.Refuse(503), "HTTP 503"},
		"expired, and the new list never lands": {fakeapi.Refuse(410), "no watch is open"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options, now := testOptions(), &jumpingClock{}
			options.Clock = now
			server, f := fakeapi.Start(t), newFleet(t, options).start()
			before := f.watched(server)
			server.Handle(byVerb(server, fakeapi.Hang, tc.watch), fakeapi.Jobs)
			server.Cut()
			first := f.await("a", "without a watch", func(s Status) bool {
				now.ahead.Add(int64(time.Second))
				return s.State == ListFailed && strings.Contains(s.Message, tc.wantMessage)
			})
			awaitProbes(t, server, 10)
			if later, _ := f.Status("a"); later != first || !f.awaitKind(fakeapi.Jobs, watch.Failing).Since.Equal(before.Since) {
				t.Errorf("went from %+v to %+v, want no change and the old span", first, later)
			}

			server.Handle(nil, fakeapi.Jobs)
			server.Cut()
			f.awaitState("a", Connected)
			f.checkEngagements("a", true)
		})
	}
}

func TestAFailingListBacksOff(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{"refused": fakeapi.Refuse(500), "dropped": fakeapi.Drop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			start := time.Now()
			options, now := testOptions(), clocktesting.NewFakeClock(start)
			options.Clock, options.ProbeInterval = now, 10*time.Second
			server, f := fakeapi.Start(t), newFleet(t, options).start()
			var lists atomic.Int32
			server.Handle(func(w http.ResponseWriter, r *http.Request) {
				lists.Add(1)
				handler(w, r)
			}, fakeapi.Jobs)
			f.join("a", server)
			fakeapi.Await(t, "ten seconds and a second try", func() bool {
				if now.HasWaiters() {
					now.Step(50 * time.Millisecond)
				}
				return now.Since(start) > 10*time.Second && lists.Load() > 1
			})
			// Pauses of 0.5, 1, 2 and 4 s allow five. The failure and the other kind's list each ask for one more.
			if got := lists.Load(); got > 7 {
				t.Errorf("%d lists in %s", got, now.Since(start))
			}
		})
	}
}

func TestHungListsDelayNoOtherForLong(t *testing.T) {
	t.Parallel()
	hung, healthy, f := fakeapi.Start(t), fakeapi.Start(t), newFleet(t, testOptions()).start()
	var lists atomic.Int32
	hung.Handle(func(w http.ResponseWriter, r *http.Request) {
		lists.Add(1)
		fakeapi.Hang(w, r)
	}, fakeapi.Jobs)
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
		"watched before":      {firstTakes: time.Hour, status: Status{ConfirmedAt: time.Unix(1, 0)}},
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
