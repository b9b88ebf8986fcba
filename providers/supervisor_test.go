package providers

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"runhub.dev/runhub/providers/internal/fakeapi"
)

// exceptProbes lets a probe succeed, and leaves the cache's requests to the handler.
func exceptProbes(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("limit") == "1" {
			fmt.Fprint(w, "{}")
		} else {
			handler(w, r)
		}
	}
}

func TestASickWorkerSaysWhyAndRecovers(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		list, version http.HandlerFunc
		want          State
		wantMessage   string
	}{
		"down":                   {list: fakeapi.Drop, want: Unreachable, wantMessage: "Check that it is up"},
		"hung":                   {list: fakeapi.Hang, want: Unresponsive, wantMessage: "does not answer in time"},
		"a stale token":          {list: fakeapi.Refuse(401), want: Unauthorized, wantMessage: "Replace them"},
		"no role":                {list: fakeapi.Refuse(403), want: Forbidden, wantMessage: "runhub install worker"},
		"a role without watch":   {list: exceptProbes(fakeapi.Refuse(403)), want: Forbidden, wantMessage: "the server refused to list"},
		"no CRD":                 {list: fakeapi.Refuse(404), want: CRDMissing, wantMessage: "configmaps v1"},
		"an empty gateway":       {list: fakeapi.Refuse(404), version: fakeapi.Refuse(404), want: Unreachable, wantMessage: "no API server answers"},
		"a failing list":         {list: fakeapi.Refuse(500), want: ListFailed, wantMessage: "HTTP 500"},
		"a list that never ends": {list: exceptProbes(fakeapi.Hang), want: ListFailed, wantMessage: "not done after 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := testOptions(t)
			options.ProbeTimeout, options.SyncTimeout = time.Second, time.Second
			server, f := fakeapi.Start(t), newFleet(t, options).start()
			server.Handle(tc.list, fakeapi.ConfigMaps)
			server.Handle(tc.version, fakeapi.Version)
			f.join("a", server)
			status := f.await("a", string(tc.want), func(s Status) bool { return s.State == tc.want && strings.Contains(s.Message, tc.wantMessage) })
			if !status.ConfirmedAt.IsZero() {
				t.Errorf("a worker that was never watched has %+v", status)
			}
			f.checkEngagements("a")

			server.Handle(nil, fakeapi.ConfigMaps, fakeapi.Version)
			f.awaitState("a", Connected)
		})
	}
}

func TestAnOutageKeepsTheCacheAndItsSpan(t *testing.T) {
	t.Parallel()
	server, f := fakeapi.Start(t), newFleet(t, testOptions(t)).start()
	f.join("a", server)
	before := f.awaitState("a", Connected)
	server.Add("before")
	f.awaitCached("a", "before")

	server.Handle(fakeapi.Drop, fakeapi.ConfigMaps)
	server.Cut()
	cutAt := time.Now()
	if during := f.awaitState("a", Unreachable); during.ConfirmedAt.After(cutAt) {
		t.Errorf("confirmed at %v, after the cut at %v", during.ConfirmedAt, cutAt)
	}
	server.Add("meanwhile")
	server.Handle(nil, fakeapi.ConfigMaps)

	after := f.awaitState("a", Connected)
	f.awaitCached("a", "meanwhile")
	f.checkEngagements("a", true)
	if !after.WatchingSince.Equal(before.WatchingSince) || !after.ConfirmedAt.After(cutAt) {
		t.Errorf("went from %+v to %+v, want the same span, extended", before, after)
	}
}

func TestARemovedCRDEndsTheEngagement(t *testing.T) {
	t.Parallel()
	server, f := fakeapi.Start(t), newFleet(t, testOptions(t)).start()
	f.join("a", server)
	f.awaitState("a", Connected)
	server.Handle(fakeapi.Refuse(404), fakeapi.ConfigMaps)
	f.awaitState("a", CRDMissing)
	f.checkEngagements("a", false)
}

func TestAChangedKubeconfig(t *testing.T) {
	t.Parallel()
	server, other, f := fakeapi.Start(t), fakeapi.Start(t), newFleet(t, testOptions(t)).start()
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

func TestAnOptionalKindIsCachedWhileItIsAllowed(t *testing.T) {
	t.Parallel()
	options := testOptions(t)
	server, f := fakeapi.Start(t), newFleet(t, options).start()
	cached := func() bool {
		worker, err := f.Get(t.Context(), "a")
		if err == nil {
			_, err = worker.GetRESTMapper().KindFor(options.Optional[0].Resource)
		}
		return err == nil
	}
	probes := func(path string) int {
		return len(slices.DeleteFunc(server.Requests(), func(r *http.Request) bool { return r.URL.Path != path || r.URL.Query().Get("limit") != "1" }))
	}
	server.Handle(fakeapi.Refuse(403), fakeapi.Services)
	f.join("a", server)
	f.awaitState("a", Connected)
	if cached() {
		t.Error("a forbidden kind is cached")
	}

	server.Handle(nil, fakeapi.Services)
	fakeapi.Await(t, "the optional kind", cached)
	f.awaitState("a", Connected)
	checked, surveyed := probes(fakeapi.ConfigMaps), probes(fakeapi.Services)
	fakeapi.Await(t, "surveys that trust the open watch", func() bool {
		if now := probes(fakeapi.Services); now != surveyed {
			checked, surveyed = probes(fakeapi.ConfigMaps), now
		}
		return probes(fakeapi.ConfigMaps) > checked+2*checksPerSurvey
	})

	server.Handle(fakeapi.Refuse(500), fakeapi.Services)
	server.Cut()
	fakeapi.Await(t, "surveys that fail", func() bool { return probes(fakeapi.Services) > surveyed+1 })
	f.checkEngagements("a", false, true)

	server.Handle(fakeapi.Refuse(403), fakeapi.Services)
	fakeapi.Await(t, "a cache without it", func() bool {
		_, err := f.Get(t.Context(), "a")
		return err == nil && !cached()
	})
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

	options := testOptions(t)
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
			server, f := fakeapi.Start(t), newFleet(t, testOptions(t)).start()
			var probes atomic.Int32
			server.Handle(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", tc.contentType)
				w.WriteHeader(http.StatusForbidden)
				fmt.Fprintf(w, tc.body, probes.Add(1))
			}, fakeapi.ConfigMaps)
			f.join("a", server)
			fakeapi.Await(t, "several probes", func() bool { return probes.Load() > 3 })
			if status, _ := f.Status("a"); status.State != Forbidden || !strings.Contains(status.Message, tc.want) {
				t.Errorf("got %+v, want Forbidden with %q", status, tc.want)
			}
			for _, code := range []int{500, 503} {
				server.Handle(fakeapi.Refuse(code), fakeapi.ConfigMaps)
				f.await("a", "told of the new code", func(s Status) bool { return strings.Contains(s.Message, fmt.Sprint("HTTP ", code)) })
			}
		})
	}
}
