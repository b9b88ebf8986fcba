package emulator

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestFirstAnswer(t *testing.T) {
	for name, tc := range map[string]struct {
		mode         Operations
		want         string
		wantResponse bool
		wantRead     string
	}{
		"pending":          {OperationsPending, "pending", false, wantMissing},
		"immediate":        {OperationsImmediate, "ok", true, "ok"},
		"without response": {OperationsWithoutResponse, "ok", false, "ok"},
		"reply lost":       {OperationsReplyLost, "dropped", false, "ok"},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, Behaviour{Operations: tc.mode, ProjectIDInAnswers: true})
			got := h.post("r", makeRun())
			expect(t, "outcome", tc.want, got.outcome())
			expect(t, "has a response", tc.wantResponse, got.body["response"] != nil)
			expect(t, "names its target", tc.want != "dropped", text(got.body, "metadata", "target") == testRuns+"/r")
			expect(t, "read", tc.wantRead, h.fetch("r").outcome())
			expect(t, "second create", wantExists, h.post("r", makeRun()).outcome())
		})
	}
}

func TestPendingWriteLandsWithoutAPoll(t *testing.T) {
	h := serve(t, Behaviour{})
	h.post("r", makeRun())
	h.time.Step(pendingFor - time.Millisecond)
	expect(t, "runs just before", 0, len(h.Runs()))
	h.time.Step(time.Millisecond)
	expect(t, "runs when due", 1, len(h.Runs()))
}

func TestPollsOutOfOrderKeepTheOrderOfWrites(t *testing.T) {
	h := serve(t, Behaviour{WorkloadKey: NoWorkloadRule})
	created := h.post("r", makeRun())
	h.post("bystander", makeRun())
	h.await(h.do(http.MethodDelete, testRuns+"/r", nil))
	h.await(created)
	expect(t, "runs after the polls", 0, len(h.Runs()))
	h.time.Step(pendingFor)
	expect(t, "deleted run", wantMissing, h.fetch("r").outcome())
	expect(t, "bystander", "ok", h.fetch("bystander").outcome())
}

func TestOneOfConcurrentWritesWins(t *testing.T) {
	h := serve(t, Behaviour{})
	winners := func(write func(id string) reply) int32 {
		var won atomic.Int32
		var writers sync.WaitGroup
		for _, id := range []string{"a", "a", "b", "b", "c", "d"} {
			writers.Go(func() {
				if h.await(write(id)).outcome() == "ok" {
					won.Add(1)
				}
			})
		}
		writers.Wait()
		return won.Load()
	}
	expect(t, "creates", 1, winners(func(id string) reply { return h.post(id, makeRun()) }))
	id := h.Runs()[0].ID
	run := h.fetch(id).body
	expect(t, "updates", 1, winners(func(string) reply { return h.patch(id, run) }))
}
