package export

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	clocktesting "k8s.io/utils/clock/testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/tools/emulator"
)

// scripted is a world in which launch scripts give the SDK its timestamp. It knows each cloud run by
// a word, and those that nobody named are the hub's.
type scripted struct {
	*world
	words map[string]string
}

// newScripted starts with a copy on worker-a.
func newScripted(t *testing.T, behaviour emulator.Behaviour, edits ...edit) scripted {
	t.Helper()
	w := scripted{newTimedWorld(t, behaviour, edits...), map[string]string{}}
	w.dispatchToA()
	return w
}

// dispatchToA also lets the pods take their time to start.
func (w scripted) dispatchToA() {
	w.pass(10 * time.Second)
	w.dispatch(workerA())
	w.pass(10 * time.Second)
}

func (w scripted) named(word string, process *emulator.Process) *emulator.Process {
	w.words[process.RunID()] = word
	return process
}

// launch starts the SDK with a time that was taken on the user's machine, before the submission.
func (w scripted) launch() *emulator.Process {
	return w.named("launched", w.startScripted(emulator.SDKNewest, at(-20)))
}

// inPod starts the SDK with a time that its pod has just taken.
func (w scripted) inPod(word string) *emulator.Process {
	taken := w.now
	w.pass(5 * time.Second)
	return w.named(word, w.startScripted(emulator.SDKNewest, taken))
}

// watch lets the hub work for longer than it waits for anything.
func (w scripted) watch() {
	for range 4 {
		w.settle()
		w.pass(time.Minute)
	}
}

// state sums up each attempt's export, the condition, and the phase of each cloud run.
func (w scripted) state() string {
	word := func(id string) string {
		if known, found := w.words[id]; found || id == "" {
			return known
		}
		return "hub's"
	}
	var attempts []string
	for _, a := range w.run.Status.Attempts {
		attempts = append(attempts, strings.TrimSpace(string(a.Export.State)+" "+word(a.Export.ID)))
	}
	phases := map[string]string{}
	for _, run := range w.server.Runs() {
		phases[word(run.ID)] = run.Phase
	}
	condition := meta.FindStatusCondition(w.summarized().Conditions, v1alpha1.ConditionExported)
	return fmt.Sprintf("%s; %s; %s", strings.Join(attempts, ", "), condition.Reason, strings.TrimPrefix(fmt.Sprint(phases), "map"))
}

func (w scripted) reaches(want string) {
	w.t.Helper()
	w.watch()
	expect(w.t, "state", w.state(), want)
}

