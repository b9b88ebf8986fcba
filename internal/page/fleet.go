package page

import (
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/present"
	"runhub.dev/runhub/internal/search"
)

type fleetView struct {
	frame
	Rows                []workerRow
	Connected, LiveRuns int
	// Troubled counts the runs that have a problem. Cut is true if the search stopped counting, so the counts are lower bounds.
	Troubled int
	Cut      bool
}

type workerRow struct {
	Name, Identity, Route, Spoke string
	Connected, Removed           bool
	Connection                   string
	Since                        time.Time
	// Fault and IdentityFault give the cause and the fix.
	Fault, IdentityFault string
	LiveRuns             int
}

func (v visit) fleet() {
	view := fleetView{frame: v.newFrame("Fleet", "fleet")}
	usual, _, err := view.selection()
	counted := func(word string) (counts search.Counts, all int) {
		var listing *search.Listing
		if usual.Text = word; err == nil {
			listing, err = v.source.Search(v.Context(), usual)
		}
		counts = ptr.Deref(listing, search.Listing{}).Counts
		for _, count := range counts.Phases {
			all += count
		}
		view.Cut = view.Cut || counts.Cut
		return counts, all
	}
	var live search.Counts
	live, view.LiveRuns = counted(search.IsLive)
	_, view.Troubled = counted(search.HasProblem)
	var names []string
	for i := range view.Workers {
		row := newWorkerRow(&view.Workers[i])
		if row.LiveRuns = live.OpenOn[row.Name]; row.Connected {
			view.Connected++
		}
		view.Rows, names = append(view.Rows, row), append(names, row.Name)
	}
	view.Notices = append(view.Notices, view.WorkerNotices(names)...)
	view.explain(err) // The workers are worth showing without their runs.
	render(v.w, http.StatusOK, v.views.fleet, view)
}

func newWorkerRow(worker *v1alpha1.WorkerCluster) workerRow {
	status := &worker.Status
	row := workerRow{
		Name: worker.Name, Identity: present.IdentityText(status.Identity), Route: status.Route, Spoke: present.SpokeText(status),
		Connected: meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionConnected), Removed: status.Removed, Connection: "Connecting",
	}
	if connected := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionConnected); connected != nil {
		if row.Connection, row.Since = connected.Reason, connected.LastTransitionTime.Time; !row.Connected {
			row.Fault = connected.Message
		}
	}
	if identified := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionIdentified); identified != nil && row.Identity == "" {
		row.IdentityFault = identified.Message
	}
	return row
}
