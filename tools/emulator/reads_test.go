package emulator

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestProjectInAnswers(t *testing.T) {
	number := projectNumber("proj-w")
	for name, tc := range map[string]struct {
		behaviour Behaviour
		want      string
	}{
		"number": {Behaviour{}, number},
		"ID":     {Behaviour{ProjectIDInAnswers: true}, "proj-w"},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, tc.behaviour)
			op := h.await(h.post("r", makeRun())).body
			run := h.do(http.MethodGet, "projects/"+number+"/locations/us-east4/machineLearningRuns/r", nil).body
			for _, path := range []string{text(op, "name"), text(run, "name"), text(run, "workloadDetails", "gke", "cluster")} {
				expect(t, path, true, strings.HasPrefix(path, "projects/"+tc.want+"/"))
			}
			expect(t, "sending it back", "ok", h.await(h.patch("r", run)).outcome())
			expect(t, "runs", []Run{{
				Project: "proj-w", Region: "us-east4", ID: "r", Phase: "ACTIVE", DisplayName: "r", Tools: []string{"xprof"},
				Workload: Workload{testCluster, "team-a", "JobSet", "llm-train", testTime()},
			}}, h.Runs())
		})
	}
}

func TestListSelects(t *testing.T) {
	h := serve(t, Behaviour{WorkloadKey: NoWorkloadRule})
	h.seed("c", makeRun(set("x AND y", "runSet")))
	h.time.Step(time.Second)
	h.seed("a", makeRun(set("g", "runSet"), set("FAILED", "runPhase")))
	h.time.Step(time.Second)
	h.seed("b", makeRun(set("g", "runSet")))
	h.await(h.do(http.MethodPost, "projects/proj-w/locations/us-west1/machineLearningRuns", makeRun()))

	filter := func(f string) string { return "filter=" + url.QueryEscape(f) }
	for name, tc := range map[string]struct{ query, want string }{
		"everything":       {"", "a b c"},
		"before":           {filter(`create_time < "2026-09-01T12:00:08Z"`), "c"},
		"until":            {filter(`create_time<="2026-09-01T08:00:08-04:00"`), "a c"},
		"after":            {filter(`create_time > "2026-09-01T12:00:08Z"`), "b"},
		"since":            {filter(`create_time >= "2026-09-01T12:00:08Z"`), "a b"},
		"ID":               {filter(`run_id = "b"`), "b"},
		"group and state":  {filter(`run_set = "g" AND state = STATE_ACTIVE`), "b"},
		"AND in a string":  {filter(`run_set = "x AND y"`), "c"},
		"newest first":     {"order_by=create_time+desc", "b a c"},
		"OR":               {filter(`run_id = "a" OR run_id = "b"`), wantInvalid},
		"labels":           {filter(`labels.k = "v"`), wantInvalid},
		"unknown field":    {filter(`cluster = "c"`), wantInvalid},
		"phase as a state": {filter(`state = ACTIVE`), wantInvalid},
		"ordered text":     {filter(`run_id > "a"`), wantInvalid},
		"bad time":         {filter(`create_time > "today"`), wantInvalid},
		"bad order":        {"orderBy=etag", wantInvalid},
		"bad size":         {"pageSize=-1", wantInvalid},
		"bad token":        {"pageToken=x", wantInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			ids, page := h.listIDs(tc.query)
			if page.status != http.StatusOK {
				ids = []string{page.outcome()}
			}
			expect(t, "list", tc.want, strings.Join(ids, " "))
		})
	}
}

func TestListPages(t *testing.T) {
	h := serve(t, Behaviour{WorkloadKey: NoWorkloadRule})
	_, empty := h.listIDs("")
	expect(t, "empty page", object{}, empty.body)
	for _, id := range "bcdefghijklm" {
		h.seed(string(id), makeRun())
	}
	ids, first := h.listIDs("")
	expect(t, "first page", "bcdefghijk", strings.Join(ids, ""))

	h.seed("a", makeRun())
	next := "page_size=2&page_token=" + text(first.body, "nextPageToken")
	ids, last := h.listIDs(next)
	expect(t, "last page", "lm", strings.Join(ids, ""))
	expect(t, "token after the last page", nil, last.body["nextPageToken"])
	_, reordered := h.listIDs(next + "&orderBy=create_time")
	expect(t, "token of another query", wantInvalid, reordered.outcome())

	size, _ := parsePageSize("5000")
	expect(t, "largest page", 1000, size)
}

func TestNotFound(t *testing.T) {
	h := serve(t, Behaviour{})
	expect(t, "run", wantMissing, h.fetch("r").outcome())
	expect(t, "update", wantMissing, h.patch("r", makeRun(set("e", "etag"))).outcome())
	expect(t, "operation", wantMissing, h.do(http.MethodGet, testParent+"/operations/o", nil).outcome())
	expect(t, "path", wantMissing, h.do(http.MethodGet, testParent+"/clusters", nil).outcome())
}
