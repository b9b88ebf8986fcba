package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/cause"
	"runhub.dev/runhub/spoke/internal/inventory"
	"runhub.dev/runhub/spoke/internal/placement"
)

// at is never a whole second, which is all that most stored times keep.
func at(seconds int) time.Time { return time.Date(2026, 1, 1, 0, 0, seconds, 5000, time.UTC) }

// troubled has a domain, a problem and a repair for each Job, all of the greatest length.
func troubled(jobs int) inventory.Account {
	long := func(n int) string { return strings.Repeat("x", n) }
	account := inventory.Account{Assessed: true, Sighting: inventory.Sighting{
		Job:  &model.Job{ObjectMeta: metav1.ObjectMeta{Name: long(63), UID: "uid"}, PrebuiltWorkload: long(253)},
		Life: model.Life{StartedAt: at(1), ReadyAt: at(2)},
	}}
	account.Interruptions.Note(cause.Stop{ID: "first", Pod: long(63), Reason: long(128), At: at(3)}, cause.Circumstances{})
	for i := range jobs {
		job := fmt.Sprintf("%s%04d", long(59), i)
		account.Domains = append(account.Domains, v1alpha1.JobDomain{Job: job, Domain: long(63)})
		account.Findings = append(account.Findings, placement.Finding{Problem: v1alpha1.Problem{Job: job, Reason: v1alpha1.DomainTooSmall, Message: long(768)}})
		account.Repairs = append(account.Repairs, v1alpha1.Repair{Job: job, Kind: v1alpha1.RepairUnbound, Pods: 1, At: metav1.NewMicroTime(at(i))})
	}
	return account
}

// stored returns an account's first status, as it comes back from the API server.
func stored(t *testing.T, account inventory.Account) *v1alpha1.JobSetReportStatus {
	t.Helper()
	content, err := json.Marshal(merged(&v1alpha1.JobSetReportStatus{}, account, at(60)))
	if err != nil {
		t.Fatal(err)
	}
	var status v1alpha1.JobSetReportStatus
	if err := json.Unmarshal(content, &status); err != nil {
		t.Fatal(err)
	}
	return &status
}

func TestRestartChangesNothing(t *testing.T) {
	for _, jobs := range []int{3, 1000} {
		before := stored(t, troubled(jobs))
		// A new spoke sees everything later, and no problem has lasted yet.
		fresh := troubled(jobs)
		fresh.StartedAt, fresh.ReadyAt, fresh.Interruptions, fresh.Repairs = at(50), at(50), nil, nil
		fresh.Interruptions.Note(cause.Stop{ID: "second", Pod: "another", At: at(4)}, cause.Circumstances{Listed: true})
		for i := range fresh.Findings {
			fresh.Findings[i].Tentative, fresh.Findings[i].Message = true, "the scheduler's next account"
		}
		for _, account := range []inventory.Account{{Sighting: fresh.Sighting}, fresh} {
			if diff := cmp.Diff(*before, merged(before, account, at(60))); diff != "" {
				t.Errorf("%d Jobs, assessed = %v:\n%s", jobs, account.Assessed, diff)
			}
		}
	}
}

func TestLargestReportIsBounded(t *testing.T) {
	account := troubled(1000)
	account.Findings[999].Reason = v1alpha1.RepairWithheld
	report := newReport(account.Job)
	report.Status = *stored(t, account)
	if content, err := json.Marshal(report); err != nil || len(content) >= 40_000 {
		t.Errorf("%d bytes, error %v", len(content), err)
	}
	if got := report.Status.Totals; got != (v1alpha1.Totals{PlacedJobs: 1000, Problems: 1000, Repairs: 1000}) {
		t.Errorf("totals are %+v", got)
	}
	if got := report.Status.Problems[0].Reason; got != v1alpha1.RepairWithheld {
		t.Errorf("%s comes before the violation", got)
	}
}

func TestRepairsAreCountedOnceWhenAnAnswerIsLost(t *testing.T) {
	for _, written := range []int{1, maxRepairs + 5} {
		for _, more := range []int{0, 2} {
			account := troubled(written + more)
			status := merged(stored(t, troubled(written)), account, at(60))
			if int(status.Totals.Repairs) != written+more || status.Repairs[len(status.Repairs)-1].Job != account.Repairs[written+more-1].Job {
				t.Errorf("%d written and %d more make %d", written, more, status.Totals.Repairs)
			}
		}
	}
}

func TestProblemsComeAndGo(t *testing.T) {
	account := troubled(2)
	account.Findings[1].Tentative = true
	before := stored(t, account)
	if len(before.Problems) != 1 {
		t.Fatalf("%d problems, want only the lasting one", len(before.Problems))
	}
	account.Findings, account.Domains = nil, nil
	if status := merged(before, account, at(60)); len(status.Problems) != 0 || status.Totals.Problems != 0 || len(status.Domains) != 2 {
		t.Errorf("want no problems and the last domains, got %+v", status)
	}
	account.Result.Phase, account.FinishedAt = "Failed", at(9)
	if status := merged(before, account, at(60)); !slices.Equal(status.Problems, before.Problems) {
		t.Error("the JobSet's end erased its problems")
	}
}

func TestSeenDeletionReplacesOnlyAnUnseenOne(t *testing.T) {
	for unseen, want := range map[bool]time.Time{true: at(5), false: at(9)} {
		account := troubled(0)
		account.DeletedAt = at(5)
		status := merged(&v1alpha1.JobSetReportStatus{DeletedAt: model.Stamp(at(9)), DeletionUnseen: unseen}, account, at(60))
		if !status.DeletedAt.Equal(model.Stamp(want)) || status.DeletionUnseen {
			t.Errorf("after unseen = %v: deleted at %v, unseen = %v", unseen, status.DeletedAt, status.DeletionUnseen)
		}
	}
}
