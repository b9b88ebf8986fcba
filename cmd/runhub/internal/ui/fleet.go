package ui

import (
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"runhub.dev/runhub/cmd/runhub/internal/present"
	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

type fleetView struct {
	frame
	// Health is nil before the first look.
	Health              *query.Health
	Workers             []workerRow
	Connected, LiveRuns int
	// Troubled counts the runs that have a problem.
	Troubled int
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

func (s *Server) serveFleet(w http.ResponseWriter, _ *http.Request) {
	view, live := fleetView{frame: s.newFrame("Fleet", "fleet")}, map[string]int{}
	s.index.read(func(runs []*summary) {
		for _, run := range runs {
			if run.Problem != "" {
				view.Troubled++
			}
			if !run.Phase.Final() {
				view.LiveRuns++
				for _, worker := range run.openOn {
					live[worker]++
				}
			}
		}
	})
	if view.Health = view.health; view.Health != nil {
		var names []string
		for i := range view.Health.Workers {
			row := newWorkerRow(&view.Health.Workers[i])
			if row.LiveRuns = live[row.Name]; row.Connected {
				view.Connected++
			}
			view.Workers, names = append(view.Workers, row), append(names, row.Name)
		}
		view.warnAboutWorkers(names)
	}
	render(w, http.StatusOK, s.views.fleet, view)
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
