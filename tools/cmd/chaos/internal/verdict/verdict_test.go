package verdict

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/cmd/chaos/internal/plan"
	"runhub.dev/runhub/tools/emulator"
)

func at(second int) time.Time { return time.Date(2026, 3, 1, 0, 0, second, 0, time.UTC) }

func hub() plan.Target { return plan.Target{Part: plan.Hub, Cluster: plan.Manager} }

func spoke() plan.Target { return plan.Target{Part: plan.Spoke, Cluster: "worker-a"} }

// faultless is one JobSet that ran from second 100 to 110, was deleted, and is recorded as it should be.
func faultless() Evidence {
	life := Span{at(100), at(110)}
	c := Copy{
		Namespace: "default", Name: "job", UID: "copy", CreatedAt: life.From, Active: life, Result: v1alpha1.PhaseSucceeded, Gone: true,
		Cluster: "worker-a", Identity: v1alpha1.ClusterIdentity{Project: "p", Location: "us-east4-b", Name: "gke"},
	}
	return Evidence{
		Sources:  []Source{{Name: "job", UID: "source", Life: life, Result: c.Result, FinishedAt: at(108)}},
		Copies:   []Copy{c},
		Timeline: Timeline{Lives: map[plan.Target][]Span{hub(): {{From: at(0)}}, spoke(): {{From: at(0)}}}, Outages: map[plan.Target][]Span{}},
		Runs: []v1alpha1.MLRun{{
			Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{Name: "job", UID: "source"}},
			Status: v1alpha1.MLRunStatus{Phase: c.Result, CanonicalAttempt: 1, Cluster: c.Cluster, RunID: c.runID(), Attempts: []v1alpha1.Attempt{{
				Number: 1, Cluster: c.Cluster, Identity: c.Identity, Evidence: v1alpha1.EvidenceWatch, UID: c.UID, RunID: c.runID(),
				CreatedAt: &metav1.Time{Time: life.From}, EndedAt: &metav1.Time{Time: life.To}, Result: v1alpha1.Result{Phase: c.Result},
				Export: v1alpha1.CloudRun{State: v1alpha1.CloudRunClosed, ID: c.runID()},
			}}},
		}},
		CloudRuns: []emulator.Run{{Project: "p", Region: "us-east4", ID: c.runID(), Phase: "COMPLETED", Workload: c.workload()}},
	}
}

