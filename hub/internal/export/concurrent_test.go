package export

import (
	"testing"

	clocktesting "k8s.io/utils/clock/testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
	"runhub.dev/runhub/tools/racetest"
)

func TestPlanNeedsNoLock(t *testing.T) {
	w := newWorld(t, emulator.Behaviour{})
	w.dispatch(workerA())
	w.start(emulator.SDKNewest)
	running := w.subject
	running.run = w.run.DeepCopy()
	running.siblings = []*v1alpha1.MLRun{running.run}
	w.end("")
	w.dispatch(workerB())
	w.end(v1alpha1.PhaseFailed)

	racetest.Pure(t, func(s subject) []PlanItem {
		planner := &Planner{Policy: s.policy, Cloud: w.cloud, Clock: clocktesting.NewFakeClock(s.now), Runs: s.siblings}
		items, err := planner.Plan(t.Context())
		if err != nil || len(items) == 0 {
			t.Errorf("got the plan %v, and %v", items, err)
		}
		return items
	}, running, w.subject)
}

func TestGoalsNeedNoLock(t *testing.T) {
	racetest.Pure(t, func(s subject) goal { return s.goalFor(s.first()) },
		scenario(), scenario(inferred), scenario(allowing("proj-b")), scenario(recreated(5)),
		scenario(stored(tracked, "id-1"), finished(50, v1alpha1.PhaseFailed)),
	)
}
