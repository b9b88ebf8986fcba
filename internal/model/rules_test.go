package model

import (
	"strings"
	"testing"

	"k8s.io/utils/ptr"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestTheFirstRuleThatMatchesGivesTheHint(t *testing.T) {
	rules := NewCauseRules([]CauseRule{{ExitCodes: []int{42}, Hint: "own code"}, {ExitCodes: []int{7}, Message: "CUDA", Hint: "own both"}})
	for _, tc := range []struct {
		code               int32
		message, log, want string
	}{
		{42, "", "CUDA error", "own code"},
		{7, "CUDA error", "", "own both"},
		{7, "KeyError", "", ""},
		{1, "RuntimeError: CUDA error: device-side assert triggered", "", "CUDA_LAUNCH_BLOCKING"},
		{1, "", "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", "GPU ran out"},
		{1, "", "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1)", "another rank"},
		{1, "NCCL error", "NVRM: Xid (PCI:0000:3b:00): 79", "reported a fault"},
		{1, "", "RESOURCE_EXHAUSTED: XLA:TPU compile permanent error. Ran out of memory in memory space hbm", "TPU ran out"},
		{1, "", "RuntimeError: Unable to initialize backend 'tpu'", "TPU slice"},
		{1, "", "NCCL INFO comm 0x1 rank 0 - Init COMPLETE\nusing CUDA 12 on an oxide\nValueError", ""},
	} {
		got := ptr.Deref(rules.Find(&v1alpha1.Interruption{ExitCode: tc.code, Message: tc.message}, rules.Match(tc.log)), CauseRule{})
		if !strings.Contains(got.Hint, tc.want) || (got.Hint == "") != (tc.want == "") || got.Cause != "" {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}
