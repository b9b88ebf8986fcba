package emulator

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	wantInvalid = "400 INVALID_ARGUMENT"
	wantFrozen  = "400 FAILED_PRECONDITION"
	wantExists  = "409 ALREADY_EXISTS"
	wantMissing = "404 NOT_FOUND"
)

func TestCreateChecksTheRun(t *testing.T) {
	tooMany := object{}
	for i := range maxLabels + 1 {
		tooMany["k"+strconv.Itoa(i)] = ""
	}
	foreign := setGKE("projects/other/locations/us-east4/clusters/c", "cluster")
	for name, tc := range map[string]struct {
		behaviour Behaviour
		edit      edit
		want      string
	}{
		"no orchestrator":         {edit: set(nil, "orchestrator"), want: wantInvalid},
		"GKE without a workload":  {edit: set(nil, "workloadDetails"), want: wantInvalid},
		"no namespace":            {edit: setGKE(nil, "namespace"), want: wantInvalid},
		"no creation time":        {edit: setGKE(nil, "createTime"), want: wantInvalid},
		"short cluster name":      {edit: setGKE("worker-a", "cluster"), want: wantInvalid},
		"unknown phase":           {edit: set("CANCELLED", "runPhase"), want: wantInvalid},
		"field of the wrong type": {edit: set(true, "displayName"), want: wantInvalid},
		"empty tool":              {edit: set([]any{object{}}, "tools"), want: wantInvalid},
		"artifacts with no path":  {edit: set(object{}, "artifacts"), want: wantInvalid},
		"gcs_path":                {edit: set("gs://b", "artifacts", "gcs_path"), want: "ok"},
		"both spellings":          {edit: set(object{"gcs_path": "gs://b", "gcsPath": "gs://b"}, "artifacts"), want: wantInvalid},
		"empty label value":       {edit: set("", "labels", "a-b_c"), want: "ok"},
		"label key from a digit":  {edit: set("v", "labels", "1a"), want: wantInvalid},
		"dot in a label value":    {edit: set("3.1", "labels", "a"), want: wantInvalid},
		"64 characters in value":  {edit: set(strings.Repeat("a", 64), "labels", "a"), want: wantInvalid},
		"65 labels":               {edit: set(tooMany, "labels"), want: wantInvalid},
		"foreign cluster":         {edit: foreign, want: "ok"},
		"foreign cluster refused": {Behaviour{RefuseForeignCluster: true}, foreign, wantInvalid},
		"own cluster by number": {
			Behaviour{RefuseForeignCluster: true},
			setGKE("/projects/"+projectNumber("proj-w")+"/locations/us-east4/clusters/c", "cluster"), "ok",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, tc.behaviour)
			expect(t, "outcome", tc.want, h.await(h.post("r", makeRun(tc.edit))).outcome())
		})
	}
}

func TestCreateTakesAnID(t *testing.T) {
	for name, tc := range map[string]struct{ query, want string }{
		"snake case":           {"machine_learning_run_id=r", "ok"},
		"long, from a digit":   {"machineLearningRunId=7" + strings.Repeat("a", 72), "ok"},
		"made by the server":   {"", "ok"},
		"with a slash":         {"machineLearningRunId=a%2Fb", wantInvalid},
		"in both spellings":    {"machineLearningRunId=a&machine_learning_run_id=a", wantInvalid},
		"under the wrong name": {"runId=r", wantInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, Behaviour{})
			expect(t, "outcome", tc.want, h.await(h.do(http.MethodPost, testRuns+"?"+tc.query, makeRun())).outcome())
		})
	}
}

func TestCreateFillsDefaultsAndIgnoresReadOnlyFields(t *testing.T) {
	h := serve(t, Behaviour{ProjectIDInAnswers: true})
	got := h.seed("r", makeRun(set(nil, "tools"), set("gs://b", "artifacts", "gcs_path"),
		set("x", "name"), set("STATE_FAILED", "state"), set("2020-01-01T00:00:00Z", "createTime")))
	expect(t, "run", makeRun(
		set(testRuns+"/r", "name"), set("r", "displayName"), set("gs://b", "artifacts", "gcsPath"), set(got["etag"], "etag"),
		set("2026-09-01T12:00:07.000000000Z", "createTime"), set("2026-09-01T12:00:07.000000000Z", "updateTime"),
		set("0001-01-01T00:00:00Z", "endTime"),
	), got)
}

func TestConflicts(t *testing.T) {
	later := setGKE("2026-09-01T12:00:08Z", "createTime")
	for name, tc := range map[string]struct {
		behaviour Behaviour
		id        string
		edits     []edit
		want      string
		wantNamed bool
	}{
		"same ID":            {id: "first", edits: []edit{later}, want: wantExists, wantNamed: true},
		"same workload":      {id: "second", want: "code 6", wantNamed: true},
		"same time, in EDT":  {id: "second", edits: []edit{setGKE("2026-09-01T08:00:07-04:00", "createTime")}, want: "code 6", wantNamed: true},
		"leading slash":      {id: "second", edits: []edit{setGKE("/"+testCluster, "cluster")}, want: "code 6", wantNamed: true},
		"name reused":        {id: "second", edits: []edit{later}, want: "ok"},
		"key without a time": {Behaviour{WorkloadKey: KeyWithoutCreateTime}, "second", []edit{later}, "code 6", true},
		"no workload rule":   {Behaviour{WorkloadKey: NoWorkloadRule}, "second", nil, "ok", false},
		"always 409":         {Behaviour{Conflicts: ConflictAlways409}, "second", nil, wantExists, true},
		"always code 6":      {Behaviour{Conflicts: ConflictAlwaysCode6}, "first", nil, "code 6", true},
		"unnamed ID":         {Behaviour{Conflicts: ConflictWithoutResourceInfo}, "first", nil, wantExists, false},
		"unnamed workload":   {Behaviour{Conflicts: ConflictWithoutResourceInfo}, "second", nil, "code 6", false},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, tc.behaviour)
			first := text(h.seed("first", makeRun()), "name")
			got := h.await(h.post(tc.id, makeRun(tc.edits...)))
			expect(t, "outcome", tc.want, got.outcome())
			expect(t, "named in the details", tc.wantNamed, got.detail("resourceName") == first)
			expect(t, "named in the text", tc.wantNamed, strings.Contains(text(got.body, "error", "message"), "first"))
		})
	}
}

