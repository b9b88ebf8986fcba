package emulator

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/clock"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

// hashedID is what the Python SDK derives for testJobSet on worker-a.
const hashedID = "79602f22fc79fd59b673e217b5cbe692e6a5906abb80045ff25a7390ee1ea521"

func makeJobSet(namespace, name string, created time.Time) *jobset.JobSet {
	return &jobset.JobSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: metav1.NewTime(created)},
	}
}

func testJobSet() *jobset.JobSet { return makeJobSet("team-a", "llm-train", testTime()) }

func (h *harness) rival(p Producer) Rival {
	return Rival{Endpoint: h.Endpoint(), Producer: p, Project: "proj-w", Location: "us-east4-b", Cluster: "worker-a"}
}

func (h *harness) startRival(p Producer) *Process {
	h.t.Helper()
	process, err := h.rival(p).Start(h.t.Context(), testJobSet())
	if err != nil {
		h.t.Fatal(err)
	}
	return process
}

// onlyRun sums up the server's one run in a line.
func (h *harness) onlyRun() string {
	h.t.Helper()
	runs := h.Runs()
	if len(runs) != 1 {
		h.t.Fatalf("want one run, got %+v", runs)
	}
	r := runs[0]
	return fmt.Sprintf("%s %s %s %s %v by=%s k=%s list=%s", r.Phase, r.DisplayName, r.RunGroup, r.GCSPath, r.Tools,
		r.Labels["created_by"], r.Labels["k"], r.Labels[listExistingLabel])
}

func TestRivalIDsMatchTheSDK(t *testing.T) {
	for name, tc := range map[string]struct {
		producer Producer
		cluster  string
		js       *jobset.JobSet
		want     string
	}{
		"pinned by XManager": {
			XManager, "cluster-1", makeJobSet("test-ns", "my-jobset", time.Date(2023, 3, 28, 10, 40, 0, 0, time.UTC)),
			"b8b90f4909350e43f6ac04e5a50e5f89d8f0514661af52f40ddea9b4ade00aa1",
		},
		"fraction and local time": {
			WorkloadMonitoring, "worker-a",
			makeJobSet("team-a", "llm-train", testTime().Add(999*time.Millisecond).In(time.FixedZone("", 3600))), hashedID,
		},
		"dots": {
			SDKNewest, "worker-a", makeJobSet("team-a", "llama-3.1-70b", testTime()),
			"f599a9f853752624560cff74f48c2f6e03bb14d0a7ae616fe3633cbb5545c7d0",
		},
		"legacy": {
			SDKLegacyID, "mldiag-prod-cluster",
			makeJobSet("diagon", "mldiag-prod-demo-jobset", time.Date(2026, 2, 5, 11, 2, 1, 0, time.UTC)),
			"mldiag-prod-cluster-diagon-jobset-mldiag-prod-demo-jobset-20260205-110201",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, Behaviour{})
			rival := h.rival(tc.producer)
			rival.Cluster = tc.cluster
			process, err := rival.Start(t.Context(), tc.js)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, "ID", tc.want, process.RunID())
			expect(t, "stored ID", tc.want, h.Runs()[0].ID)
		})
	}
}

func TestOnlyTheSDKTakesAScriptsTime(t *testing.T) {
	submitted := testTime().Add(time.Minute)
	for producer, want := range map[Producer]time.Time{SDKNewest: testTime(), WorkloadMonitoring: submitted, XManager: submitted} {
		t.Run(producer.String(), func(t *testing.T) {
			h := serve(t, Behaviour{})
			rival := h.rival(producer)
			rival.ScriptTime = testTime()
			process, err := rival.Start(t.Context(), makeJobSet("team-a", "llm-train", submitted))
			if err != nil {
				t.Fatal(err)
			}
			expect(t, "the workload's time", want, h.Runs()[0].Workload.CreatedAt)
			expect(t, "has the ID of the script's time", producer == SDKNewest, process.RunID() == hashedID)
		})
	}
}