func scriptStories() map[string]func(scripted) {
	return map[string]func(scripted){
		"a time from the user's machine": func(w scripted) {
			w.launch()
			w.settle()
			expect(w.t, "state at the first look", w.state(), "Tracked launched; Tracked; [launched:ACTIVE]")
			w.watch()
			w.end(v1alpha1.PhaseFailed)
			w.reaches("Closed launched; Closed; [launched:FAILED]")
		},
		"in Adopt mode": func(w scripted) {
			w.policy.Mode = config.ExportAdopt
			w.launch()
			w.end(v1alpha1.PhaseSucceeded)
			w.reaches("Closed launched; Closed; [launched:COMPLETED]")
		},
		"a time from the pod": func(w scripted) {
			w.pass(w.policy.CreateAfter.Duration)
			w.inPod("first")
			w.settle()
			expect(w.t, "state at the first look", w.state(), "; Pending; [first:ACTIVE]")
			w.reaches("Tracked first; Tracked; [first:ACTIVE]")
			w.end(v1alpha1.PhaseFailed)
			w.reaches("Closed first; Closed; [first:FAILED]")
		},
		"a restart makes a second run": func(w scripted) {
			w.inPod("first")
			w.watch()
			w.inPod("second")
			w.reaches("Tracked first; Tracked; [first:ACTIVE second:ACTIVE]")
			w.end(v1alpha1.PhaseFailed)
			w.reaches("Closed first; Closed; [first:FAILED second:FAILED]")
		},
		"two candidates": func(w scripted) {
			w.exit(w.inPod("first"), emulator.ExitException)
			w.inPod("second")
			w.reaches("Claimed hub's; AmbiguousRun; [first:FAILED second:ACTIVE]")
			expect(w.t, "counts as a backlog", !w.goalFor(w.first()).owedSince.IsZero(), false)
			w.end(v1alpha1.PhaseSucceeded)
			w.reaches("NotFound; AmbiguousRun; [first:FAILED second:COMPLETED]")
		},
		"the real run comes after the hub's": func(w scripted) {
			w.reaches("Tracked hub's; Tracked; [hub's:ACTIVE]")
			w.launch()
			w.end(v1alpha1.PhaseFailed)
			w.reaches("Closed hub's; Closed; [hub's:FAILED launched:FAILED]")
		},
		"an exact match comes later": func(w scripted) {
			w.launch()
			w.watch()
			w.named("exact", w.start(emulator.WorkloadMonitoring))
			w.end(v1alpha1.PhaseSucceeded)
			w.reaches("Closed exact; Closed; [exact:COMPLETED launched:COMPLETED]")
		},
		"the next copy takes the run over": func(w scripted) {
			process := w.launch()
			w.watch()
			w.exit(process, emulator.ExitSIGTERM)
			w.end("")
			w.settle()
			w.dispatchToA()
			w.launch()
			w.reaches("Closed launched, Tracked launched; Tracked; [launched:ACTIVE]")
			w.end(v1alpha1.PhaseSucceeded)
			w.reaches("Closed launched, Closed launched; Closed; [launched:COMPLETED]")
		},
		"before the hub has closed it": func(w scripted) {
			w.launch()
			w.watch()
			w.end("")
			w.dispatchToA()
			w.launch()
			w.reaches("SharedRunID launched, Tracked launched; Tracked; [launched:ACTIVE]")
			w.end(v1alpha1.PhaseFailed)
			w.reaches("SharedRunID launched, Closed launched; Closed; [launched:FAILED]")
		},
		"the next copy makes its own run in the pod": func(w scripted) {
			w.inPod("first")
			w.end("")
			w.dispatchToA()
			w.inPod("second")
			w.reaches("Closed first, Tracked second; Tracked; [first:COMPLETED second:ACTIVE]")
			w.end(v1alpha1.PhaseFailed)
			w.reaches("Closed first, Closed second; Closed; [first:COMPLETED second:FAILED]")
		},
		"an inferred attempt": func(w scripted) {
			w.launch()
			inferred(&w.subject)
			w.end(v1alpha1.PhaseSucceeded)
			w.reaches("Closed launched; Closed; [launched:COMPLETED]")
		},
		"a copy that nobody saw ran within an unseen end": func(w scripted) {
			w.watch()
			w.dispatchToA()
			w.named("unseen", w.start(emulator.SDKNewest))
			w.run.Status.Attempts, w.run.Status.CanonicalAttempt = w.run.Status.Attempts[:1], 1
			w.end("")
			endUnseen(&w.subject)
			w.reaches("Closed hub's; Closed; [hub's:COMPLETED unseen:ACTIVE]")
		},
	}
}

func TestLaunchScripts(t *testing.T) {
	settings := switches()
	// A service that allows one run for each name has no second run to tell apart.
	maps.DeleteFunc(settings, func(_ string, b emulator.Behaviour) bool { return b.WorkloadKey == emulator.KeyWithoutCreateTime })
	for setting, behaviour := range settings {
		for name, play := range scriptStories() {
			for _, crashes := range []bool{false, true} {
				if testing.Short() && rand.N(24) > 0 { // Repeated runs cover the matrix between them.
					continue
				}
				t.Run(fmt.Sprintf("%s/%s/crashes: %t", setting, name, crashes), func(t *testing.T) {
					t.Parallel()
					w := newScripted(t, behaviour)
					w.crashes = crashes
					play(w)
					expect(t, "violations", w.server.Violations(), nil)
					holds, _ := w.holdsFinalizer()
					expect(t, "holds the finalizer", holds, false)
					for i := range w.run.Status.Attempts {
						expect(t, "intent at rest", w.goalFor(&w.run.Status.Attempts[i]).intent, rest)
					}
				})
			}
		}
	}
}

func TestManyRestartsAreClosedWithoutABackOff(t *testing.T) {
	w := newScripted(t, emulator.Behaviour{Operations: emulator.OperationsImmediate})
	w.watch()
	for range maxQuickWrites + 1 {
		w.inPod("restart")
	}
	w.end(v1alpha1.PhaseSucceeded)
	w.settle()
	expect(t, "phases", strings.Join(w.phases(), ""), strings.Repeat("COMPLETED", maxQuickWrites+2))
	expect(t, "failures", w.failures, nil)
}

func TestSecondRunThatWillNotCloseKeepsTheFinalizer(t *testing.T) {
	w := newScripted(t, emulator.Behaviour{})
	w.watch()
	second, writes := w.launch().RunID(), 0
	w.intercept = func(request *http.Request) *http.Response {
		if request.Method != http.MethodPatch || !strings.HasSuffix(request.URL.Path, second) {
			return nil
		}
		writes++
		return refusal(http.StatusBadRequest, "FAILED_PRECONDITION")
	}
	w.end(v1alpha1.PhaseSucceeded)
	for end := w.now.Add(time.Hour); w.now.Before(end) && writes <= 60; {
		if w.visit(0) {
			t.Fatal("rests with an active run")
		}
	}
	expect(t, "at most a write a minute", writes <= 60, true)
	expect(t, "state", w.state(), "Tracked hub's; Tracked; [hub's:COMPLETED launched:ACTIVE]")
	w.intercept = nil
	w.reaches("Closed hub's; Closed; [hub's:COMPLETED launched:COMPLETED]")
}

