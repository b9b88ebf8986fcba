package page

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/present"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

// maxDownload is the most runs in a CSV download. It keeps the download within the hub's rate limit for one reader.
const maxDownload = 20_000

type listView struct {
	frame
	Search search.Search
	Counts search.Counts
	Rows   []row
	// First and Last number the rows, from 1, among the Matches. AnyPhase is how many match in all phases.
	First, Last, Matches, AnyPhase int
	Next                           string
	Phases                         []phaseCount
	Clusters                       []string
}

type row struct {
	search.Summary
	Stale bool
}

type phaseCount struct {
	Phase  v1alpha1.Phase
	Count  int
	Chosen bool
}

// heading is the header of a column, with a link that sorts the list by that column.
type heading struct{ Title, Link, Sorted, Class string }

// Headings returns the column headers. Each link sorts in the column's usual direction, or reverses the current sort by it.
func (v listView) Headings() (all []heading) {
	for _, c := range []struct {
		title string
		first search.Order
	}{
		{"Run", search.Order{Column: search.ByJob}}, {"Kind", search.Order{Column: search.ByKind}}, {"User", search.Order{Column: search.ByUser}},
		{"Phase", search.Order{Column: search.ByPhase}}, {"Cause", search.Order{Column: search.ByCause, Descending: true}}, {"Cluster", search.Order{Column: search.ByCluster}},
		{"Accelerators", search.Order{Column: search.ByAccelerators, Descending: true}}, {"Duration", search.Order{Column: search.ByDuration, Descending: true}}, {"Age", search.Newest()},
	} {
		h, next := heading{Title: c.title, Class: string(c.first.Column)}, c.first
		if current := v.Search.Order; current.Column == next.Column {
			h.Sorted, next.Descending = map[bool]string{true: "descending", false: "ascending"}[current.Descending], !current.Descending
		}
		h.Link = v.With("sort", next.String())
		all = append(all, h)
	}
	return all
}

// Filtered reports whether the URL leaves out any run of the usual window.
func (v listView) Filtered() bool {
	return len(v.Hidden("sort")) > 0 || v.State.Has("from") || v.State.Has("to")
}

func (v visit) list() {
	view := listView{frame: v.newFrame("Runs", "runs")}
	wanted, _, err := view.selection()
	if err == nil && view.State.Has("csv") {
		if err = v.downloadRuns(wanted, view.Now); err == nil {
			return
		}
	}
	listing := &search.Listing{}
	if view.Search = wanted; err == nil {
		if found, failure := v.source.Search(v.Context(), wanted); failure == nil {
			listing = found
		} else {
			err = failure
		}
	}
	view.take(listing)
	status := view.explain(err)
	render(v.w, status, v.views.list, view)
}

func (v *listView) take(listing *search.Listing) {
	v.Counts, v.Next = listing.Counts, listing.Next
	v.Namespaces = slices.AppendSeq(slices.Clone(v.Namespaces), maps.Keys(v.Counts.Namespaces))
	v.noteGaps(listing.Completeness)
	v.Notices = append(v.Notices, v.WorkerNotices(slices.Collect(maps.Keys(v.Counts.OpenOn)))...)
	for _, run := range listing.Items {
		v.Rows = append(v.Rows, row{run, (!run.Phase.Final() || run.OpenOn != nil) && v.stale(run.OpenOn)})
	}
	v.First, v.Last = v.Search.After.Rows+1, v.Search.After.Rows+len(v.Rows)
	for _, phase := range api.Phases() {
		count, chosen := v.Counts.Phases[phase], slices.Contains(v.Search.Phases, phase)
		v.Phases = append(v.Phases, phaseCount{phase, count, chosen})
		if v.AnyPhase += count; chosen || v.Search.Phases == nil {
			v.Matches += count
		}
	}
	v.Matches = max(v.Matches, v.Last)
	// What the URL asks for stays among the choices, even if no run has it.
	clusters := sets.KeySet(v.Counts.Clusters).Insert(v.Search.Cluster)
	for _, worker := range v.Workers {
		clusters.Insert(worker.Name)
	}
	v.Clusters = sets.List(clusters.Delete(""))
}

// downloadRuns reads all before it writes, so that a failure cannot pass for a short list.
func (v visit) downloadRuns(wanted search.Search, now time.Time) error {
	var runs []search.Summary
	for wanted.After, wanted.Limit = (search.Cursor{}), api.MaxPageSize; len(runs) < maxDownload; {
		listing, err := v.source.Search(v.Context(), wanted)
		if err != nil {
			return err
		}
		if runs = append(runs, listing.Items...); listing.Next == "" {
			v.download("runs", func(to io.Writer) error { return runsCSV(to, runs, listing.Completeness, now) })
			return nil
		}
		wanted.After = search.After(len(runs), runs[len(runs)-1])
	}
	return api.Refusal(http.StatusUnprocessableEntity, "more than %s runs match; shorten the window, or use `runhub runs -o csv`", count(maxDownload))
}

func runsCSV(to io.Writer, runs []search.Summary, c usage.Completeness, now time.Time) error {
	out := present.NewCSV(to, []string{
		"namespace", "name", "kind", "job", "user", "phase", "reason", "cause", "cluster", "attempts", "accelerators", "submitted_at", "started_at", "ended_at", "duration_seconds",
	}, c)
	for i := range runs {
		run, seconds := &runs[i], ""
		if !run.StartedAt.IsZero() {
			seconds = strconv.Itoa(int(run.Duration(now).Seconds()))
		}
		out.Row([]string{
			run.Namespace, run.Name, run.Kind, run.Job, cmp.Or(run.User, usage.Unknown), string(run.Phase), string(run.Reason), string(run.Cause), run.Cluster,
			strconv.Itoa(int(run.Attempts)), run.Accelerators, timestamp(run.SubmittedAt), timestamp(run.StartedAt), timestamp(run.EndedAt), seconds,
		})
	}
	return out.Close()
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
