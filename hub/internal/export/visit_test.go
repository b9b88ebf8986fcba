package export

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/tools/emulator"
)

const runsInA = "projects/proj-a/locations/us-central1/machineLearningRuns"

func refusal(code int, status string) *http.Response {
	recorder := httptest.NewRecorder()
	recorder.WriteHeader(code)
	fmt.Fprintf(recorder, `{"error": {"status": %q}}`, status)
	return recorder.Result()
}

// before has act called once, just before the hub's next request with that method.
func (w *world) before(method string, act func()) {
	w.intercept = func(request *http.Request) *http.Response {
		if request.Method == method {
			w.intercept = nil
			act()
		}
		return nil
	}
}

// created returns a world in which the hub has made the run of a first attempt.
func created(t *testing.T, behaviour emulator.Behaviour) *world {
	t.Helper()
	w := newWorld(t, behaviour)
	w.dispatch(workerA())
	w.pass(w.policy.CreateAfter.Duration)
	w.settle()
	expect(t, "state", w.first().Export.State, tracked)
	return w
}

func TestRivalGetsInBeforeAWrite(t *testing.T) {
	for setting, behaviour := range switches() {
		for _, producer := range []emulator.Producer{emulator.SDKNewest, emulator.SDKLegacyID, emulator.WorkloadMonitoring} {
			for _, method := range []string{http.MethodPost, http.MethodPatch} {
				t.Run(fmt.Sprintf("%s/%s/%s", setting, producer, method), func(t *testing.T) {
					t.Parallel()
					w := newWorld(t, behaviour, asking(everything()))
					w.dispatch(workerA())
					w.before(method, func() { w.start(producer) })
					w.pass(w.policy.CreateAfter.Duration)
					w.settle()
					w.end(v1alpha1.PhaseFailed)
					w.settle()
					want := []string{"FAILED"}
					if producer == emulator.SDKLegacyID && behaviour.WorkloadKey == emulator.NoWorkloadRule {
						want = append(want, "FAILED") // The SDK's twin is closed too.
					}
					expect(t, "phases", w.phases(), want)
					expect(t, "violations", w.server.Violations(), nil)
				})
			}
		}
	}
}

func TestInferredAttempt(t *testing.T) {
	for name, c := range map[string]struct {
		behaviour emulator.Behaviour
		copies    int
		state     v1alpha1.CloudRunState
		phases    []string
	}{
		"no match":                   {state: notFound},
		"a unique match":             {copies: 1, state: closed, phases: []string{"COMPLETED"}},
		"a unique match, throttled":  {emulator.Behaviour{ThrottleEvery: 2}, 1, closed, []string{"COMPLETED"}},
		"two matches are left alone": {copies: 2, state: notFound, phases: []string{"ACTIVE", "ACTIVE"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.behaviour)
			for range c.copies {
				w.dispatch(workerA())
				w.start(emulator.SDKNewest)
			}
			w.run.Status.Attempts = nil
			w.dispatch(workerA())
			inferred(&w.subject)
			w.end(v1alpha1.PhaseSucceeded)
			w.pass(podShutdownTime)
			w.settle()
			expect(t, "state", w.first().Export.State, c.state)
			expect(t, "phases", w.phases(), c.phases)
		})
	}
}

func TestRedispatchToTheSameWorker(t *testing.T) {
	for name, c := range map[string]struct {
		behaviour emulator.Behaviour
		state     v1alpha1.CloudRunState
		phases    []string
	}{
		"two runs":                      {emulator.Behaviour{}, closed, []string{"COMPLETED", "COMPLETED"}},
		"the service allows one a name": {emulator.Behaviour{WorkloadKey: emulator.KeyWithoutCreateTime}, closed, []string{"COMPLETED"}},
		"and does not say which": {
			emulator.Behaviour{WorkloadKey: emulator.KeyWithoutCreateTime, Conflicts: emulator.ConflictWithoutResourceInfo}, notFound, []string{"COMPLETED"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := created(t, c.behaviour)
			w.end("")
			w.dispatch(workerA())
			w.end(v1alpha1.PhaseSucceeded)
			w.settle()
			writes := w.writes()
			w.pass(time.Hour)
			w.settle()
			expect(t, "state", w.latest().Export.State, c.state)
			expect(t, "phases", w.phases(), c.phases)
			expect(t, "writes at rest", w.writes(), writes)
			for _, run := range w.server.Runs() {
				expect(t, "run group", run.RunGroup, "llm-abc")
			}
		})
	}
}

func TestAdoptModeCreatesNothing(t *testing.T) {
	w := newWorld(t, emulator.Behaviour{}, mode(config.ExportAdopt))
	w.dispatch(workerA())
	w.end(v1alpha1.PhaseSucceeded)
	w.pass(podShutdownTime)
	w.settle()
	expect(t, "state", w.first().Export.State, notFound)
	expect(t, "writes", w.writes(), 0)
}

func TestDeletedRunIsNotMadeAgain(t *testing.T) {
	w := created(t, emulator.Behaviour{Operations: emulator.OperationsImmediate})
	must(t, w.send(http.MethodDelete, runsInA+"/"+w.first().RunID, nil).Body.Close())
	w.end(v1alpha1.PhaseSucceeded)
	w.settle()
	expect(t, "state", w.first().Export.State, deleted)
	expect(t, "phases", w.phases(), nil)
}

