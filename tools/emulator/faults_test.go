package emulator

import (
	"context"
	"net/http"
	"testing"
)

func TestFaults(t *testing.T) {
	const denied = "403 PERMISSION_DENIED"
	for name, tc := range map[string]struct {
		fault                    Fault
		region, want, wantReason string
	}{
		"unavailable":        {Unavailable, "us-west1", "503 UNAVAILABLE", ""},
		"API disabled":       {APIDisabled, "us-west1", denied, "SERVICE_DISABLED"},
		"permission denied":  {PermissionDenied, "us-west1", denied, "IAM_PERMISSION_DENIED"},
		"region unsupported": {RegionUnsupported, "us-west1", denied, "LOCATION_POLICY_VIOLATED"},
		"us-east5":           {NoFault, "us-east5", denied, "LOCATION_POLICY_VIOLATED"},
		"a zone":             {NoFault, "us-west1-c", denied, "LOCATION_POLICY_VIOLATED"},
		"none":               {NoFault, "europe-west10", "ok", ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, Behaviour{})
			h.SetFault("proj-w", tc.region, tc.fault)
			got := h.do(http.MethodGet, "projects/proj-w/locations/"+tc.region+"/machineLearningRuns", nil)
			expect(t, "outcome", tc.want, got.outcome())
			expect(t, "reason", tc.wantReason, got.detail("reason"))
			expect(t, "another region", "ok", h.do(http.MethodGet, testRuns, nil).outcome())
		})
	}
}

func TestHangEnds(t *testing.T) {
	for name, tc := range map[string]struct {
		end  func(h *harness, leave func())
		want string
	}{
		"when cleared":           {func(h *harness, _ func()) { h.SetFault("proj-w", "us-east4", NoFault) }, "pending"},
		"when replaced":          {func(h *harness, _ func()) { h.SetFault("proj-w", "us-east4", Unavailable) }, "503 UNAVAILABLE"},
		"when the client leaves": {func(_ *harness, leave func()) { leave() }, "dropped"},
		"on Close":               {func(h *harness, _ func()) { h.Close() }, "dropped"},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, Behaviour{})
			h.SetFault("proj-w", "us-east4", Hang)
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			replies := make(chan reply, 1)
			go func() { replies <- h.doWith(ctx, http.MethodPost, testRuns, makeRun(), http.Header{}) }()
			h.eventually("the request arrives", func() bool { return len(h.Requests()) == 1 })

			expect(t, "another project", "ok",
				h.do(http.MethodGet, "projects/other/locations/us-east4/machineLearningRuns", nil).outcome())
			expect(t, "status while hung", 0, h.Requests()[0].Status)
			tc.end(h, leave)
			expect(t, "outcome", tc.want, (<-replies).outcome())
		})
	}
}

func TestThrottle(t *testing.T) {
	h := serve(t, Behaviour{})
	h.SetBehaviour(Behaviour{ThrottleEvery: 2})
	var got []string
	for range 6 {
		r := h.do(http.MethodGet, testRuns, nil)
		got = append(got, r.outcome()+"/"+r.header.Get("Retry-After"))
	}
	expect(t, "outcomes",
		[]string{"ok/", "429 RESOURCE_EXHAUSTED/1", "ok/", "503 UNAVAILABLE/", "ok/", "429 RESOURCE_EXHAUSTED/1"}, got)
}
