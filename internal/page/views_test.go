package page

import (
	"errors"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
)

func TestAnswers(t *testing.T) {
	for name, tc := range map[string]struct {
		path   string
		err    error
		status int
		want   string
	}{
		"a run":                 {"/runs/vision/a", nil, http.StatusOK, "This JobSet has not started"},
		"a kind and a name":     {"/runs/vision/job/a", nil, http.StatusOK, "has not started"},
		"its logs":              {"/logs/vision/a", nil, http.StatusOK, "once it has started"},
		"no such run":           {"/runs/vision/a", api.Refusal(http.StatusNotFound, "none"), http.StatusNotFound, "No such run"},
		"refused":               {"/runs/vision/a", api.Refusal(http.StatusForbidden, "no"), http.StatusForbidden, "Cannot read this run"},
		"out of reach":          {"/runs/vision/a", errors.New("down"), http.StatusServiceUnavailable, "may be stale"},
		"not a namespace":       {"/runs/%3Cb%3E/a", nil, http.StatusNotFound, "&lt;b&gt;"},
		"a template":            {"/templates/run.html", nil, http.StatusNotFound, "No such page"},
		"a phase in lower case": {"/?phase=queued&utm_source=chat", nil, http.StatusOK, "1–1 of 1"},
		"no such phase":         {"/?phase=sleeping", nil, http.StatusBadRequest, "sleeping"},
		"no such date":          {"/usage?from=soon", nil, http.StatusBadRequest, "soon"},
		"no such key":           {"/usage?by=colour", nil, http.StatusBadRequest, "colour"},
		"too many hours":        {"/reliability?period=hour", nil, http.StatusBadRequest, "choose a longer period"},
		"nodes are refused":     {"/reliability", nil, http.StatusOK, "You may not."},
		"a download fails":      {"/?csv=runs", errors.New("down"), http.StatusServiceUnavailable, "may be stale"},
	} {
		response := shelf{runs: []*v1alpha1.MLRun{queuedRun(1)}, err: tc.err}.get(tc.path)
		if response.Code != tc.status || !strings.Contains(response.Body.String(), tc.want) {
			t.Errorf("%s: want %d and %q, got %d:\n%s", name, tc.status, tc.want, response.Code, response.Body)
		}
	}
}

func matches(pattern string, page *httptest.ResponseRecorder) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page.Body.String(), -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

const listed = `<tr data-key="vision/([^"]+)"`

func TestEachBarLeadsToItsRuns(t *testing.T) {
	s := shelfOf(ran(0, 90, "ada"), ran(70, 100, "ada"), ran(10, 40, "a&b=c"))
	page := s.get("/usage?by=user&from=2026-03-01")
	same(t, "the totals", matches(`(?s)id="totals".*?Accelerator-hours" class="number">([^<]+)`, page), []string{"16.00"})
	var behind [][]string
	for _, link := range matches(`<a href="([^"]+)" tabindex="-1">`, page) {
		behind = append(behind, matches(listed, s.get(link)))
	}
	same(t, "the runs of each", behind, [][]string{{"run-0"}, {"run-10"}, {"run-70", "run-0"}})
	same(t, "the same in CSV", matches(`(?m)^(2026[^,]+,[^,]+,\d+,[\d.]+)`, s.get("/usage?by=user&from=2026-03-01&csv=periods")),
		[]string{"2026-03-01T00:00Z,ada,1,8.0000", "2026-03-01T00:00Z,a&b=c,1,4.0000", "2026-03-01T01:00Z,ada,2,8.0000"})
}

func TestAFailureLeadsWithItsCause(t *testing.T) {
	run := ran(0, 60, "=cmd()")
	run.Status.Phase, run.Status.Reason = v1alpha1.PhaseFailed, "FailedJobs"
	run.Status.Attempts[0].Interruptions = []v1alpha1.Interruption{{At: *minute(60), Cause: v1alpha1.CauseOutOfMemory}}
	s := shelfOf(run)
	same(t, "in the list", matches(`class="why"><b>(\w+)`, s.get("/?phase=Failed")), []string{"OutOfMemory"})
	same(t, "on its page", matches(`(?s)<main.*?<h2>(\w+)`, s.get("/runs/vision/a")), []string{"OutOfMemory"})
	same(t, "among the causes", matches(`(?s)id="causes".*?data-key="(\w+)"`, s.get("/reliability")), []string{"OutOfMemory"})
	same(t, "its user, in CSV", matches(`run-0,([^,]+),Failed`, s.get("/?csv=runs")), []string{"'=cmd()"})
}

func TestACutWorkerLeadsToItsLiveRuns(t *testing.T) {
	live := ran(1, 0, "ada")
	live.Status.Phase, live.Status.EndedAt, live.Status.Attempts[0].EndedAt = v1alpha1.PhaseRunning, nil, nil
	live.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionExported, Status: metav1.ConditionFalse, Reason: "Pending"}}
	s := shelf{runs: []*v1alpha1.MLRun{live, ran(2, 9, "ada")}, cut: "a"}
	same(t, "runs with problems", matches(`problems</dt><dd>([^<]*)`, s.get("/fleet")), []string{"0"})
	page := s.get("/?cluster=a&q=is:live")
	same(t, "its runs", matches(listed, page), []string{"run-1"})
	same(t, "their marks", matches(`</svg>(Stale)<`, page), []string{"Stale"})
}

func TestAnAttemptSaysWhatEndedIt(t *testing.T) {
	run := ran(0, 60, "ada")
	run.Status.CanonicalAttempt, run.Status.Attempts = 2, []v1alpha1.Attempt{
		{Number: 1, EndedAt: minute(9), EndReason: v1alpha1.EndSuperseded, Interruptions: []v1alpha1.Interruption{{At: *minute(9), Cause: v1alpha1.CausePreempted}}},
		{Number: 2, EndedAt: minute(60), EndReason: v1alpha1.EndSucceeded},
	}
	page := shelfOf(run).get("/runs/vision/a")
	same(t, "the badges", matches(`<h2>Attempt .*?</svg>(\w+)`, page), []string{"Succeeded", "Preempted"})
	same(t, "the details", matches(`<dt>Ended</dt><dd>([^<]+)`, page), []string{"Preempted, and superseded by attempt 2"})
}

func TestSearchingByLabel(t *testing.T) {
	labelled := ran(1, 9, "ada")
	labelled.Status.Labels = map[string]string{"team": "Eyes"}
	s := shelfOf(labelled, ran(2, 9, "ada"))
	for words, want := range map[string]struct {
		runs   []string
		advice bool
	}{
		"team%3DEyes": {[]string{"run-1"}, false}, "ada+team%3DEyes": {[]string{"run-1"}, false}, "team!%3DEyes": {[]string{"run-2"}, false},
		"team%3Dears": {nil, false}, "team%3DEyes&labelSelector=stage": {nil, false}, "zoe+team%3DEyes": {nil, true}, "Eyes": {nil, true},
	} {
		page := s.get("/?q=" + words)
		same(t, words, matches(listed, page), want.runs)
		same(t, words+" is explained", strings.Contains(page.Body.String(), "To search by label"), want.advice)
	}
}