func TestRivalGoesFirst(t *testing.T) {
	const sdk = "ACTIVE sdk-llm-train sdk-group gs://sdk-bucket/llm-train [xprof] by=diagon_sdk k= list="
	for producer, want := range map[Producer]string{
		SDKLate2025: sdk, SDKGetsFirst: sdk, SDKFollowsConflict: sdk, SDKNewest: sdk, SDKLegacyID: sdk,
		WorkloadMonitoring: "ACTIVE llm-train-20260901T120007   [smon] by=workload_monitoring k= list=",
		XManager:           "ACTIVE xmanager-llm-train xmanager-group gs://xmanager-bucket/llm-train [xprof] by=xmanager k= list=true",
	} {
		for name, behaviour := range map[string]Behaviour{
			"default":          {},
			"without response": {Operations: OperationsWithoutResponse},
			"reply lost":       {Operations: OperationsReplyLost},
			"lost, code 6":     {Operations: OperationsReplyLost, Conflicts: ConflictAlwaysCode6},
			"lost, unnamed":    {Operations: OperationsReplyLost, Conflicts: ConflictWithoutResourceInfo},
		} {
			t.Run(producer.String()+"/"+name, func(t *testing.T) {
				t.Parallel()
				h := serve(t, behaviour)
				h.startRival(producer)
				expect(t, "run", want, h.onlyRun())
				expect(t, "workload", Workload{testCluster, "team-a", "JobSet", "llm-train", testTime()}, h.Runs()[0].Workload)
			})
		}
	}
}

func TestRivalMeetsARun(t *testing.T) {
	const (
		untouched = "FAILED Mine g  [smon] by=me k=v list="
		takenOver = "ACTIVE sdk-llm-train g gs://sdk-bucket/llm-train [smon xprof] by=me k=v list="
	)
	unnamed := Behaviour{Conflicts: ConflictWithoutResourceInfo}
	for name, tc := range map[string]struct {
		behaviour Behaviour
		producer  Producer
		id        string
		want      string
		wantErr   error
		wantID    string
	}{
		"late 2025 fails":              {producer: SDKLate2025, id: hashedID, want: untouched, wantErr: ErrRunExists},
		"gets first reopens":           {producer: SDKGetsFirst, id: hashedID, want: "ACTIVE Mine g  [smon] by=me k=v list=", wantID: hashedID},
		"gets first does not follow":   {producer: SDKGetsFirst, id: "r", want: untouched, wantID: hashedID},
		"2026 follows":                 {producer: SDKFollowsConflict, id: "r", want: takenOver, wantID: "r"},
		"legacy follows":               {producer: SDKLegacyID, id: hashedID, want: takenOver, wantID: hashedID},
		"unnamed, under its own ID":    {unnamed, SDKFollowsConflict, hashedID, takenOver, nil, hashedID},
		"unnamed, under another ID":    {unnamed, SDKFollowsConflict, "r", untouched, nil, hashedID},
		"monitoring leaves fields be":  {producer: WorkloadMonitoring, id: "r", want: untouched, wantID: "r"},
		"newest replaces the labels":   {producer: SDKNewest, id: hashedID, want: "ACTIVE sdk-llm-train g gs://sdk-bucket/llm-train [smon xprof] by=diagon_sdk k= list=", wantID: hashedID},
		"XManager merges in its label": {producer: XManager, id: "r", want: "FAILED xmanager-llm-train xmanager-group gs://xmanager-bucket/llm-train [smon] by=xmanager k=v list=true", wantID: "r"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := serve(t, tc.behaviour)
			h.seed(tc.id, makeRun(set("FAILED", "runPhase"), set("Mine", "displayName"), set("g", "runSet"),
				set([]any{object{"smon": object{}}}, "tools"), set(object{"created_by": "me", "k": "v"}, "labels")))
			process, err := h.rival(tc.producer).Start(t.Context(), testJobSet())
			if !errors.Is(err, tc.wantErr) {
				t.Fatalf("Start gave %v, want %v", err, tc.wantErr)
			}
			expect(t, "run", tc.want, h.onlyRun())
			if err == nil {
				expect(t, "ID", tc.wantID, process.RunID())
			}
		})
	}
}

func TestRivalOutlastsPendingWrites(t *testing.T) {
	for name, stale := range map[string]StaleEtag{
		"aborted": StaleAborted, "code 10": StaleCode10, "failed precondition": StaleFailedPrecondition,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := serveWith(t, Behaviour{StaleEtag: stale}, clock.RealClock{})
			h.post(hashedID, makeRun())
			process := h.startRival(WorkloadMonitoring)
			h.patch(hashedID, edited(h.fetch(hashedID).body, set("Mine", "displayName")))
			expect(t, "exit", nil, process.Exit(t.Context(), ExitClean))
			expect(t, "run", "COMPLETED Mine   [smon xprof] by= k= list=", h.onlyRun())
		})
	}
}

