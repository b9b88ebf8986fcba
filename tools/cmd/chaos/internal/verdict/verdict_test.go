package verdict

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
)

func at(second int) time.Time { return time.Date(2026, 3, 1, 0, 0, second, 0, time.UTC) }

// faultless is one JobSet that ran from second 100 to 110, was deleted, and is recorded as it should be.
func faultless() Evidence {
	c := Copy{
		Namespace: "default", Name: "job", UID: "copy", CreatedAt: at(100), StartedAt: at(101), Result: v1alpha1.PhaseSucceeded, Gone: true,
		Cluster: "worker-a", Identity: v1alpha1.ClusterIdentity{Project: "p", Location: "us-east4-b", Name: "gke"},
	}
	return Evidence{
		Sources: []Source{{Name: "job", UID: "source", SeenAt: at(100), DeletedAt: at(110), Result: c.Result}},
		Copies:  []Copy{c},
		Runs: []v1alpha1.MLRun{{
			Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{Name: "job", UID: "source"}},
			Status: v1alpha1.MLRunStatus{Phase: c.Result, CanonicalAttempt: 1, Cluster: c.Cluster, RunID: c.runID(), Attempts: []v1alpha1.Attempt{{
				Number: 1, Cluster: c.Cluster, Identity: c.Identity, Evidence: v1alpha1.EvidenceWatch, UID: c.UID, RunID: c.runID(),
				CreatedAt: &metav1.Time{Time: at(100)}, EndedAt: &metav1.Time{Time: at(110)}, Result: v1alpha1.Result{Phase: c.Result},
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
	leftActive := func(e *Evidence) { e.CloudRuns[0].Phase, e.Copies[0].RivalRunID = "ACTIVE", e.CloudRuns[0].ID }
	unwatched := func(e *Evidence) { e.Sources[0].DeletedUnwatched = true }
	unknown := func(e *Evidence) {
		e.Runs[0].Status.Phase, e.Runs[0].Status.Reason = v1alpha1.PhaseCancelled, v1alpha1.ReasonOutcomeUnknown
	}
	inferred := func(e *Evidence) {
		e.Runs[0].Status.Attempts = append(e.Runs[0].Status.Attempts, v1alpha1.Attempt{Evidence: v1alpha1.EvidenceInferred, EndedAt: &metav1.Time{}})
	}

	for name, tc := range map[string]struct {
		changes   []change
		violation string
		// losses are the counts that must be zero, and are 1.
		losses []string
	}{
		"faultless":              {},
		"lost":                   {changes: []change{noRun}, violation: "has no MLRun", losses: []string{lost, missed}},
		"doubled":                {changes: []change{func(e *Evidence) { e.Runs = append(e.Runs, e.Runs[0]) }}, violation: "has 2 MLRuns", losses: []string{doubled}},
		"the wrong result":       {changes: []change{func(e *Evidence) { e.Sources[0].Result = v1alpha1.PhaseFailed }}, violation: "but its result is"},
		"an unknown result":      {changes: []change{unknown}, violation: "but its result is"},
		"deleted with no result": {changes: []change{unknown, func(e *Evidence) { e.Sources[0].Result = "" }}},
		"only its copy deleted": {changes: []change{unknown, func(e *Evidence) {
			e.Sources[0] = Source{Name: e.Sources[0].Name, UID: e.Sources[0].UID, Orphaned: true}
		}}},
		"made from a report":        {changes: []change{func(e *Evidence) { e.Runs[0].Spec.Source.UID = "" }}},
		"lost with the hub down":    {changes: []change{noRun, unwatched}, violation: "has no MLRun", losses: []string{lost, missed}},
		"never started, unseen":     {changes: []change{noRun, unwatched, func(e *Evidence) { e.Copies = nil }}},
		"unknown with the hub down": {changes: []change{unknown, unwatched}},
		"not in the history":        {changes: []change{func(e *Evidence) { e.Filed = []v1alpha1.MLRun{{}} }}, violation: "history differs"},
		"a missed copy":             {changes: []change{noAttempt}, violation: "is no attempt", losses: []string{missed}},
		"an inferred copy":          {changes: []change{noAttempt, inferred}, violation: "only inferred", losses: []string{missed}},
		"seen and inferred":         {changes: []change{inferred}, violation: "only inferred"},
		"an open attempt":           {changes: []change{func(e *Evidence) { attempt(e).EndedAt = nil }}, violation: "still open"},
		"the wrong time":            {changes: []change{func(e *Evidence) { attempt(e).CreatedAt.Time = at(99) }}, violation: "created at"},
		"the wrong run ID":          {changes: []change{func(e *Evidence) { attempt(e).RunID = "other" }}, violation: `run ID "other"`},
		"the wrong region":          {changes: []change{func(e *Evidence) { e.CloudRuns[0].Region = "us-central1" }}, violation: "is filed as"},
		"no cloud run":              {changes: []change{func(e *Evidence) { e.CloudRuns = nil }}, violation: "has no cloud run"},
		"a second cloud run":        {changes: []change{func(e *Evidence) { e.CloudRuns = append(e.CloudRuns, e.CloudRuns[0]) }}, violation: "second cloud run"},
		"left ACTIVE":               {changes: []change{leftActive}, violation: "still ACTIVE", losses: []string{active}},
		"ACTIVE and untracked":      {changes: []change{leftActive, func(e *Evidence) { e.Runs = nil }}, violation: "still ACTIVE", losses: []string{lost, missed, active}},
	} {
		t.Run(name, func(t *testing.T) {
			e := faultless()
			for _, change := range tc.changes {
				change(&e)
			}
			if e.Filed == nil {
				e.Filed = e.Runs
			}
			got := Judge(e)
			if all := strings.Join(got.Violations, "\n"); !strings.Contains(all, tc.violation) || tc.violation == "" && all != "" {
				t.Errorf("got the violations %q, want %q", all, tc.violation)
			}
			for _, loss := range []string{lost, doubled, missed, active} {
				if n, printed := got.Counts[loss]; !printed || (n == 1) != slices.Contains(tc.losses, loss) {
					t.Errorf("got %d for %q (printed: %t), want 1 only for %q", n, loss, printed, tc.losses)
				}
			}
		})
	}
}
