package ui

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"k8s.io/utils/clock"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// finder is a Manager that can only find.
type finder struct {
	Manager
	run *v1alpha1.MLRun
	err error
}

func (f finder) Find(context.Context, string, string) (*v1alpha1.MLRun, error) { return f.run, f.err }

func get(s *Server, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	s.routes().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func TestAnswers(t *testing.T) {
	for name, tc := range map[string]struct {
		path   string
		err    error
		status int
		want   string
	}{
		"a run":             {"/runs/vision/a", nil, http.StatusOK, "This JobSet has not started"},
		"a kind and a name": {"/runs/vision/job/a", nil, http.StatusOK, "has not started"},
		"no such run":       {"/runs/vision/a", query.ErrNoRun, http.StatusNotFound, "No such run"},
		"refused":           {"/runs/vision/a", &query.Error{}, http.StatusForbidden, "Cannot read this run"},
		"out of reach":      {"/runs/vision/a", &query.Error{Passing: true}, http.StatusServiceUnavailable, "may be stale"},
		"another namespace": {"/runs/speech/a", nil, http.StatusNotFound, "<code>runhub ui -n speech</code>"},
		"not a namespace":   {"/runs/%3Cb%3E/a", nil, http.StatusNotFound, "&lt;b&gt;"},
		"an early list":     {"/", nil, http.StatusOK, "Waiting for the manager"},
		"an early fleet":    {"/fleet", nil, http.StatusOK, "Waiting for the manager"},
		"a template":        {"/templates/run.html", nil, http.StatusNotFound, "No such page"},
	} {
		t.Run(name, func(t *testing.T) {
			response := get(New(nil, Options{Manager: finder{run: queuedRun(1), err: tc.err}, Filter: query.Filter{Namespace: "vision"}, Clock: clock.RealClock{}}), tc.path)
			if response.Code != tc.status || !strings.Contains(response.Body.String(), tc.want) {
				t.Errorf("want %d and %q, got %d:\n%s", tc.status, tc.want, response.Code, response.Body)
			}
		})
	}
}

func TestStrayContextIsSoughtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run, answers := queuedRun(1), make(chan map[int32]string)
		run.Status.Attempts = []v1alpha1.Attempt{{Number: 1, Cluster: "a", UID: "copy", Stray: true}}
		s := New(nil, Options{
			Manager: finder{run: run}, Clock: clock.RealClock{},
			StrayContexts: func(context.Context, *v1alpha1.MLRun) map[int32]string { return <-answers },
		})
		names := func(context string) bool {
			return strings.Contains(get(s, "/runs/vision/a").Body.String(), "kubectl --context "+context+" delete")
		}
		same(t, "while it is sought", []bool{names("a"), names("a")}, []bool{true, true})
		answers <- map[int32]string{1: "mine"} // A second search would be left waiting, which fails the test.
		synctest.Wait()
		same(t, "once it is found", names("mine"), true)
	})
}

func TestOnlyHTTPSIsLinked(t *testing.T) {
	for address, want := range map[string]bool{
		"https://console.invalid/a?b": true, "http://console.invalid": false, "javascript:alert(1)": false, "//console.invalid": false,
		"https:fleet": false, "https://console.invalid@other.invalid": false, "\thttps://console.invalid": false,
	} {
		same(t, address, link{URL: address}.Safe(), want)
	}
}

func TestWording(t *testing.T) {
	same(t, "counts", []string{count(0), count(999), count(1000), count(1234567)}, []string{"0", "999", "1,000", "1,234,567"})
	same(t, "sentences", []string{sentence("you may not"), sentence("runhub is down.")}, []string{"You may not.", "runhub is down."})
	same(t, "a command", prose("run `a b`."), []phrase{{"run ", false}, {"a b", true}, {".", false}})
	same(t, "a lone backtick", prose("a ` b"), []phrase{{"a ` b", false}})
}

func TestEveryActivityHasAStyle(t *testing.T) {
	styles := get(New(nil, Options{Clock: clock.RealClock{}}), "/static/page.css").Body.String()
	for _, activity := range model.Activities() {
		same(t, string(activity), strings.Contains(styles, ".bar."+spell(activity)+" {"), true)
	}
}

func TestRecoveryIsDrawn(t *testing.T) {
	run := queuedRun(0)
	run.Status.EndedAt, run.Status.Attempts = minute(30), []v1alpha1.Attempt{{Number: 1, StartedAt: minute(0), ReadyAt: minute(0), EndedAt: minute(30), Intervals: []v1alpha1.Interval{
		{From: *minute(0), Activity: v1alpha1.ActivityRunning}, {From: *minute(10), Activity: v1alpha1.ActivityRecovering}, {From: *minute(15), Activity: v1alpha1.ActivityRunning},
	}}}
	page := get(New(nil, Options{Manager: finder{run: run}, Clock: clock.RealClock{}}), "/runs/vision/a").Body.String()
	for _, want := range []string{"Attempt 1: recovering for 5m", "</svg>recovering</li>", `id="fill-recovering"`, "Recovering", "Running again"} {
		same(t, want, strings.Contains(page, want), true)
	}
}
