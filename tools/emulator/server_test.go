package emulator

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
)

func TestOnWrite(t *testing.T) {
	for name, tc := range map[string]struct {
		dropAt    string
		run       object
		want      string
		wantCalls []string
		wantRuns  int
	}{
		"watching":      {"", makeRun(), "ok", []string{"POST r false 0", "POST r true 1"}, 1},
		"drop before":   {"POST r false 0", makeRun(), "dropped", []string{"POST r false 0"}, 0},
		"drop after":    {"POST r true 1", makeRun(), "dropped", []string{"POST r false 0", "POST r true 1"}, 1},
		"refused write": {"", object{}, wantInvalid, []string{"POST r false 0"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, Behaviour{Operations: OperationsImmediate})
			var mu sync.Mutex
			var calls []string
			h.OnWrite(func(r Request, applied bool) bool {
				mu.Lock()
				defer mu.Unlock()
				// Runs would deadlock if the hook ran under the server's lock.
				calls = append(calls, fmt.Sprint(r.Method, " ", r.RunID, " ", applied, " ", len(h.Runs())))
				return calls[len(calls)-1] == tc.dropAt
			})
			expect(t, "outcome", tc.want, h.post("r", tc.run).outcome())
			expect(t, "runs", tc.wantRuns, len(h.Runs()))
			h.fetch("r")
			h.startRival(WorkloadMonitoring)

			mu.Lock()
			defer mu.Unlock()
			expect(t, "calls", tc.wantCalls, calls)
		})
	}
}

func TestRequests(t *testing.T) {
	h := serve(t, Behaviour{Operations: OperationsImmediate})
	h.startRival(WorkloadMonitoring)
	h.doWith(t.Context(), http.MethodGet, "projects/"+projectNumber("proj-w")+"/locations/us-east4/machineLearningRuns/r",
		nil, http.Header{"Authorization": {"Bearer test"}})
	expect(t, "requests", []Request{
		{Method: "POST", Project: "proj-w", Region: "us-east4", RunID: hashedID, Rival: true, Status: 200},
		{Method: "GET", Project: "proj-w", Region: "us-east4", RunID: "r", Authorized: true, Status: 404},
	}, h.Requests())
}
