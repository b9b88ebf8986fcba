package integration

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
	"runhub.dev/runhub/tools/synthetic"
)

// rollups holds each report against the sum of the runs themselves, before and after every kind of change.
func rollups(t *testing.T, empty backend) {
	location, now := empty(t), synthetic.End().AddDate(0, 2, 0)
	db, entries := open(t, location, "manager"), []history.Entry{}
	for ago := 0; ago < 100; ago += 4 { // Day 4 is the last of September.
		for i, run := range synthetic.Day(1, ago) {
			if i%40 == 0 {
				entries = append(entries, history.Entry{Run: run, NamespaceUID: "first"})
			}
		}
	}
	file(t, db, entries...)
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	live := func(run *v1alpha1.MLRun) *usage.Sheet {
		return usage.SheetOf(run, now, func(string) time.Time { return now })
	}
	quarter := func(zone *time.Location) model.Span {
		return model.Span{From: time.Date(2025, 7, 1, 0, 0, 0, 0, zone), To: time.Date(2025, 10, 1, 0, 0, 0, 0, zone)}
	}
	compare := func(when string, rolledUp bool) {
		t.Helper()
		for _, tc := range []struct {
			by, selector string
			zone         *time.Location
			scope        history.Query
			// singly is true if no rollup can serve it.
			singly bool
		}{
			{by: "label:team,accelerator", zone: time.UTC},
			{by: "month,queue", zone: berlin, selector: "team!=lab-01"},
			{by: "user,cause,cluster,flavor,accelerator,outcome", zone: time.UTC},
			{by: "kind", zone: time.UTC, scope: history.Query{Namespace: "lab-00", NamespaceUID: "first"}},
			{by: "label:sweep", zone: time.UTC, singly: true},
			{by: "hour", zone: berlin, singly: true},
		} {
			by, err := usage.ParseGrouping(tc.by)
			selector, selectorErr := labels.Parse(tc.selector)
			must(t, errors.Join(err, selectorErr))
			stored := usage.Tally{Window: quarter(tc.zone), By: by, Zone: tc.zone, Labels: selector, Now: now, Prices: usage.Prices{CPU: 0.5}}
			fresh, merged := stored, false
			tc.scope.Window = stored.Window
			for bundle, err := range db.Bundles(t.Context(), tc.scope, &stored, live) {
				must(t, err)
				stored.AddBundle(bundle)
				merged = merged || bundle.Runs > 1
			}
			for _, e := range entries {
				if tc.scope.Namespace == "" || e.Run.Namespace == tc.scope.Namespace && e.NamespaceUID == tc.scope.NamespaceUID {
					fresh.Add(live(e.Run))
				}
			}
			byKey := cmpopts.SortSlices(func(a, b usage.Row) bool { return a.Key < b.Key })
			if diff := cmp.Diff(fresh.Report(), stored.Report(), cmpopts.EquateApprox(1e-9, 1e-9), byKey); diff != "" {
				t.Fatalf("%s, by %s (-want +got):\n%s", when, tc.by, diff)
			} else if rolledUp && merged == tc.singly {
				t.Errorf("%s, the report by %s has read a rollup: %t", when, tc.by, merged)
			}
		}
	}
	rollUp := func() { must(t, db.RollUp(t.Context(), model.Span{To: now}, usage.Grouping{"label:team"})) }
	compare("at first", false)
	rollUp()
	compare("with rollups", true)

	// A late report moves a run's end into another month, and another run gets a new label half way.
	late, relabelled := entries[len(entries)/2].Run, entries[len(entries)/3].Run
	end := model.Stamp(late.Status.EndedAt.AddDate(0, 1, 0))
	late.ResourceVersion, late.Status.EndedAt, late.Status.Canonical().EndedAt = "2", end, end
	relabelled.ResourceVersion = "2"
	relabelled.Status.LabelChanges = []v1alpha1.LabelChange{{At: *relabelled.Status.Canonical().ReadyAt, Previous: map[string]string{"team": relabelled.Status.Labels["team"]}}}
	relabelled.Status.Labels["team"] = "after"
	file(t, db, entries[len(entries)/2], entries[len(entries)/3])
	compare("after late changes", false)
	rollUp()
	compare("with their rollups", true)

	monthlyReport(t, raw(t, location), entries, live)

	cutoff := time.Date(2025, 7, 20, 0, 0, 0, 0, time.UTC)
	_, err = db.Expire(t.Context(), cutoff)
	must(t, err)
	entries = slices.DeleteFunc(entries, func(e history.Entry) bool { return model.Extent(e.Run).To.Before(cutoff) })
	compare("after the retention", false)
	rollUp()
	must(t, db.Rebind(t.Context(), "lab-00", "first", "second"))
	for i := range entries {
		entries[i].NamespaceUID = "second"
	}
	compare("in another namespace of that name", false)
}