func TestDeletingTheTwinDoesNotKeepTheRealRunOpen(t *testing.T) {
	w := newScripted(t, emulator.Behaviour{Operations: emulator.OperationsImmediate})
	w.watch()
	w.launch()
	must(t, w.send(http.MethodDelete, runsInA+"/"+w.first().RunID, nil).Body.Close())
	w.end(v1alpha1.PhaseFailed)
	w.reaches("Deleted hub's; RunDeleted; [launched:FAILED]")
}

func TestRunOfACopyThatTheMLRunShowsLate(t *testing.T) {
	for name, c := range map[string]struct {
		lag  time.Duration
		want string
	}{
		"is not adopted meanwhile":  {recordLag / 2, "NotFound, Tracked later; Tracked; [later:ACTIVE]"},
		"or else is given up again": {2 * recordLag, "SharedRunID later, Tracked later; Tracked; [later:ACTIVE]"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newScripted(t, emulator.Behaviour{})
			stale := w.run.Status.DeepCopy()
			w.end("")
			w.dispatchToA()
			w.named("later", w.start(emulator.SDKLegacyID))
			current := w.run.Status
			w.run.Status = *stale
			for range 2 {
				w.pass(c.lag)
				w.settle()
			}
			current.Attempts[0].Export = w.first().Export
			w.run.Status = current
			w.reaches(c.want)
		})
	}
}

func TestAmbiguityOutlastsARestartAndEndsWithItsCause(t *testing.T) {
	w := newScripted(t, emulator.Behaviour{Operations: emulator.OperationsImmediate})
	first, second := w.inPod("first").RunID(), w.inPod("second").RunID()
	w.watch()
	before := w.first().Export
	expect(t, "the message names both", strings.Contains(before.Message, first) && strings.Contains(before.Message, second), true)
	w.tasks = map[int]*task{}
	w.watch()
	expect(t, "export after a restart", w.first().Export, before)
	must(t, w.send(http.MethodDelete, runsInA+"/"+first+"?force=true", nil).Body.Close())
	w.reaches("Tracked second; Tracked; [second:ACTIVE]")
}

func TestPlanWithLaunchScripts(t *testing.T) {
	for name, c := range map[string]struct {
		play func(scripted)
		want []string
	}{
		"a time from the user's machine": {func(w scripted) { w.launch() }, []string{"1 Adopt launched"}},
		"a time from the pod":            {func(w scripted) { w.inPod("first") }, []string{"1 Adopt first"}},
		"two candidates": {
			func(w scripted) {
				w.exit(w.inPod("first"), emulator.ExitException)
				w.inPod("second")
				w.end(v1alpha1.PhaseSucceeded)
			},
			[]string{"1 Skip", "1 Close second", "0 Other first"},
		},
		"a second run of a live attempt": {func(w scripted) { w.watch(); w.launch() }, []string{"1 Close launched"}},
		"an exact match comes later": {
			func(w scripted) {
				w.launch()
				w.watch()
				w.named("exact", w.start(emulator.WorkloadMonitoring))
				w.end(v1alpha1.PhaseSucceeded)
			},
			[]string{"1 Adopt exact", "1 Close exact", "1 Close launched"},
		},
		"the next copy takes the run over": {
			func(w scripted) { w.launch(); w.end(""); w.dispatchToA() }, []string{"1 Skip launched", "2 Adopt launched"},
		},
		"a script that names another cluster": {
			func(w scripted) {
				w.latest().Identity.Name = "manager"
				w.launch()
				w.latest().Identity = workerA()
			},
			[]string{"1 Create", "0 Other launched"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newScripted(t, emulator.Behaviour{})
			c.play(w)
			planner := &Planner{Policy: w.policy, Cloud: w.cloud, Clock: clocktesting.NewFakeClock(w.now.Add(time.Second)), Runs: w.siblings}
			items, err := planner.Plan(t.Context())
			must(t, err)
			var got []string
			for _, item := range items {
				got = append(got, strings.TrimSpace(fmt.Sprintf("%d %s %s", item.Attempt, item.Action, w.words[item.ID])))
			}
			expect(t, "plan", got, c.want)
		})
	}
}
