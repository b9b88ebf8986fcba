package emulator

import (
	"net/http"
	"strings"
	"testing"
)

func TestViolations(t *testing.T) {
	// A step is an update by a rival or by the client under test.
	type step struct {
		rival bool
		edit  edit
	}
	mine := func(e edit) step { return step{false, e} }
	theirs := func(e edit) step { return step{true, e} }
	tools := func(names ...string) edit {
		return func(run object) {
			delete(run, "tools")
			for _, name := range names {
				addTool(run, name)
			}
		}
	}
	for name, tc := range map[string]struct {
		steps []step
		want  []string
	}{
		"round trip":       {steps: []step{mine(func(object) {})}},
		"closing":          {steps: []step{mine(set("COMPLETED", "runPhase")), mine(set("FAILED", "runPhase"))}},
		"own label":        {steps: []step{mine(set("a", "labels", "k")), mine(set(nil, "labels", "k"))}},
		"filling a blank":  {steps: []step{mine(set("vllm", "labels", "serving_engine"))}},
		"defaulted name":   {steps: []step{theirs(set(nil, "displayName")), mine(set("Mine", "displayName"))}},
		"appended details": {steps: []step{theirs(set("a", "errorDetails")), mine(set("a; b", "errorDetails"))}},
		"tool put first":   {steps: []step{mine(tools("smon", "xprof"))}},
		"by a rival":       {steps: []step{theirs(set("FAILED", "runPhase")), theirs(set("ACTIVE", "runPhase")), theirs(set(nil, "labels"))}},
		"own value that a rival sent back": {
			steps: []step{mine(set("a", "labels", "k")), theirs(set("b", "labels", "l")), mine(set("c", "labels", "k"))},
		},
		"own value that a rival changed": {
			[]step{mine(set("a", "labels", "k")), theirs(set("b", "labels", "k")), mine(set("a", "labels", "k"))},
			[]string{`changed labels.k from "b" to "a"`},
		},
		"after a round trip": {
			[]step{mine(func(object) {}), mine(set("Mine", "displayName"))},
			[]string{`changed displayName from "sdk-llm-train" to "Mine"`},
		},
		"replaced details": {
			[]step{theirs(set("a", "errorDetails")), mine(set("b", "errorDetails"))},
			[]string{`changed errorDetails from "a" to "b"`},
		},
		"reopening": {
			[]step{mine(set("FAILED", "runPhase")), mine(set("ACTIVE", "runPhase"))},
			[]string{"reopened the run, which was FAILED"},
		},
		"blank label": {[]step{mine(set(nil, "labels", "serving_engine"))}, []string{"removed labels.serving_engine"}},
		"tool":        {[]step{mine(tools("smon"))}, []string{"removed tools.xprof"}},
		"configs":     {[]step{mine(set(nil, "configs"))}, []string{"removed configs.userConfigs.batch_size"}},
		"group":       {[]step{mine(set(nil, "runSet"))}, []string{"removed runSet"}},
		"unknown field": {
			[]step{mine(set(nil, "artifacts", "futureSettings", "modes"))},
			[]string{"removed artifacts.futureSettings.modes"},
		},
		"target": {
			[]step{mine(set([]any{object{"hostname": "llm-train-0", "zone": "us-east4-a"}}, "workloadDetails", "targets"))},
			[]string{
				"removed workloadDetails.targets.llm-train-0.displayName",
				"removed workloadDetails.targets.llm-train-0.instanceId",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, Behaviour{UnknownFields: true, CompletedWritable: true})
			h.startRival(SDKNewest)
			for _, step := range tc.steps {
				header := http.Header{}
				if step.rival {
					header.Set("User-Agent", rivalUserAgent)
				}
				run := edited(h.fetch(hashedID).body, step.edit)
				got := h.await(h.doWith(t.Context(), http.MethodPatch, testRuns+"/"+hashedID+"?updateMask=*", run, header))
				expect(t, "outcome", "ok", got.outcome())
			}
			var got []string
			for _, violation := range h.Violations() {
				got = append(got, strings.TrimPrefix(violation, "proj-w/us-east4/"+hashedID+": "))
			}
			expect(t, "violations", tc.want, got)
		})
	}
}

func TestServiceFieldsAreProtectedInOwnRun(t *testing.T) {
	h := serve(t, Behaviour{UnknownFields: true})
	h.seed("r", makeRun(set("Mine", "displayName")))
	h.edit("r", set("Still mine", "displayName"), set(nil, "futureSettings", "enabled"))
	expect(t, "violations", []string{"proj-w/us-east4/r: removed futureSettings.enabled"}, h.Violations())
}

func TestLosingARaceIsNoViolation(t *testing.T) {
	h := serve(t, Behaviour{})
	process := h.startRival(SDKNewest)
	active := h.fetch(hashedID).body
	expect(t, "exit", nil, process.Exit(t.Context(), ExitSIGTERM))
	expect(t, "outcome", "409 ABORTED", h.patch(hashedID, active).outcome())
	expect(t, "violations", nil, h.Violations())
}
