package export

import (
	"fmt"
	"strings"
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/mldiag"
)

func inWords(next step) string {
	var words []string
	if ref := next.record; ref != nil {
		words = append(words, "record", string(ref.State), ref.ID, string(ref.Outcome), ref.Reason)
		if ref.Frozen {
			words = append(words, "frozen")
		}
	}
	if next.create != nil {
		words = append(words, "create", next.create.ID())
	}
	if next.update != nil {
		words = append(words, "update", string(next.update.Phase()))
	}
	if next.stuck {
		words = append(words, "stuck")
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestNext(t *testing.T) {
	in := func(phase mldiag.Phase) *mldiag.Run {
		return cloudRun(t, "id-1", fmt.Sprintf(`{"runPhase": %q}`, phase))
	}
	active, completed := finding{run: in(mldiag.Active)}, finding{run: in(mldiag.Completed)}
	refused := func(f finding) finding { return finding{run: f.run, unchangeable: true} }
	claim, track := stored(claimed, "id-1"), stored(tracked, "id-1")
	success, failure := finished(50, v1alpha1.PhaseSucceeded), finished(50, v1alpha1.PhaseFailed)
	for name, c := range map[string]struct {
		edits []edit
		found finding
		want  string
	}{
		"waits for the workload":       {nil, finding{}, ""},
		"claims before creating":       {[]edit{now(140)}, finding{}, "record Claimed id-1"},
		"creates":                      {[]edit{claim, now(140)}, finding{}, "create id-1"},
		"gives up":                     {[]edit{mode(config.ExportAdopt), success, now(170)}, finding{}, "record NotFound"},
		"gives up, and says why":       {[]edit{claim, failing(mldiag.AlreadyExists), success, now(700)}, finding{}, "record NotFound AlreadyExists"},
		"gives up on deletion":         {[]edit{claim, success, deletedAt(150), now(150)}, finding{}, "record NotFound"},
		"but not on a fresh claim":     {[]edit{claim, success, deletedAt(55)}, finding{}, ""},
		"does not create again":        {[]edit{track, success}, finding{}, "record Deleted id-1"},
		"claims before adopting":       {[]edit{failure}, active, "record Claimed id-1"},
		"keeps an adopted ID":          {[]edit{claim, now(140)}, finding{run: cloudRun(t, "legacy", "")}, "record Claimed legacy"},
		"adorns":                       {[]edit{claim}, active, "update ACTIVE"},
		"adorns before closing":        {[]edit{claim, success}, active, "update ACTIVE"},
		"adorns only so often":         {[]edit{claim}, finding{run: active.run, fillInTried: true}, "record Tracked id-1"},
		"goes on if that is refused":   {[]edit{claim, success}, refused(active), "record Tracked id-1"},
		"never reopens":                {[]edit{claim}, finding{run: in(mldiag.Failed)}, "record Tracked id-1"},
		"closes":                       {[]edit{track, failure}, active, "update FAILED"},
		"records that":                 {[]edit{track, success}, completed, "record Closed id-1 succeeded"},
		"an active run is not closed":  {[]edit{track, success}, refused(active), "stuck"},
		"corrects the SDK":             {[]edit{track, failure}, completed, "update FAILED"},
		"if the service allows":        {[]edit{track, failure}, refused(completed), "record Closed id-1 failed frozen"},
		"leaves a frozen run":          {[]edit{failure, closedFor(failed), frozen}, completed, ""},
		"leaves a closed run":          {[]edit{success, closedFor(succeeded)}, completed, ""},
		"tracks one that was reopened": {[]edit{success, closedFor(succeeded)}, active, "record Tracked id-1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario(c.edits...)
			expect(t, "step", inWords(s.next(s.first(), s.goalFor(s.first()), c.found)), c.want)
		})
	}
}
