package export

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	clocktesting "k8s.io/utils/clock/testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/tools/emulator"
)

func TestPlan(t *testing.T) {
	sdk := func(w *world) { w.start(emulator.SDKNewest) }
	success := func(w *world) { w.end(v1alpha1.PhaseSucceeded) }
	change := func(e edit) func(*world) { return func(w *world) { e(&w.subject) } }
	adopt, manager := change(mode(config.ExportAdopt)), v1alpha1.ClusterIdentity{Project: "proj-b", Location: "us-west1-a", Name: "manager"}
	type steps = []func(*world)
	for name, c := range map[string]struct {
		steps steps
		// want has the start of each item, as "attempt action region detail".
		want []string
		err  string
	}{
		"create later":      {want: []string{"1 Create us-central1 at "}},
		"create and close":  {steps: steps{success}, want: []string{`1 Create us-central1 named "llm", in group "llm-abc"`, "1 Close us-central1 as COMPLETED (succeeded)"}},
		"wait":              {steps: steps{adopt}, want: []string{"1 Wait us-central1"}},
		"adopt":             {steps: steps{sdk}, want: []string{"1 Adopt us-central1 ACTIVE, made by diagon_sdk"}},
		"adopt another ID":  {steps: steps{func(w *world) { w.start(emulator.SDKLegacyID) }}, want: []string{"1 Adopt us-central1"}},
		"adopt if inferred": {steps: steps{sdk, change(inferred)}, want: []string{"1 Adopt us-central1"}},
		"inferred":          {steps: steps{change(inferred)}, want: []string{"1 Skip us-central1 TimestampUnknown"}},
		"no run was made":   {steps: steps{adopt, success, func(w *world) { w.pass(podShutdownTime) }}, want: []string{"1 Skip us-central1 the workload made no run"}},
		"not allowed":       {steps: steps{change(allowing("proj-b"))}, want: []string{"1 Skip us-central1 ProjectNotAllowed"}},
		"not selected":      {steps: steps{sdk, change(unselected)}},
		"tracked":           {steps: steps{sdk, (*world).settle}},
		"closed":            {steps: steps{sdk, success, (*world).settle}},
		"close, though no longer selected": {
			steps: steps{sdk, (*world).settle, success, change(unselected)}, want: []string{"1 Close us-central1"},
		},
		"a tracked run is deleted, and another fits": {
			steps: steps{sdk, (*world).settle, func(w *world) {
				w.server.SetBehaviour(emulator.Behaviour{Operations: emulator.OperationsImmediate})
				must(w.t, w.send(http.MethodDelete, runsInA+"/"+w.first().RunID+"?force=true", nil).Body.Close())
				w.start(emulator.SDKLegacyID)
			}, success},
			want: []string{"1 Skip us-central1 the run has been deleted", "1 Close us-central1 as COMPLETED (succeeded), without linking it"},
		},
		"a twin on the manager": {
			steps: steps{sdk, func(w *world) {
				w.latest().Identity = manager
				w.start(emulator.XManager)
				w.latest().Identity = workerA()
			}},
			want: []string{"1 Adopt us-central1", `0 Other us-west1 ACTIVE, made by xmanager, for cluster "manager"`},
		},
		"one region refuses": {
			steps: steps{func(w *world) {
				w.end("")
				w.dispatch(workerB())
				w.server.SetFault("proj-a", "us-central1", emulator.APIDisabled)
			}},
			want: []string{"1 Skip us-central1 its destination could not be read", "2 Create europe-west4"},
			err:  "cannot list the runs in proj-a/us-central1: The API is not enabled",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, emulator.Behaviour{})
			w.dispatch(workerA())
			for _, step := range c.steps {
				step(w)
			}
			writes, before := w.writes(), w.run.DeepCopy()
			planner := &Planner{Policy: w.policy, Cloud: w.cloud, Clock: clocktesting.NewFakeClock(w.now), Runs: w.siblings, Manager: manager}
			items, err := planner.Plan(t.Context())
			if (err != nil) != (c.err != "") || err != nil && !strings.HasPrefix(err.Error(), c.err) {
				t.Errorf("got error %v, want %q", err, c.err)
			}
			var got []string
			for i, item := range items {
				line := fmt.Sprintf("%d %s %s %s", item.Attempt, item.Action, item.Region, item.Detail)
				if i < len(c.want) && strings.HasPrefix(line, c.want[i]) {
					line = c.want[i]
				}
				got = append(got, line)
			}
			expect(t, "plan", got, c.want)
			expect(t, "writes", w.writes(), writes)
			expect(t, "the MLRun", w.run, before)
		})
	}
}