func TestRivalOutlastsThrottling(t *testing.T) {
	t.Parallel()
	h := serve(t, Behaviour{Operations: OperationsImmediate, ThrottleEvery: 2})
	expect(t, "exit", nil, h.startRival(WorkloadMonitoring).Exit(t.Context(), ExitClean))
	var statuses []int
	for _, r := range h.Requests() {
		statuses = append(statuses, r.Status)
	}
	expect(t, "statuses", []int{200, 429, 200, 503, 200}, statuses)
}

func TestRivalExit(t *testing.T) {
	exits := []Exit{ExitClean, ExitException, ExitSIGTERM, ExitKilled, ExitNonZero}
	oldSDK := []string{"COMPLETED", "COMPLETED", "FAILED", "ACTIVE", "COMPLETED"}
	newSDK := []string{"COMPLETED", "FAILED", "FAILED", "ACTIVE", "FAILED"}
	for producer, want := range map[Producer][]string{
		SDKLate2025: oldSDK, SDKGetsFirst: oldSDK, SDKLegacyID: oldSDK, SDKFollowsConflict: newSDK, SDKNewest: newSDK,
		WorkloadMonitoring: {"COMPLETED", "FAILED", "FAILED", "FAILED", "FAILED"},
		XManager:           {"ACTIVE", "ACTIVE", "ACTIVE", "ACTIVE", "ACTIVE"},
	} {
		t.Run(producer.String(), func(t *testing.T) {
			var got []string
			for _, how := range exits {
				h := serve(t, Behaviour{})
				expect(t, "exit", nil, h.startRival(producer).Exit(t.Context(), how))
				got = append(got, h.Runs()[0].Phase)
			}
			expect(t, "phases", want, got)
		})
	}
}

func TestRivalToleratesAFrozenRun(t *testing.T) {
	h := serve(t, Behaviour{})
	h.seed(hashedID, makeRun(set("COMPLETED", "runPhase")))
	before := h.onlyRun()
	expect(t, "exit", nil, h.startRival(SDKNewest).Exit(t.Context(), ExitSIGTERM))
	expect(t, "run", before, h.onlyRun())
}

func TestRivalReportsLastingFailures(t *testing.T) {
	h := serve(t, Behaviour{})
	h.SetFault("proj-w", "us-east4", PermissionDenied)
	_, err := h.rival(SDKGetsFirst).Start(t.Context(), testJobSet())
	expect(t, "is a denial", true, hasCode(err, codePermissionDenied))

	h.SetFault("proj-w", "us-east4", Unavailable)
	ctx, cancel := context.WithTimeout(t.Context(), 4*rivalPause)
	defer cancel()
	_, err = h.rival(SDKNewest).Start(ctx, testJobSet())
	expect(t, "is a timeout", true, errors.Is(err, context.DeadlineExceeded))
}

func TestXManagerReadsItsVariables(t *testing.T) {
	js := testJobSet()
	err := json.Unmarshal([]byte(`{"replicatedJobs": [{"template": {"spec": {"template": {"spec": {"containers": [
		{"env": [{"name": "OTHER", "value": "x"}]},
		{"env": [
			{"name": "XMC_MANAGED_XPROF_DISPLAY_NAME", "value": "Trial"},
			{"name": "XMC_MANAGED_XPROF_RUN_GROUP", "value": "sweep"},
			{"name": "XMC_MANAGED_XPROF_GCS_OBJECT_FOLDER", "value": "gs://b/p"}]},
		{"env": [{"name": "XMC_MANAGED_XPROF_DISPLAY_NAME", "value": "ignored"}]}
	]}}}}}]}`), &js.Spec)
	if err != nil {
		t.Fatal(err)
	}
	h := serve(t, Behaviour{})
	if _, err := h.rival(XManager).Start(t.Context(), js); err != nil {
		t.Fatal(err)
	}
	expect(t, "run", "ACTIVE Trial sweep gs://b/p [xprof] by=xmanager k= list=true", h.onlyRun())
}
