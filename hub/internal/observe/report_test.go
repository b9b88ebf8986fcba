package observe

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestReport(t *testing.T) {
	const head = "metadata: {" + keptYAML + `}
spec: {name: js, uid: copy, createdAt: "2026-03-01T12:00:01Z", origin: fleet, prebuiltWorkload: wl}
status: `
	var domains []string
	for _, domain := range "aabcdefghi" {
		domains = append(domains, fmt.Sprintf("{job: j, domain: %c}", domain))
	}
	for name, tc := range map[string]struct {
		status   string
		want     func(*Report)
		presence Presence
	}{
		"not started":       {"{}", func(*Report) {}, Unwatched},
		"an unknown result": {`{result: {phase: Paused, at: "2026-03-01T12:00:04Z"}}`, func(*Report) {}, Unwatched},
		"failed and deleted": {`{startedAt: "2026-03-01T12:00:02Z", readyAt: "2026-03-01T12:00:03Z", deletedAt: "2026-03-01T12:00:05Z", restarts: 2,
  result: {phase: Failed, reason: FailedJobs, message: m, at: "2026-03-01T12:00:04Z"},
  firstFailure: {pod: p, container: c, exitCode: 137, reason: OOMKilled}}`, func(r *Report) {
			r.StartedAt, r.ReadyAt, r.Copy.FinishedAt, r.DeletedAt, r.Copy.Restarts = at(2), at(3), at(4), at(5), 2
			r.Copy.Result = v1alpha1.Result{Phase: v1alpha1.PhaseFailed, Reason: "FailedJobs", Message: "m"}
			r.FirstFailure = v1alpha1.PodFailure{Pod: "p", Container: "c", ExitCode: 137, Reason: "OOMKilled"}
		}, Deleted},
		"a missed deletion": {`{deletedAt: "2026-03-01T12:00:05Z", deletionUnseen: true}`, func(r *Report) { r.DeletedAt, r.DeletionUnseen = at(5), true }, Missing},
		"the first problem, and the totals": {"{problems: [{job: j, reason: DomainShared, message: m}, {job: k}], totals: {problems: 12, repairs: 3}}", func(r *Report) {
			r.Placement = v1alpha1.Placement{Problem: "DomainShared", Message: "Job j: m", Problems: 12, Repairs: 3}
		}, Unwatched},
		"the first distinct domains": {"{domains: [" + strings.Join(domains, ",") + "]}", func(r *Report) { r.Placement.Domains = strings.Split("abcdefgh", "") }, Unwatched},
	} {
		t.Run(name, func(t *testing.T) {
			want := &Report{ObjectMeta: kept(), Copy: &JobSet{
				ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "js", UID: "copy", CreationTimestamp: metav1.NewTime(at(1))},
				Origin:     "fleet", PrebuiltWorkload: "wl",
			}}
			tc.want(want)
			if diff := cmp.Diff(want, reduce(t, Reports(), head+tc.status)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if got := (ReportSighting{Report: want}).AsCopy().Presence; got != tc.presence {
				t.Errorf("its copy has presence %d, want %d", got, tc.presence)
			}
		})
	}
}

func TestSpokeStatus(t *testing.T) {
	want := &SpokeStatus{ObjectMeta: kept(), Spoke: v1alpha1.Spoke{Version: "v1", Repair: "safe"}, ValidUntil: at(40)}
	got := reduce(t, Spokes(), "{metadata: {"+keptYAML+`}, version: v1, repair: safe, validUntil: "2026-03-01T12:00:40Z"}`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