func TestJudge(t *testing.T) {
	type change = func(*Evidence)
	attempt := func(e *Evidence) *v1alpha1.Attempt { return &e.Runs[0].Status.Attempts[0] }
	noRun := func(e *Evidence) { e.Runs, e.CloudRuns = nil, nil }
	noAttempt := func(e *Evidence) { e.Runs[0].Status.Attempts, e.CloudRuns = nil, nil }
	active := func(e *Evidence) { e.CloudRuns[0].Phase, e.Copies[0].RivalRunID = "ACTIVE", e.CloudRuns[0].ID }
	unknown := func(e *Evidence) {
		e.Runs[0].Status.Phase, e.Runs[0].Status.Reason = v1alpha1.PhaseCancelled, v1alpha1.ReasonOutcomeUnknown
	}
	down := func(daemon plan.Target, from, to int) change {
		return func(e *Evidence) { e.Timeline.Lives[daemon] = []Span{{at(0), at(from)}, {From: at(to)}} }
	}
	cut := func(cluster string, from, to int) change {
		return func(e *Evidence) {
			e.Timeline.Outages[plan.Target{Part: plan.HubLink, Cluster: cluster}] = []Span{{at(from), at(to)}}
		}
	}
	hubDown, spokeDown := down(hub(), 90, 120), down(spoke(), 90, 120)

	for name, tc := range map[string]struct {
		changes   []change
		violation string
		gaps      []Gap
	}{
		"faultless":                         {},
		"lost":                              {changes: []change{noRun}, violation: "has no MLRun"},
		"lost while no hub ran":             {changes: []change{noRun, hubDown}, gaps: []Gap{UnseenJobSet}},
		"lost by a hub that was cut off":    {changes: []change{noRun, cut(plan.Manager, 90, 120)}, gaps: []Gap{UnseenJobSet}},
		"lost although a hub came in time":  {changes: []change{noRun, down(hub(), 90, 102)}, violation: "has no MLRun"},
		"lost although it still exists":     {changes: []change{noRun, hubDown, func(e *Evidence) { e.Sources[0].Life.To = time.Time{} }}, violation: "has no MLRun"},
		"seen by a hub that never led":      {changes: []change{noRun, func(e *Evidence) { e.Timeline.Lives[hub()] = []Span{{at(95), at(112)}} }}, gaps: []Gap{UnseenJobSet}},
		"doubled":                           {changes: []change{func(e *Evidence) { e.Runs = append(e.Runs, e.Runs[0]) }}, violation: "has 2 MLRuns"},
		"the wrong result":                  {changes: []change{func(e *Evidence) { e.Sources[0].Result = v1alpha1.PhaseFailed }}, violation: "but its result is"},
		"a result unknown to a healthy hub": {changes: []change{unknown}, violation: "but its result is"},
		"a result that no hub saw":          {changes: []change{unknown, hubDown}, gaps: []Gap{UnseenOutcome}},
		"a copy missed by the hub":          {changes: []change{noAttempt, spokeDown}, violation: "is no attempt"},
		"a copy missed by the spoke":        {changes: []change{noAttempt, hubDown}, violation: "is no attempt"},
		"a copy that neither could see":     {changes: []change{noAttempt, spokeDown, cut("worker-a", 90, 120)}, gaps: []Gap{UnseenCopy}},
		"a report that was ignored": {changes: []change{noAttempt, hubDown, spokeDown, func(e *Evidence) {
			e.Reports = []spokeapi.JobSetReport{{Spec: spokeapi.JobSetReportSpec{UID: "copy"}, Status: spokeapi.JobSetReportStatus{StartedAt: &metav1.Time{}}}}
		}}, violation: "is no attempt"},
		"a copy both seen and inferred": {changes: []change{func(e *Evidence) {
			e.Runs[0].Status.Attempts = append(e.Runs[0].Status.Attempts, v1alpha1.Attempt{Evidence: v1alpha1.EvidenceInferred, EndedAt: &metav1.Time{}})
		}}, violation: "1 inferred attempts, for 0"},
		"an open attempt":      {changes: []change{func(e *Evidence) { attempt(e).EndedAt = nil }}, violation: "still open"},
		"the wrong time":       {changes: []change{func(e *Evidence) { attempt(e).CreatedAt.Time = at(99) }}, violation: "created at"},
		"the wrong run ID":     {changes: []change{func(e *Evidence) { attempt(e).RunID = "other" }}, violation: `run ID "other"`},
		"the wrong region":     {changes: []change{func(e *Evidence) { e.CloudRuns[0].Region = "us-central1" }}, violation: "is filed as"},
		"no cloud run":         {changes: []change{func(e *Evidence) { e.CloudRuns = nil }}, violation: "has no cloud run"},
		"a second cloud run":   {changes: []change{func(e *Evidence) { e.CloudRuns = append(e.CloudRuns, e.CloudRuns[0]) }}, violation: "second cloud run"},
		"left ACTIVE":          {changes: []change{active}, violation: "still ACTIVE"},
		"ACTIVE and untracked": {changes: []change{active, hubDown, func(e *Evidence) { e.Runs = nil }}, gaps: []Gap{UnseenJobSet, UntrackedRun}},
	} {
		t.Run(name, func(t *testing.T) {
			e := faultless()
			for _, change := range tc.changes {
				change(&e)
			}
			got := Judge(e)
			if all := strings.Join(got.Violations, "\n"); !strings.Contains(all, tc.violation) || tc.violation == "" && all != "" {
				t.Errorf("got the violations %q, want %q", all, tc.violation)
			}
			if !slices.Equal(slices.Sorted(maps.Keys(got.Gaps)), slices.Sorted(slices.Values(tc.gaps))) {
				t.Errorf("got the gaps %v, want %v", got.Gaps, tc.gaps)
			}
		})
	}
}