func TestReopenedRunIsClosedAfterAnOutage(t *testing.T) {
	w := created(t, emulator.Behaviour{})
	w.end(v1alpha1.PhaseFailed)
	w.settle()
	w.start(emulator.SDKGetsFirst)
	w.before(http.MethodPatch, func() { w.server.SetFault("proj-a", "us-central1", emulator.Unavailable) })
	w.visit(0)
	w.pass(time.Hour)
	w.server.SetFault("proj-a", "us-central1", emulator.NoFault)
	w.settle()
	expect(t, "phases", w.phases(), []string{"FAILED"})
}

func TestThrottlingAfterALongOutage(t *testing.T) {
	w := created(t, emulator.Behaviour{ThrottleEvery: 2})
	w.end(v1alpha1.PhaseSucceeded)
	w.server.SetFault("proj-a", "us-central1", emulator.Unavailable)
	for range 10 {
		w.visit(0)
	}
	w.server.SetFault("proj-a", "us-central1", emulator.NoFault)
	w.settle()
	expect(t, "phases", w.phases(), []string{"COMPLETED"})
}

func TestWriteInProgressIsNotAFrozenRun(t *testing.T) {
	w := created(t, emulator.Behaviour{})
	w.exit(w.start(emulator.SDKNewest), emulator.ExitSIGTERM)
	run, err := w.cloud.Get(t.Context(), storedName(&w.first().Export))
	must(t, err)
	run.SetLabel("late", "true")
	w.before(http.MethodPatch, func() { w.orphan(w.send(http.MethodPatch, runsInA+"/"+run.ID()+"?updateMask=*", run)) }) //nolint:bodyclose // orphan closes it.
	w.end(v1alpha1.PhaseSucceeded)
	w.settle()
	expect(t, "phases", w.phases(), []string{"COMPLETED"})
}

func TestOldLookDoesNotUndoAnotherHub(t *testing.T) {
	w := newWorld(t, emulator.Behaviour{Operations: emulator.OperationsImmediate})
	w.dispatch(workerA())
	w.end(v1alpha1.PhaseSucceeded)
	loser := w.visitOf(0)
	loser.store = func(context.Context, v1alpha1.CloudRun) error { return store.ErrStale }
	if err := loser.run(t.Context(), inA("").Destination); !errors.Is(err, store.ErrStale) {
		t.Fatalf("got %v, want the lost race", err)
	}
	expect(t, "writes without a stored name", w.writes(), 0)
	w.tasks = map[int]*task{}
	w.settle()
	w.tasks[0] = loser.task
	w.settle()
	expect(t, "state", w.first().Export.State, closed)
}

func TestRefusedAdditionDoesNotKeepARunOpen(t *testing.T) {
	w := newWorld(t, emulator.Behaviour{})
	w.dispatch(workerA())
	w.start(emulator.XManager)
	w.end(v1alpha1.PhaseSucceeded)
	w.intercept = func(request *http.Request) *http.Response {
		if request.Method != http.MethodPatch {
			return nil
		}
		w.intercept = nil
		return refusal(http.StatusBadRequest, "INVALID_ARGUMENT")
	}
	w.settle()
	expect(t, "phases", w.phases(), []string{"COMPLETED"})
	expect(t, "failures", w.failures, nil)
}

func TestOperationThatCannotBePolled(t *testing.T) {
	for status, code := range map[string]int{"NOT_FOUND": http.StatusNotFound, "PERMISSION_DENIED": http.StatusForbidden} {
		t.Run(status, func(t *testing.T) {
			w := newWorld(t, emulator.Behaviour{})
			w.intercept = func(request *http.Request) *http.Response {
				_, operation, isPoll := strings.Cut(request.URL.Path, "/v1alpha/projects/proj-a/locations/us-central1/operations/")
				if !isPoll {
					return nil
				}
				w.orphans = append(w.orphans, "projects/proj-a/locations/us-central1/operations/"+operation)
				w.pass(0)
				return refusal(code, status)
			}
			w.dispatch(workerA())
			w.end(v1alpha1.PhaseSucceeded)
			w.settle()
			expect(t, "state", w.first().Export.State, closed)
			expect(t, "failed", len(w.failures) > 0, code == http.StatusForbidden)
		})
	}
}

func TestRunThatWillNotCloseIsRetriedSlowly(t *testing.T) {
	for name, answer := range map[string]func() *http.Response{
		"refused": func() *http.Response { return refusal(http.StatusBadRequest, "FAILED_PRECONDITION") },
		"ignored": func() *http.Response {
			recorder := httptest.NewRecorder()
			fmt.Fprint(recorder, `{"done": true}`)
			return recorder.Result()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, writes := created(t, emulator.Behaviour{}), 0
			w.intercept = func(request *http.Request) *http.Response {
				if request.Method != http.MethodPatch {
					return nil
				}
				writes++
				return answer()
			}
			w.end(v1alpha1.PhaseSucceeded)
			for end := w.now.Add(time.Hour); w.now.Before(end) && writes <= 60; {
				if w.visit(0) {
					t.Fatal("rests with an active run")
				}
			}
			expect(t, "at most a write a minute", writes <= 60, true)
			expect(t, "failure", w.failures[0], mldiag.Rejected)
			w.intercept = nil
			w.settle()
			expect(t, "phases", w.phases(), []string{"COMPLETED"})
		})
	}
}