func TestUpdateIsRefused(t *testing.T) {
	stale := set("old", "etag")
	completed, listing := set("COMPLETED", "runPhase"), set("true", "labels", listExistingLabel)
	for name, tc := range map[string]struct {
		behaviour     Behaviour
		stored, edits []edit
		query         string
		want          string
	}{
		"not in snake case":      {query: "update_mask=*", want: "ok"},
		"without a mask":         {query: "", want: wantInvalid},
		"with a field mask":      {query: "updateMask=labels", want: wantInvalid},
		"without an etag":        {edits: []edit{set(nil, "etag")}, query: "updateMask=*", want: wantInvalid},
		"as aborted":             {edits: []edit{stale}, query: "updateMask=*", want: "409 ABORTED"},
		"with code 10":           {Behaviour{StaleEtag: StaleCode10}, nil, []edit{stale}, "updateMask=*", "code 10"},
		"as a precondition":      {Behaviour{StaleEtag: StaleFailedPrecondition}, nil, []edit{stale}, "updateMask=*", wantFrozen},
		"once completed":         {stored: []edit{completed}, query: "updateMask=*", want: wantFrozen},
		"not once failed":        {stored: []edit{set("FAILED", "runPhase")}, query: "updateMask=*", want: "ok"},
		"not if writable":        {Behaviour{CompletedWritable: true}, []edit{completed}, nil, "updateMask=*", "ok"},
		"if made to list":        {Behaviour{CompletedWritable: true}, []edit{listing}, nil, "updateMask=*", wantFrozen},
		"for another's workload": {edits: []edit{setGKE("other", "id")}, query: "updateMask=*", want: "code 6"},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, tc.behaviour)
			h.seed("other", makeRun(setGKE("other", "id")))
			before := h.seed("r", makeRun(tc.stored...))
			got := h.await(h.do(http.MethodPatch, testRuns+"/r?"+tc.query, edited(before, tc.edits...)))
			expect(t, "outcome", tc.want, got.outcome())
			expect(t, "etag changed", tc.want == "ok", h.fetch("r").body["etag"] != before["etag"])
		})
	}
}

func TestListingLabelCompletesOnlyOnCreate(t *testing.T) {
	h := serve(t, Behaviour{WorkloadKey: NoWorkloadRule})
	listing := set("true", "labels", listExistingLabel)
	expect(t, "on create", "COMPLETED", text(h.seed("a", makeRun(listing)), "runPhase"))
	h.seed("b", makeRun())
	expect(t, "on update", "ACTIVE", text(h.edit("b", listing).body, "response", "runPhase"))
}

func TestFullUpdateLosesOmittedFields(t *testing.T) {
	h := serve(t, Behaviour{UnknownFields: true})
	bucket := set("gs://b", "artifacts", "gcsPath")
	before := h.seed("r", makeRun(bucket, set("Name", "displayName"), set("v", "labels", "k")))
	h.time.Step(time.Second)
	after := child(h.await(h.patch("r", makeRun(bucket, set(before["etag"], "etag")))).body, "response")

	for _, path := range [][]string{{}, {"artifacts"}, {"workloadDetails"}, {"workloadDetails", "gke"}} {
		expect(t, "unknown field before", true, child(before, path...)["futureSettings"] != nil)
		expect(t, "unknown field after", nil, child(after, path...)["futureSettings"])
	}
	expect(t, "labels", nil, after["labels"])
	expect(t, "display name", "r", after["displayName"])
	expect(t, "creation time", before["createTime"], after["createTime"])
	expect(t, "update time", "2026-09-01T12:00:08.000000000Z", after["updateTime"])
}

func TestWorkloadDetailsMaskFillsTargetsAndKeepsTheRest(t *testing.T) {
	h := serve(t, Behaviour{})
	run := h.seed("r", makeRun(set("Name", "displayName")))
	body := object{"etag": run["etag"], "workloadDetails": run["workloadDetails"], "displayName": "ignored"}
	after := child(h.await(h.do(http.MethodPatch, testRuns+"/r?updateMask=workload_details", body)).body, "response")
	expect(t, "display name", "Name", after["displayName"])
	expect(t, "has targets", true, hasTargets(after))
}

func TestDelete(t *testing.T) {
	targets := []edit{set([]any{object{"hostname": "h"}}, "workloadDetails", "targets")}
	for name, tc := range map[string]struct {
		stored       []edit
		target, want string
	}{
		"a run":                {nil, "r", "ok"},
		"a missing run":        {nil, "other", wantMissing},
		"with a stale etag":    {nil, "r?etag=old", "409 ABORTED"},
		"with children":        {targets, "r", wantFrozen},
		"with children, force": {targets, "r?force=true", "ok"},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, Behaviour{})
			h.seed("r", makeRun(tc.stored...))
			expect(t, "outcome", tc.want, h.await(h.do(http.MethodDelete, testRuns+"/"+tc.target, nil)).outcome())
			expect(t, "gone", tc.want == "ok", len(h.Runs()) == 0)
			expect(t, "blamed", tc.want == "ok", len(h.Violations()) == 1)
		})
	}
}