// monthlyReport runs the example for August, on the documented view, and expects the hours of `runhub usage`.
func monthlyReport(t *testing.T, db *sql.DB, entries []history.Entry, live history.LiveSheet) {
	t.Helper()
	august := model.Span{From: time.Date(2025, 8, 1, 0, 0, 0, 0, time.UTC), To: time.Date(2025, 9, 1, 0, 0, 0, 0, time.UTC)}
	example, err := os.ReadFile("../../../../examples/sql/monthly.sql")
	must(t, err)
	rows, err := db.Query(strings.Replace(string(example), "1772323200, 1775001600", fmt.Sprint(august.From.Unix(), ", ", august.To.Unix()), 1))
	must(t, err)
	defer rows.Close()
	got, expected := map[string]float64{}, map[string]float64{}
	for rows.Next() {
		var (
			team, model string
			hours       float64
		)
		must(t, rows.Scan(&team, &model, &hours))
		got[team+","+model] = hours
	}
	tally := usage.Tally{Window: august, By: usage.Grouping{"label:team", usage.ByAccelerator}, Zone: time.UTC, Now: model.Never()}
	for _, e := range entries {
		tally.Add(live(e.Run))
	}
	for _, row := range tally.Report().Rows {
		if row.AcceleratorHours > 0 {
			expected[row.Key] = row.AcceleratorHours
		}
	}
	if diff := cmp.Diff(expected, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" || len(got) == 0 || rows.Err() != nil {
		t.Errorf("the example's report has %d rows, %v (-want +got):\n%s", len(got), rows.Err(), diff)
	}

	var listed int
	must(t, db.QueryRow(`SELECT count(*) FROM (SELECT manager, namespace, name, kind, job, submitter, phase, cause, cluster, submitted_at, started_at, ended_at
		FROM runhub_runs_v1) AS runs WHERE manager = 'manager' AND ended_at > submitted_at`).Scan(&listed))
	want(t, "the runs in their view", listed, len(entries))
}

// liveHolding expects the view to bill a run that goes on only for the time that has passed.
func liveHolding(t *testing.T, empty backend) {
	location, run := empty(t), synthetic.Day(1, 0)[0]
	run.Status.Attempts = run.Status.Attempts[:1]
	attempt := &run.Status.Attempts[0]
	run.Status.Phase, run.Status.EndedAt, run.Status.CanonicalAttempt, attempt.EndedAt = v1alpha1.PhaseRunning, nil, 1, nil
	db, start := open(t, location, "manager"), attempt.StartedAt.Time
	for _, watched := range []time.Duration{-time.Minute, time.Hour} {
		covered := model.Spans{{From: start.Add(-time.Hour), To: start.Add(watched)}}
		must(t, db.File(t.Context(), []history.Entry{{Run: run}}, covered, start))
		var seconds float64
		must(t, raw(t, location).QueryRow("SELECT sum(ended_at - began_at) FROM runhub_holdings_v1").Scan(&seconds))
		want(t, "the seconds held", seconds, max(0, watched.Seconds()))
	}
}
