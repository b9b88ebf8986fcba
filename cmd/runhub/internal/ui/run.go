package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/cmd/runhub/internal/present"
	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

// findTimeout is below the script's own, so that a silent manager is not taken for a dead server.
const findTimeout = 10 * time.Second

type runView struct {
	frame
	Run                   *v1alpha1.MLRun
	Cluster, Accelerators string
	Problems              []present.Problem
	Efficiency            []present.Detail
	Chart                 chart
	Moments               []present.Moment
	// Attempts are newest first.
	Attempts []attemptCard
	Links    []link
}

type attemptCard struct {
	*v1alpha1.Attempt
	Outcome   string
	Canonical bool
	Details   []present.Detail
	// LogsCommand streams its logs. Logs is in Cloud Logging, if the cluster's identity is known.
	LogsCommand string
	Logs        link
}

// link is an address that somebody else wrote.
type link struct{ Name, URL string }

// Safe reports whether it may be an anchor.
func (l link) Safe() bool {
	parsed, err := url.Parse(l.URL)
	return err == nil && parsed.Scheme == "https" && parsed.Hostname() != "" && parsed.User == nil
}

func (s *Server) serveRun(w http.ResponseWriter, r *http.Request) {
	namespace := r.PathValue("namespace")
	fail := func(status int, title, advice string) { s.views.failure(w, status, s.newFrame(title, "runs"), advice) }
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		fail(http.StatusNotFound, "No such run", fmt.Sprintf("%q is not a namespace's name", namespace))
		return
	}
	if only := s.options.Filter.Namespace; only != "" && namespace != only {
		fail(http.StatusNotFound, "Another namespace", fmt.Sprintf("This page shows namespace %s only. Start it again with `runhub ui -n %s`, or with -A", only, namespace))
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), findTimeout)
	defer cancel()
	run, err := s.options.Manager.Find(ctx, namespace, r.PathValue("name"))
	_, unread := errors.AsType[*query.Error](err)
	switch {
	case err == nil:
		render(w, http.StatusOK, s.views.run, newRunView(s.newFrame(run.Spec.Source.Name, "runs"), run, s.strays.of(ctx, run)))
	case query.IsPassing(err):
		// On this status the script keeps the run that it shows, and takes only the notice.
		f := s.newFrame("Cannot read this run", "runs")
		f.Notices = []string{fmt.Sprintf("This run may be stale: %v.", err)}
		s.views.failure(w, http.StatusServiceUnavailable, f, "It will appear here once the manager answers")
	case unread:
		fail(http.StatusForbidden, "Cannot read this run", err.Error())
	default:
		fail(http.StatusNotFound, "No such run", err.Error())
	}
}

func newRunView(f frame, run *v1alpha1.MLRun, contexts map[int32]string) runView {
	status := &run.Status
	f.warnAboutWorkers(query.OpenOn(run))
	view := runView{
		frame: f, Run: run, Cluster: present.Where(run), Accelerators: present.AcceleratorText(run, status.Canonical()),
		Problems: present.Problems(run, contexts), Chart: newChart(run, f.Now, f.seenUntil(run)), Moments: present.Timeline(run),
		Efficiency: present.Efficiency(run, f.Now, f.seenUntil(run)),
		Links:      slices.DeleteFunc([]link{{"Cloud console", status.Links.JobSet}, {"ML Diagnostics", status.Links.Diagnostics}}, func(l link) bool { return l.URL == "" }),
	}
	for i := range slices.Backward(status.Attempts) {
		a := &status.Attempts[i]
		view.Attempts = append(view.Attempts, attemptCard{
			Attempt: a, Outcome: cmp.Or(string(a.EndReason), string(a.State), "Open"), Details: present.Details(run, a),
			Canonical:   a.Number == status.CanonicalAttempt && len(status.Attempts) > 1,
			LogsCommand: fmt.Sprintf("runhub logs %s -n %s --attempt %d", run.Name, run.Namespace, a.Number),
			Logs:        link{"Cloud Logging", present.LogsLink(run, a)},
		})
	}
	return view
}
