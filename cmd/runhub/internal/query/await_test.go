package query

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// The cues on which a scenario goes on. All but the first are parts of notes.
const (
	watching    = "the watch has told of the run"
	waiting     = "Waiting, although"
	cutOff      = "Still trying"
	runDeleted  = "the MLRun was deleted"
	terminating = "is being deleted"
)

// cues says what happens on the manager at each cue, once.
type cues map[string]func(*manager)

// play finds and awaits the run, as `runhub wait` does. The cue "found" comes between the two.
func play(ctx context.Context, m *manager, c *Client, script cues) (Awaited, error) {
	fire := func(text string) {
		for cue, change := range script {
			if strings.Contains(text, cue) {
				delete(script, cue)
				m.locked(func() { change(m) })
			}
		}
	}
	fire("before")
	run, _ := c.Find(ctx, "team", "train") // Await meets any error again.
	fire("found")
	versions := 0
	return c.Await(ctx, Wait{Namespace: "team", Name: "train", Run: run, Note: fire, Until: func(run *v1alpha1.MLRun) bool {
		if versions++; versions == 2 {
			fire(watching)
		}
		return run.Status.Phase.Final()
	}})
}

func TestAwait(t *testing.T) {
	const namespaceDeleted, sourceDeleted, recorded = "Cancelled NamespaceDeleted", "Cancelled JobSetDeleted", "Succeeded Recorded"
	succeeded := v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseSucceeded, Reason: "Recorded"}
	deleteNamespace := func(m *manager) { m.terminate("namespaces"); m.remove("mlruns") }
	deleteBoth := func(m *manager) { m.remove("mlruns", "jobsets") }
	deleteRun := func(m *manager) { m.remove("mlruns") }
	noHub := func(m *manager) { m.setHub("") }
	onlyRuns := func(m *manager) { m.forbid("jobsets", "trainjobs", "namespaces") }
	runsAs := func(kind string) func(*manager) {
		return func(m *manager) {
			if m.remove("jobsets"); kind == "Workload" {
				m.setPodGroup("source", "")
			} else {
				m.setSource(kind, "source")
			}
			m.setRun(kind, "run", v1alpha1.MLRunStatus{})
		}
	}
	lockOut := func(m *manager) { m.forbid("") }
	for name, tc := range map[string]struct {
		script cues
		// want is the phase and the reason, or a part of the error.
		want string
	}{
		"the MLRun goes before the JobSet":   {cues{watching: deleteNamespace}, namespaceDeleted},
		"the MLRun goes before it's watched": {cues{"found": deleteNamespace}, namespaceDeleted},
		"the namespace is gone":              {cues{"found": func(m *manager) { m.remove("mlruns", "jobsets", "namespaces") }}, namespaceDeleted},
		"finalizers hold everything":         {cues{watching: func(m *manager) { m.terminate("namespaces", "mlruns", "jobsets") }}, namespaceDeleted},
		"the watch is broken meanwhile": {cues{watching: (*manager).goAway, cutOff: func(m *manager) {
			deleteNamespace(m)
			m.compacted = len(m.history)
			m.comeBack()
		}}, namespaceDeleted},
		"the hub ends it in a terminating namespace": {cues{
			watching: func(m *manager) { m.terminate("namespaces") }, terminating: func(m *manager) { m.setRun("JobSet", "run", succeeded) },
		}, recorded},

		"the RoleBinding goes first, and the watch ends": {cues{watching: func(m *manager) { m.terminate("namespaces") }, terminating: func(m *manager) {
			m.outages++
			lockOut(m)
		}}, namespaceDeleted},
		"the ServiceAccount of one who reads only MLRuns goes": {cues{"before": onlyRuns, watching: deleteRun, runDeleted: func(m *manager) {
			m.refusals[""] = http.StatusUnauthorized
		}}, namespaceDeleted},
		"only the RoleBinding goes": {cues{watching: func(m *manager) { m.outages++; lockOut(m) }}, "you lost access"},

		"the hub makes it again": {cues{watching: deleteRun, runDeleted: func(m *manager) { m.setRun("JobSet", "again", succeeded) }}, recorded},
		"both go with no hub":    {cues{"before": noHub, watching: deleteBoth}, sourceDeleted},
		"both go under a hub":    {cues{watching: deleteBoth}, sourceDeleted},
		"the JobSet lingers":     {cues{"before": noHub, watching: func(m *manager) { m.terminate("mlruns", "jobsets") }}, sourceDeleted},
		"the JobSet is submitted again": {cues{"before": noHub, watching: func(m *manager) {
			deleteBoth(m)
			m.setSource("JobSet", "another", "Completed")
		}}, sourceDeleted},
		"both go, unseen by one who reads only MLRuns": {cues{"before": onlyRuns, watching: deleteBoth}, "Cancelled OutcomeUnknown"},
		"not even the Lease can be read":               {cues{"before": func(m *manager) { onlyRuns(m); m.forbid("leases") }, watching: deleteBoth}, "--hub-namespace"},

		"the JobSet succeeds and goes": {cues{watching: func(m *manager) {
			m.setSource("JobSet", "source", "Completed")
			m.remove("jobsets")
			deleteNamespace(m)
		}}, "Succeeded ItsCompleted"},
		"the JobSet fails and goes while the watches are broken": {cues{watching: (*manager).goAway, cutOff: func(m *manager) {
			m.setSource("JobSet", "source", "Failed")
			deleteBoth(m)
			m.comeBack()
		}}, "Failed ItsFailed"},
		"the JobSet is past retention": {cues{watching: func(m *manager) { m.setSource("JobSet", "source", "Completed"); deleteRun(m) }}, "Succeeded ItsCompleted"},
		"the copy had finished": {cues{watching: func(m *manager) {
			m.setRun("JobSet", "run", v1alpha1.MLRunStatus{Attempts: []v1alpha1.Attempt{{Result: v1alpha1.Result{Phase: v1alpha1.PhaseFailed, Reason: "OnWorker"}}}})
			deleteNamespace(m)
		}}, "Failed OnWorker"},
		"a TrainJob succeeds and goes": {cues{
			"before": func(m *manager) {
				m.setSource("TrainJob", "source")
				m.setRun("TrainJob", "run", v1alpha1.MLRunStatus{})
			},
			watching: func(m *manager) { m.setSource("TrainJob", "source", "Complete"); m.remove("trainjobs", "mlruns") },
		}, "Succeeded ItsComplete"},
		"a Job succeeds and goes": {cues{
			"before": runsAs("Job"), watching: func(m *manager) { m.setSource("Job", "source", "Complete"); m.remove("jobs", "mlruns") },
		}, "Succeeded ItsComplete"},
		"a Job goes with its MLRun": {cues{"before": runsAs("Job"), watching: func(m *manager) { m.remove("jobs", "mlruns") }}, "Cancelled JobDeleted"},
		"a pod group fails and goes": {cues{
			"before": runsAs("Workload"), watching: func(m *manager) { m.setPodGroup("source", "Failed"); m.remove("workloads", "mlruns") },
		}, "Failed Failed"},
		"a pod group goes before it has a run, and its predecessor has one": {cues{
			"before": func(m *manager) {
				runsAs("Workload")(m)
				m.setRun("Workload", "run", succeeded)
				m.setPodGroup("another", "")
			},
			waiting: func(m *manager) { m.remove("workloads") },
		}, "Cancelled WorkloadDeleted"},
		"the hub's unknown outcome stands": {cues{watching: func(m *manager) {
			m.setSource("JobSet", "source", "Completed")
			m.setRun("JobSet", "run", v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseCancelled, Reason: v1alpha1.ReasonOutcomeUnknown})
		}}, "Cancelled OutcomeUnknown"},

		"the namespace goes before the run appears": {cues{"before": deleteBoth, waiting: func(m *manager) { m.remove("namespaces") }}, namespaceDeleted},
		"the namespace is replaced before then":     {cues{"before": deleteBoth, waiting: func(m *manager) { m.setNamespace("second") }}, namespaceDeleted},
		"the namespace has yet to be made": {cues{
			"before": func(m *manager) { m.remove("mlruns", "jobsets", "namespaces") },
			waiting:  func(m *manager) { m.setNamespace("second"); m.setRun("JobSet", "run", succeeded) },
		}, recorded},
		"the JobSet goes before it has a run, and its predecessor has one": {cues{
			"before": func(m *manager) { noHub(m); m.setRun("JobSet", "run", succeeded); m.setSource("JobSet", "another") },
			waiting:  func(m *manager) { m.remove("jobsets") },
		}, sourceDeleted},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, c := startManager(t)
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // Ends a wait that would last for ever.
			defer cancel()
			awaited, err := play(ctx, m, c, tc.script)
			if err != nil && !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %s", err, tc.want)
			} else if err == nil {
				wantEqual(t, fmt.Sprint(awaited.Run.Status.Phase, " ", awaited.Run.Status.Reason), tc.want)
			}
		})
	}
}

func TestAwaitSaysWhyItsRunMayBeOutOfDate(t *testing.T) {
	for cue, tc := range map[string]struct {
		change func(*manager)
		want   string
	}{
		runDeleted: {func(m *manager) { m.remove("mlruns") }, "has been deleted"},
		cutOff:     {(*manager).goAway, "try again"},
	} {
		m, c := startManager(t)
		ctx, cancel := context.WithCancel(t.Context())
		awaited, err := play(ctx, m, c, cues{watching: tc.change, cue: func(*manager) { cancel() }})
		if cancel(); !errors.Is(err, context.Canceled) || !strings.Contains(fmt.Sprint(awaited.Doubt), tc.want) {
			t.Errorf("got %v and the doubt %v, want %q", err, awaited.Doubt, tc.want)
		}
	}
}
