package providers

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/utils/clock"

	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers/internal/fakeapi"
)

func TestASickWorkerSaysWhyAndRecovers(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		probe, list, watch http.HandlerFunc
		want               State
		wantMessage        string
	}{
		"down":                   {probe: fakeapi.Drop, want: Unreachable, wantMessage: "Check that it is up"},
		"hung":                   {probe: fakeapi.Hang, want: Unresponsive, wantMessage: "does not answer in time"},
		"a stale token":          {probe: fakeapi.Refuse(401), want: Unauthorized, wantMessage: "Replace them"},
		"an empty gateway":       {probe: fakeapi.Refuse(404), want: Unreachable, wantMessage: "no API server answers"},
		"no role":                {list: fakeapi.Refuse(403), want: Forbidden, wantMessage: "runhub install worker"},
		"a role without watch":   {watch: fakeapi.Refuse(403), want: Forbidden, wantMessage: "may not read jobs.example.com"},
		"only an auxiliary CRD":  {probe: fakeapi.Discover(fakeapi.Reports), want: CRDMissing, wantMessage: "serves no kind"},
		"only another version":   {probe: fakeapi.Discover(jobsV2), want: CRDMissing, wantMessage: "in a version that it reads"},
		"a failing list":         {list: fakeapi.Refuse(500), want: ListFailed, wantMessage: "HTTP 500"},
		"a list that never ends": {list: fakeapi.Hang, want: ListFailed, wantMessage: "not done after 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := testOptions()
			options.ProbeTimeout, options.SyncTimeout = time.Second, time.Second
			server, f := fakeapi.Start(t), newFleet(t, options).start()
			server.Handle(tc.probe, fakeapi.Discovery)
			server.Handle(byVerb(server, tc.list, tc.watch), fakeapi.Jobs)
			f.join("a", server)
			status := f.await("a", string(tc.want), func(s Status) bool { return s.State == tc.want && strings.Contains(s.Message, tc.wantMessage) })
			if !status.ConfirmedAt.IsZero() {
				t.Errorf("a worker that was never watched has %+v", status)
			}

			server.Handle(nil, fakeapi.Discovery, fakeapi.Jobs)
			f.awaitState("a", Connected)
			f.checkEngagements("a", true)
		})
	}
}

// byVerb returns a handler that leaves the requests of a nil one to the server.
func byVerb(server *fakeapi.Server, list, watch http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		handler := list
		if fakeapi.IsWatch(r) {
			handler = watch
		}
		if handler == nil {
			handler = server.Answer
		}
		handler(w, r)
	}
}

func TestAnOutageKeepsTheCacheAndItsSpan(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.HandlerFunc{
		"down": fakeapi.Drop, "401": fakeapi.Refuse(401), "404": fakeapi.Refuse(404), "502": fakeapi.Refuse(502), "503": fakeapi.Refuse(503), "504": fakeapi.Refuse(504),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, f := fakeapi.Start(t), newFleet(t, testOptions()).start()
			before := f.watched(server)

			server.Handle(handler, fakeapi.Discovery, fakeapi.Jobs)
			server.Cut()
			cutAt := time.Now()
			if during := f.await("a", "disconnected", func(s Status) bool { return s.State != Connected }); during.ConfirmedAt.After(cutAt) {
				t.Errorf("confirmed at %v, after the cut at %v", during.ConfirmedAt, cutAt)
			}
			server.Add("meanwhile")
			server.Handle(nil, fakeapi.Discovery, fakeapi.Jobs)

			status := f.awaitState("a", Connected)
			f.awaitCached("a", "meanwhile")
			f.checkEngagements("a", true)
			if after := f.awaitKind(fakeapi.Jobs, watch.Watching); !after.Since.Equal(before.Since) || !status.ConfirmedAt.After(cutAt) {
				t.Errorf("went from %+v to %+v, want the same span, extended", before, after)
			}
		})
	}
}

func TestAHungWorkerGetsOnlyProbes(t *testing.T) {
	t.Parallel()
	options := testOptions()
	options.ProbeTimeout = time.Second
	server, f := fakeapi.Start(t), newFleet(t, options).start()
	before := f.watched(server)
	server.Add("first") // A watch that ends at once, and without an event, is followed by a list.
	f.awaitCached("a", "first")

	server.Handle(fakeapi.Hang, fakeapi.Discovery)
	requests, _ := server.Count(fakeapi.Jobs)
	f.awaitState("a", Unresponsive)
	if now, _ := server.Count(fakeapi.Jobs); now != requests {
		t.Errorf("the hung worker got %d more requests for Jobs", now-requests)
	}

	server.Add("meanwhile")
	server.Handle(nil, fakeapi.Discovery)
	f.awaitState("a", Connected)
	f.awaitCached("a", "meanwhile")
	if after := f.awaitKind(fakeapi.Jobs, watch.Watching); !after.Since.Equal(before.Since) {
		t.Errorf("went from %+v to %+v, want the watch resumed", before, after)
	}
}

