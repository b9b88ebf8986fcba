package export

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/tools/emulator"
)

const noRival emulator.Producer = -1

// story is one JobSet's life beside one producer.
type story struct {
	producer emulator.Producer
	hubFirst bool
	// workers has one entry for each attempt. All but the last are evicted.
	workers []v1alpha1.ClusterIdentity
	result  v1alpha1.Phase
	crashes bool
}

// switches has every setting of every switch. Some share a row, to keep the matrix fast.
func switches() map[string]emulator.Behaviour {
	return map[string]emulator.Behaviour{
		"default":                        {},
		"key without time, immediate":    {WorkloadKey: emulator.KeyWithoutCreateTime, Operations: emulator.OperationsImmediate},
		"no workload rule":               {WorkloadKey: emulator.NoWorkloadRule},
		"always 409, stale 400":          {Conflicts: emulator.ConflictAlways409, StaleEtag: emulator.StaleFailedPrecondition},
		"refusals by operation":          {Conflicts: emulator.ConflictAlwaysCode6, StaleEtag: emulator.StaleCode10},
		"unnamed conflicts, no response": {Conflicts: emulator.ConflictWithoutResourceInfo, Operations: emulator.OperationsWithoutResponse},
		"replies lost":                   {Operations: emulator.OperationsReplyLost},
		"writable, with extras":          {CompletedWritable: true, ProjectIDInAnswers: true, UnknownFields: true, RefuseForeignCluster: true},
		"throttle every 2nd":             {ThrottleEvery: 2},
		"throttle every 3rd":             {ThrottleEvery: 3},
	}
}

func stories() map[string]story {
	all, onA := map[string]story{}, []v1alpha1.ClusterIdentity{workerA()}
	for producer := noRival; producer <= emulator.XManager; producer++ {
		for first, hubFirst := range map[string]bool{"rival first": false, "hub first": true} {
			name := fmt.Sprintf("%s/%s/", producer, first)
			if producer == noRival && !hubFirst {
				continue
			}
			all[name+"success"] = story{producer, hubFirst, onA, v1alpha1.PhaseSucceeded, false}
			all[name+"failure"] = story{producer, hubFirst, onA, v1alpha1.PhaseFailed, false}
			all[name+"re-dispatch"] = story{producer, hubFirst, []v1alpha1.ClusterIdentity{workerA(), workerB()}, v1alpha1.PhaseSucceeded, false}
			// A failure has every kind of write.
			all[name+"failure with crashes"] = story{producer, hubFirst, onA, v1alpha1.PhaseFailed, true}
		}
	}
	all["re-dispatch with crashes"] = story{noRival, true, []v1alpha1.ClusterIdentity{workerA(), workerB()}, v1alpha1.PhaseSucceeded, true}
	return all
}

func TestConvergence(t *testing.T) {
	for setting, behaviour := range switches() {
		for name, s := range stories() {
			if testing.Short() && rand.N(24) > 0 { // Repeated runs cover the matrix between them.
				continue
			}
			t.Run(setting+"/"+name, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, behaviour, asking(everything()))
				w.crashes = s.crashes
				s.play(w)
				s.check(w)
			})
		}
	}
}

func (s story) play(w *world) {
	for i, worker := range s.workers {
		w.dispatch(worker)
		if s.hubFirst {
			w.pass(w.policy.CreateAfter.Duration)
			w.settle()
		}
		var process *emulator.Process
		if s.producer != noRival {
			process = w.start(s.producer)
		}
		w.pass(w.policy.CreateAfter.Duration)
		w.settle()

		result, how := s.result, emulator.ExitClean
		if i < len(s.workers)-1 {
			result, how = "", emulator.ExitSIGTERM
		} else if result == v1alpha1.PhaseFailed {
			how = emulator.ExitNonZero
		}
		w.exit(process, how)
		w.end(result)
		w.settle()
	}
}

func (s story) check(w *world) {
	t, runs := w.t, map[mldiag.Name]emulator.Run{}
	for _, run := range w.server.Runs() {
		runs[mldiag.Name{Destination: mldiag.Destination{Project: run.Project, Region: run.Region}, ID: run.ID}] = run
	}
	for _, a := range w.run.Status.Attempts {
		name := storedName(&a.Export)
		run := runs[name]
		delete(runs, name)
		expect(t, "state", a.Export.State, closed)
		expect(t, "project", run.Project, a.Identity.Project)
		expect(t, "the workload's time", run.Workload.CreatedAt, a.CreatedAt.Time)
		expect(t, "has the SDK's ID", run.ID == a.RunID, s.producer != emulator.SDKLegacyID || s.hubFirst)

		// An old SDK reports sys.exit(1) as COMPLETED, if it has the run at all.
		oldSDK := s.producer == emulator.SDKGetsFirst || s.producer == emulator.SDKLate2025 && !s.hubFirst ||
			s.producer == emulator.SDKLegacyID && (!s.hubFirst || w.behaviour.WorkloadKey != emulator.NoWorkloadRule && w.behaviour.Conflicts != emulator.ConflictWithoutResourceInfo)
		frozen := a.Result.Phase == v1alpha1.PhaseFailed && oldSDK && !w.behaviour.CompletedWritable
		expect(t, "frozen", a.Export.Frozen, frozen)
		switch {
		case a.Result.Phase == v1alpha1.PhaseSucceeded || frozen:
			expect(t, "phase", run.Phase, "COMPLETED")
		case a.Result.Phase == v1alpha1.PhaseFailed:
			expect(t, "phase", run.Phase+" "+run.ErrorDetails, "FAILED Reason: message")
		}
	}
	// Nothing keeps an SDK with another ID from adding its run, if the service allows two.
	if twins := s.producer == emulator.SDKLegacyID && s.hubFirst && w.behaviour.WorkloadKey == emulator.NoWorkloadRule; !twins && len(runs) > 0 {
		t.Errorf("runs of no attempt: %v", slices.Collect(maps.Keys(runs)))
	}
	expect(t, "a run is active", slices.Contains(w.phases(), "ACTIVE"), false)
	expect(t, "violations", w.server.Violations(), nil)
	expect(t, "a refusal would be reported", slices.Contains(w.failures, mldiag.Rejected), false)
	holds, _ := w.holdsFinalizer()
	expect(t, "holds the finalizer", holds, false)

	writes, status := w.writes(), w.run.Status.DeepCopy()
	w.tasks, w.crashes = map[int]*task{}, false
	w.settle()
	expect(t, "writes after a restart", w.writes(), writes)
	expect(t, "attempts after a restart", w.run.Status.Attempts, status.Attempts)
	w.pass(time.Hour)
	for i := range status.Attempts {
		expect(t, "intent at rest", w.goalFor(&status.Attempts[i]).intent, rest)
	}
}
