package report

import (
	"fmt"
	"testing"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/cause"
)

func crashed(log *cause.Log, second int, listed bool) {
	log.Note(cause.Stop{ID: fmt.Sprint(second), Began: at(second - 1), At: at(second), Pod: "p", Container: "main", ExitCode: 1}, cause.Circumstances{Listed: listed})
}

func TestCrashLoopIsCountedInOneEntry(t *testing.T) {
	const crashes = 500
	for _, writeEvery := range []int{1, 30} {
		account, status := troubled(0), v1alpha1.JobSetReportStatus{}
		account.Interruptions = nil
		for second := 1; second <= crashes; second++ {
			if crashed(&account.Interruptions, 10+second, false); second%writeEvery == 0 || second == crashes {
				status = merged(&status, account, at(1000))
			}
		}
		// A new spoke finds only the last crash on the pod.
		account.Interruptions = nil
		crashed(&account.Interruptions, 10+crashes, true)
		status = merged(&status, account, at(1001))
		if got := status.Interruptions; len(got) != listedCrashes || model.CountOf(got) != crashes || !status.FirstFailure.At.Equal(model.Stamp(at(11))) {
			t.Errorf("with a write every %d s: %d entries count %d, and the first failure is %+v", writeEvery, len(got), model.CountOf(got), status.FirstFailure)
		}
	}
}

func TestFirstFailureIsWithdrawnIfThePodWasDisrupted(t *testing.T) {
	account := troubled(0)
	account.Interruptions = nil
	account.Interruptions.Note(cause.Stop{ID: "crash", At: at(5), Pod: "p", Container: "main", ExitCode: 143}, cause.Circumstances{})
	before := stored(t, account)
	account.Interruptions.Note(cause.Stop{ID: "end", How: cause.Disrupted, At: at(5), Pod: "p", Reason: "Terminated"}, cause.Circumstances{})
	if after := merged(before, account, at(9)); before.FirstFailure.Pod != "p" || after.FirstFailure.Pod != "" || len(after.Interruptions) != 1 || after.Interruptions[0].Cause != "NodeShutdown" {
		t.Errorf("%+v became %+v, with %+v", before.FirstFailure, after.FirstFailure, after.Interruptions)
	}
}
