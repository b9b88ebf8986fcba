package integration

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

// BenchmarkAMillionRuns times the page's queries on SQLite. The runs are 100 copies of 10,000, over three years.
func BenchmarkAMillionRuns(b *testing.B) {
	const hours = 3 * 365 * 24
	location, now := history.Location{StateDir: b.TempDir()}, at(hours+10)
	db := open(b, location, "manager")
	entries := variedRuns(10_000, hours)
	for i := range entries {
		if status := &entries[i].Run.Status; status.EndedAt == nil && i%100 != 0 {
			end := model.Stamp(status.Attempts[0].CreatedAt.Add(time.Hour))
			status.Phase, status.EndedAt, status.Attempts[0].EndedAt = v1alpha1.PhaseSucceeded, end, end
		}
	}
	file(b, db, entries...)
	const copies = ", (WITH RECURSIVE c(n) AS (VALUES (1) UNION ALL SELECT n+1 FROM c WHERE n < 99) SELECT n FROM c)"
	_, err := raw(b, location).Exec(`PRAGMA cache_size = -500000;
		INSERT INTO records SELECT manager, namespace, name || '-' || n, unlisted, run FROM records` + copies + `;
		INSERT INTO runs SELECT manager, namespace, name || '-' || n, namespace_uid, job, job_uid, kind, from_report, submitter, phase, cause, cluster,
			accelerators, created_at, began_at, ended_at, started_at, finished_at, words, tokens, sheet FROM runs` + copies + ` ORDER BY created_at`)
	must(b, err)
	live := func(run *v1alpha1.MLRun) *usage.Sheet {
		return usage.SheetOf(run, now, func(string) time.Time { return now })
	}

	for _, days := range []int{30, 1100} {
		window := model.Span{From: now.AddDate(0, 0, -days), To: now}
		for _, query := range []string{"", "namespace=team", "q=vit+77", "sort=-duration", "group=label:team%3Deyes", "q=is:live"} {
			b.Run(fmt.Sprint(days, "d/runs?", query), func(b *testing.B) {
				values, _ := url.ParseQuery(query)
				wanted, err := search.Parse(values)
				must(b, err)
				for wanted.Window = window; b.Loop(); {
					_, err := db.Search(b.Context(), history.Query{Namespace: wanted.Namespace, Window: window}, wanted, now, live)
					must(b, err)
				}
			})
		}
		b.Run(fmt.Sprint(days, "d/usage"), func(b *testing.B) {
			for b.Loop() {
				tally := usage.Tally{Window: window, By: usage.Grouping{usage.ByMonth, "label:team"}, Zone: time.UTC, Now: now}
				for sheet, err := range db.Sheets(b.Context(), history.Query{Window: window}, live) {
					must(b, err)
					tally.Add(sheet)
				}
				b.ReportMetric(float64(tally.Report().Total.Runs), "runs")
			}
		})
	}
}
