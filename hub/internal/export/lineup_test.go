package export

import (
	"slices"
	"strings"
	"testing"

	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/internal/model"
)

func TestLineUp(t *testing.T) {
	// Each is a stamp, and when the run was made.
	times := map[string][2]int{
		"id-1": {10, 22}, "legacy-z": {10, 20}, "legacy-a": {10, 21}, "launch": {-20, 19}, "pod": {25, 30}, "restart": {35, 40}, "old": {-90, -60},
	}
	ids, ended := strings.Fields, []edit{evicted(50)}
	for name, c := range map[string]struct {
		edits  []edit
		listed string
		want   lineup
	}{
		"none":                      {nil, "old", lineup{}},
		"the SDK's ID":              {nil, "legacy-z id-1", lineup{ids("legacy-z id-1"), "id-1", true, false, ids("legacy-z id-1")}},
		"else the oldest exact":     {nil, "launch legacy-z legacy-a", lineup{ids("launch legacy-z legacy-a"), "legacy-z", true, false, ids("launch legacy-z legacy-a")}},
		"a unique match":            {ended, "old pod", lineup{ids("pod"), "pod", false, false, ids("pod")}},
		"listed twice":              {ended, "pod pod", lineup{ids("pod"), "pod", false, false, ids("pod")}},
		"no guess":                  {ended, "pod restart", lineup{candidates: ids("pod restart"), active: ids("pod restart")}},
		"a sure one beside a doubt": {nil, "launch pod", lineup{ids("launch pod"), "launch", false, false, ids("launch")}},
		"a doubt that will pass":    {nil, "pod", lineup{candidates: ids("pod"), unconfirmed: true}},
		"one that will not":         {[]edit{evicted(50), endUnseen}, "pod", lineup{candidates: ids("pod")}},
		"passed on":                 {[]edit{evicted(50), dispatched(60, "id-2")}, "launch", lineup{candidates: ids("launch"), chosen: "launch"}},
		"inferred, a unique match":  {[]edit{inferred}, "id-1", lineup{candidates: ids("id-1"), chosen: "id-1"}},
		"inferred, no guess":        {[]edit{inferred}, "id-1 pod", lineup{candidates: ids("id-1 pod")}},
	} {
		t.Run(name, func(t *testing.T) {
			var runs []*mldiag.Run
			for _, id := range slices.Backward(ids(c.listed)) {
				runs = append(runs, timedRun(t, id, times[id][0], times[id][1]))
			}
			s := scenario(c.edits...)
			expect(t, "lineup", s.lineUp(s.first(), inA("").Destination, runs), c.want)
		})
	}
}

func TestAmbiguityFitsTheSchema(t *testing.T) {
	message := lineup{candidates: slices.Repeat([]string{strings.Repeat("x", 512)}, 100)}.ambiguity().message
	expect(t, "fits", len(message) <= model.MaxMessage, true)
}
