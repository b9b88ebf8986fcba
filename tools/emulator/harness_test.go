package emulator

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
)

const (
	testParent  = "projects/proj-w/locations/us-east4"
	testRuns    = testParent + "/machineLearningRuns"
	testCluster = "projects/proj-w/locations/us-east4-b/clusters/worker-a"
)

func testTime() time.Time { return time.Date(2026, 9, 1, 12, 0, 7, 0, time.UTC) }

// harness is a server and a client of it that is not a rival.
type harness struct {
	*Server
	t      *testing.T
	client *http.Client
	time   *clocktesting.FakeClock
}

// serve stops the server's clock, so a pending write stays so until it is polled.
func serve(t *testing.T, b Behaviour) *harness {
	t.Helper()
	stopped := clocktesting.NewFakeClock(testTime())
	h := serveWith(t, b, stopped)
	h.time = stopped
	return h
}

func serveWith(t *testing.T, b Behaviour, c clock.PassiveClock) *harness {
	t.Helper()
	s, err := start(b, c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return &harness{Server: s, t: t, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
}

type reply struct {
	status int // 0 if there was none
	header http.Header
	body   object
}

// outcome reads "ok", "pending", "dropped", "409 ABORTED" or "code 6".
func (r reply) outcome() string {
	switch {
	case r.status == 0:
		return "dropped"
	case r.status != http.StatusOK:
		return strconv.Itoa(r.status) + " " + text(r.body, "error", "status")
	case r.body["error"] != nil:
		number, _ := child(r.body, "error")["code"].(float64)
		return "code " + strconv.Itoa(int(number))
	case r.body["metadata"] != nil && r.body["done"] == nil:
		return "pending"
	}
	return "ok"
}

// detail returns a field of the error's first detail.
func (r reply) detail(field string) string {
	for _, item := range items(child(r.body, "error"), "details") {
		detail, _ := item.(object)
		return text(detail, field)
	}
	return ""
}

func (h *harness) do(method, resource string, body object) reply {
	return h.doWith(h.t.Context(), method, resource, body, http.Header{})
}

func (h *harness) doWith(ctx context.Context, method, resource string, body object, header http.Header) reply {
	encoded, err := json.Marshal(body)
	if err != nil {
		h.t.Error(err)
	}
	request, err := http.NewRequestWithContext(ctx, method, h.Endpoint()+"/"+resource, bytes.NewReader(encoded))
	if err != nil {
		h.t.Error(err)
		return reply{}
	}
	request.Header = header
	response, err := h.client.Do(request)
	if err != nil {
		return reply{}
	}
	defer response.Body.Close()
	r := reply{status: response.StatusCode, header: response.Header}
	if err := json.NewDecoder(response.Body).Decode(&r.body); err != nil {
		h.t.Errorf("%s %s: %v", method, resource, err)
	}
	return r
}

func (h *harness) await(r reply) reply {
	if r.outcome() == "pending" {
		return h.do(http.MethodGet, text(r.body, "name"), nil)
	}
	return r
}

func (h *harness) post(id string, run object) reply {
	return h.do(http.MethodPost, testRuns+"?machineLearningRunId="+id, run)
}

func (h *harness) patch(id string, run object) reply {
	return h.do(http.MethodPatch, testRuns+"/"+id+"?updateMask=*", run)
}

func (h *harness) fetch(id string) reply { return h.do(http.MethodGet, testRuns+"/"+id, nil) }

// seed creates a run and returns it as the server shows it.
func (h *harness) seed(id string, run object) object {
	h.t.Helper()
	expect(h.t, "creating "+id, "ok", h.await(h.post(id, run)).outcome())
	return h.fetch(id).body
}

func (h *harness) edit(id string, edits ...edit) reply {
	return h.await(h.patch(id, edited(h.fetch(id).body, edits...)))
}

func (h *harness) listIDs(query string) (ids []string, page reply) {
	page = h.do(http.MethodGet, testRuns+"?"+query, nil)
	for _, item := range items(page.body, "machineLearningRuns") {
		run, _ := item.(object)
		ids = append(ids, path.Base(text(run, "name")))
	}
	return ids, page
}

func (h *harness) eventually(what string, holds func() bool) {
	h.t.Helper()
	err := wait.PollUntilContextTimeout(h.t.Context(), 5*time.Millisecond, 30*time.Second, true,
		func(context.Context) (bool, error) { return holds(), nil })
	if err != nil {
		h.t.Fatalf("waiting until %s: %v", what, err)
	}
}

type edit func(run object)

// set stores value at path; nil removes the field.
func set(value any, path ...string) edit {
	return func(run object) {
		last := len(path) - 1
		for _, name := range path[:last] {
			run = ensureChild(run, name)
		}
		run[path[last]] = value
		maps.DeleteFunc(run, func(_ string, value any) bool { return value == nil })
	}
}

func setGKE(value any, field string) edit { return set(value, "workloadDetails", "gke", field) }

func edited(run object, edits ...edit) object {
	run = clone(run)
	for _, apply := range edits {
		apply(run)
	}
	return run
}

// makeRun returns a valid run of the workload that testJobSet describes.
func makeRun(edits ...edit) object {
	return edited(object{
		"orchestrator": "GKE",
		"runPhase":     "ACTIVE",
		"tools":        []any{object{"xprof": object{}}},
		"workloadDetails": object{"gke": object{
			"id": "llm-train", "kind": "JobSet", "namespace": "team-a",
			"cluster": testCluster, "createTime": "2026-09-01T12:00:07Z",
		}},
	}, edits...)
}

func expect[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