func TestAChangedKubeconfig(t *testing.T) {
	t.Parallel()
	server, other, f := fakeapi.Start(t), fakeapi.Start(t), newFleet(t, testOptions()).start()
	path := f.join("a", server)
	f.awaitState("a", Connected)

	replaceFile(t, path, kubeconfigFor(server.Config("rotated")))
	fakeapi.Await(t, "the new token", func() bool {
		requests := server.Requests()
		return requests[len(requests)-1].Header.Get("Authorization") == "Bearer rotated"
	})
	f.checkEngagements("a", true)

	replaceFile(t, path, []byte("broken"))
	f.await("a", "on its earlier credentials", func(s Status) bool {
		return s.State == Connected && strings.Contains(s.Message, "earlier credentials")
	})
	f.checkEngagements("a", true)

	other.Add("elsewhere")
	replaceFile(t, path, kubeconfigFor(other.Config("moved")))
	f.awaitCached("a", "elsewhere")
	f.awaitState("a", Connected)
	f.checkEngagements("a", false, true)
}

func TestAHungExecPluginFreezesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	writer, err := os.OpenFile(pipe, os.O_RDWR, 0) // The plugin reads until this is closed.
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	defer os.Remove(pipe)

	options := testOptions()
	options.ProbeTimeout = 100 * time.Millisecond
	f := newFleet(t, options)
	plugin := fmt.Appendf(nil, "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: cat, args: [%q]}", pipe)
	content := bytes.Replace(kubeconfigFor(fakeapi.Start(t).Config("")), []byte(`token: ""`), plugin, 1)
	f.Set(Member{Name: "a", Kubeconfig: replaceFile(t, filepath.Join(dir, "config"), content)})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var stopped atomic.Bool
	go func() { stopped.Store(f.Start(ctx, f) == nil) }()

	f.awaitState("a", Unresponsive)
	stop()
	fakeapi.Await(t, "Start to return", stopped.Load)
}

func TestARemoteTextNeitherChurnsNorLeaks(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ contentType, body, want string }{
		"a proxy's text": {"text/plain", "request %d with Bearer first", "(HTTP 403)"},
		"a Status":       {"application/json", `{"apiVersion":"v1","kind":"Status","status":"Failure","code":403,"message":"request %d"}`, "(request 1)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, f := fakeapi.Start(t), newFleet(t, testOptions()).start()
			var probes atomic.Int32
			server.Handle(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", tc.contentType)
				w.WriteHeader(http.StatusForbidden)
				fmt.Fprintf(w, tc.body, probes.Add(1))
			}, fakeapi.Discovery)
			f.join("a", server)
			fakeapi.Await(t, "several probes", func() bool { return probes.Load() > 3 })
			if status, _ := f.Status("a"); status.State != Forbidden || !strings.Contains(status.Message, tc.want) {
				t.Errorf("got %+v, want Forbidden with %q", status, tc.want)
			}
			for _, code := range []int{500, 503} {
				server.Handle(fakeapi.Refuse(code), fakeapi.Discovery)
				f.await("a", "told of the new code", func(s Status) bool { return strings.Contains(s.Message, fmt.Sprint("HTTP ", code)) })
			}
		})
	}
}

// pauseClock reports each pause between two checks, and never lets it end.
type pauseClock struct {
	clock.RealClock
	pauses chan time.Duration
}

func (c pauseClock) NewTimer(duration time.Duration) clock.Timer {
	if duration == restBetweenChecks {
		return c.RealClock.NewTimer(0)
	}
	c.pauses <- duration
	return c.RealClock.NewTimer(time.Hour)
}

func TestListsThatArriveOneByOneLengthenNoPause(t *testing.T) {
	t.Parallel()
	server, options, pauses := fakeapi.Start(t), testOptions(), make(chan time.Duration, 100)
	options.Auxiliary = append(options.Auxiliary, fakeapi.Kind(fakeapi.Services))
	options.ProbeInterval, options.Clock = time.Minute, pauseClock{pauses: pauses}
	turns := make(chan struct{})
	server.Handle(fakeapi.Hang, fakeapi.Jobs)
	server.Handle(byVerb(server, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-turns:
			server.Answer(w, r)
		case <-r.Context().Done():
		}
	}, nil), fakeapi.Reports, fakeapi.Services)
	newFleet(t, options).start().join("a", server)
	<-pauses
	for range 2 {
		turns <- struct{}{}
		if pause := <-pauses; pause >= 2*firstRetry {
			t.Fatalf("the pause after a list has grown to %s", pause)
		}
	}
}
