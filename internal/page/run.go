package page

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/present"
	"runhub.dev/runhub/internal/usage"
)

type runView struct {
	frame
	Run                   *v1alpha1.MLRun
	Cluster, Accelerators string
	Problems              []present.Problem
	// Cause is the last interruption of a run that has failed.
	Cause     *v1alpha1.Interruption
	Stale     bool
	Stops     []stop
	LastLines lastLines
	// Figures are those of `runhub usage`, if the reader may have them.
	Figures    usage.Report
	Efficiency []present.Detail
	Chart      chart
	Moments    []present.Moment
	// Attempts are newest first.
	Attempts []attemptCard
	Links    []link
}

// stop is an interruption in words.
type stop struct {
	At         time.Time
	Attempt    int32
	Text, Hint string
}

type attemptCard struct {
	*v1alpha1.Attempt
	// Outcome is the attempt's end reason or state. StoppedBy, if set, is shown in its place, and Ending says more of both.
	Outcome, Ending string
	StoppedBy       v1alpha1.Cause
	Canonical       bool
	Details         []present.Detail
	// LogsCommand prints the attempt's logs. Logs links to them in Cloud Logging, if the cluster's identity is known.
	LogsCommand string
	Logs        link
}

// link is a URL that somebody else wrote, so it is not trusted.
type link struct{ Name, URL string }

// Safe reports whether the URL is safe to render as a clickable link.
func (l link) Safe() bool {
	parsed, err := url.Parse(l.URL)
	return err == nil && parsed.Scheme == "https" && parsed.Hostname() != "" && parsed.User == nil
}

// findRun returns the run that the URL names. If it cannot, it writes an error page and returns nil.
func (v visit) findRun() (*v1alpha1.MLRun, frame) {
	f := v.newFrame("No such run", "runs")
	if len(validation.IsDNS1123Label(f.Namespace)) > 0 {
		v.fail(f, api.Refusal(http.StatusNotFound, "%q is not a namespace's name", f.Namespace))
		return nil, f
	}
	run, err := v.source.Run(v.Context(), f.Namespace, v.PathValue("name"))
	if err != nil {
		if !apierrors.IsNotFound(err) {
			f.Title = "Cannot read this run"
		}
		v.fail(f, err)
		return nil, f
	}
	f.Title, f.Notices = run.Spec.Source.Name, append(f.Notices, f.WorkerNotices(model.OpenOn(run))...)
	return run, f
}

func (v visit) run() {
	run, f := v.findRun()
	if run == nil {
		return
	} else if f.State.Has("csv") {
		v.download("timeline", func(to io.Writer) error { return timelineCSV(to, run) })
		return
	}
	var contexts map[int32]string
	if f.StrayContexts != nil {
		contexts = f.StrayContexts(v.Context(), run)
	}
	view := newRunView(f, run, contexts)
	if a := run.Status.Canonical(); a != nil && !a.Local {
		view.LastLines = v.tailsOf(run, a)
		view.LastLines.Tails = api.TailsOfEnd(a, view.LastLines.Tails)
		slices.Reverse(view.LastLines.Tails) // The pod that stopped first is then on top.
	}
	whole := api.Filter{Namespace: run.Namespace, Name: run.Name, Window: model.Span{From: model.Extent(run).From, To: model.Later(f.Now, run.Spec.Source.CreatedAt.Time).Add(time.Second)}}
	// The error is ignored, since a reader who may see only this run gets no usage figures.
	view.Figures, _ = v.source.Usage(v.Context(), whole, usage.Grouping{usage.ByNamespace}, time.UTC)
	render(v.w, http.StatusOK, v.views.run, view)
}

func timelineCSV(to io.Writer, run *v1alpha1.MLRun) error {
	out := present.NewCSV(to, []string{"at", "attempt", "cluster", "event"}, usage.Lacking())
	for _, moment := range present.Timeline(run) {
		out.Row([]string{timestamp(moment.At), strings.TrimPrefix(fmt.Sprint(moment.Attempt), "0"), moment.Cluster, moment.What})
	}
	return out.Close()
}

func newRunView(f frame, run *v1alpha1.MLRun, contexts map[int32]string) runView {
	status := &run.Status
	view := runView{
		Stale: !status.Settled() && f.stale(model.OpenOn(run)),
		frame: f, Run: run, Cluster: present.Where(run), Accelerators: present.AcceleratorText(run, status.Canonical()),
		Problems: present.Problems(run, contexts), Chart: newChart(run, f.Now, f.SeenUntil(run)), Moments: present.Timeline(run),
		Efficiency: present.Efficiency(run, f.Now, f.SeenUntil(run)),
		Links:      slices.DeleteFunc([]link{{"Cloud console", status.Links.JobSet}, {"ML Diagnostics", status.Links.Diagnostics}}, func(l link) bool { return l.URL == "" }),
	}
	if a := status.Canonical(); a != nil && status.Phase == v1alpha1.PhaseFailed {
		view.Cause = a.LastInterruption()
	}
	for i := range slices.Backward(status.Attempts) {
		a := &status.Attempts[i]
		for j := range slices.Backward(a.Interruptions) {
			if next := &a.Interruptions[j]; len(view.Stops) < maxTableRows {
				view.Stops = append(view.Stops, stop{next.At.Time, a.Number, present.InterruptionText(next), next.Hint})
			}
		}
		view.Attempts = append(view.Attempts, attemptCard{
			Attempt: a, Outcome: cmp.Or(string(a.EndReason), string(a.State), "Open"), Details: present.Details(run, a),
			Ending: present.EndText(run, a), StoppedBy: present.StoppedBy(a),
			Canonical:   a.Number == status.CanonicalAttempt && len(status.Attempts) > 1,
			LogsCommand: fmt.Sprintf("runhub logs %s -n %s --attempt %d", run.Name, run.Namespace, a.Number),
			Logs:        link{"Cloud Logging", present.LogsLink(run, a)},
		})
	}
	return view
}
