package ledger

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

type change[T any] struct {
	object T
	heard  model.Heard
}

func TestSightingAfter(t *testing.T) {
	type changes = []change[*model.Job]
	running, finished := &model.Job{}, &model.Job{Progress: model.Progress{Result: v1alpha1.Result{Phase: v1alpha1.PhaseSucceeded}}}
	// The n-th change is seen at second 10n, from 1.
	for name, tc := range map[string]struct {
		changes       changes
		wantPresence  Presence
		wantEndSeenAt time.Time
		wantUnseen    bool
	}{
		"running":                     {changes{{object: running}}, Present, time.Time{}, false},
		"deleted":                     {changes{{running, model.Heard{Gone: true}}}, Deleted, at(10), false},
		"its deletion is replayed":    {changes{{running, model.Heard{Gone: true, Lag: time.Minute}}}, Deleted, at(10), true},
		"absent from a later list":    {changes{{object: running}, {running, model.Heard{Gone: true, Listed: true}}}, Missing, at(20), true},
		"finished, and deleted later": {changes{{object: finished}, {finished, model.Heard{Gone: true}}}, Deleted, at(10), false},
	} {
		t.Run(name, func(t *testing.T) {
			var got Sighting
			for i, change := range tc.changes {
				change.heard.At = at(10 * (i + 1))
				got = got.After(change.object, change.heard)
			}
			if got.Presence != tc.wantPresence || !got.EndSeenAt.Equal(tc.wantEndSeenAt) || got.DeletionUnseen != tc.wantUnseen {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestWorkloadLifeAfter(t *testing.T) {
	type changes = []change[*model.Workload]
	running, finished := &model.Workload{}, &model.Workload{Finish: &model.Condition{}}
	for name, tc := range map[string]struct {
		changes changes
		want    model.WorkloadLife
	}{
		"running":    {changes{{object: running}}, model.WorkloadLife{Workload: running}},
		"deleted":    {changes{{object: running}, {running, model.Heard{Gone: true}}}, model.WorkloadLife{Workload: running, Gone: true, EndSeenAt: at(2)}},
		"found gone": {changes{{running, model.Heard{Gone: true, Listed: true}}}, model.WorkloadLife{Workload: running, Gone: true, Stale: true, EndSeenAt: at(1)}},
		"finished, and deleted later": {
			changes{{object: running}, {object: finished}, {finished, model.Heard{Gone: true}}},
			model.WorkloadLife{Workload: finished, Gone: true, EndSeenAt: at(2)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got model.WorkloadLife
			for i, change := range tc.changes {
				change.heard.At = at(i + 1)
				got = got.After(change.object, change.heard)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAReportAsACopy(t *testing.T) {
	for name, tc := range map[string]struct {
		life model.Life
		want Presence
	}{
		"it is not known to be gone": {model.Life{}, Unwatched},
		"the spoke saw its deletion": {model.Life{DeletedAt: at(5)}, Deleted},
		"the spoke missed that":      {model.Life{DeletedAt: at(5), DeletionUnseen: true}, Missing},
	} {
		t.Run(name, func(t *testing.T) {
			report := &observe.Report{Copy: job("llm", "1"), Life: tc.life}
			want := Sighting{Job: report.Copy, Life: tc.life, Cluster: "a", Presence: tc.want, EndSeenAt: tc.life.DeletedAt}
			if diff := cmp.Diff(want, ReportSighting{Report: report, Cluster: "a"}.AsCopy()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
