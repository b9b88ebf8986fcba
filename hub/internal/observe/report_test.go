package observe

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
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
		status string
		want   func(*Report)
	}{
		"not started":       {"{}", func(*Report) {}},
		"an unknown result": {`{result: {phase: Paused, at: "2026-03-01T12:00:04Z"}}`, func(*Report) {}},
		"failed and deleted": {`{startedAt: "2026-03-01T12:00:02Z", readyAt: "2026-03-01T12:00:03Z", deletedAt: "2026-03-01T12:00:05Z", restarts: 2,
  result: {phase: Failed, reason: FailedJobs, message: m, at: "2026-03-01T12:00:04Z"},
  firstFailure: {pod: p, container: c, exitCode: 137, reason: OOMKilled}}`, func(r *Report) {
			r.StartedAt, r.ReadyAt, r.Copy.FinishedAt, r.DeletedAt, r.Copy.Restarts = at(2), at(3), at(4), at(5), 2
			r.Copy.Result = v1alpha1.Result{Phase: v1alpha1.PhaseFailed, Reason: "FailedJobs", Message: "m"}
			r.FirstFailure = v1alpha1.PodFailure{Pod: "p", Container: "c", ExitCode: 137, Reason: "OOMKilled"}
		}},
		"a missed deletion": {`{deletedAt: "2026-03-01T12:00:05Z", deletionUnseen: true}`, func(r *Report) { r.DeletedAt, r.DeletionUnseen = at(5), true }},
		"what it held": {`{readinessUnknown: true, intervals: [{from: "2026-03-01T12:00:02Z", activity: Starting}], allocations: [{podSets: [{name: w, pods: 2}]}]}`, func(r *Report) {
			r.Copy.ReadinessUnknown = true
			r.Intervals = []v1alpha1.Interval{{From: metav1.NewTime(at(2)), Activity: v1alpha1.ActivityStarting}}
			r.Allocations = []v1alpha1.Allocation{{PodSets: []v1alpha1.PodSet{{Name: "w", Pods: 2}}}}
		}},
		"the first problem, and the totals": {"{problems: [{job: j, reason: DomainShared, message: m}, {job: k}], totals: {problems: 12, repairs: 3}}", func(r *Report) {
			r.Placement = v1alpha1.Placement{Problem: "DomainShared", Message: "Job j: m", Problems: 12, Repairs: 3}
		}},
		"the first distinct domains": {"{domains: [" + strings.Join(domains, ",") + "]}", func(r *Report) { r.Placement.Domains = strings.Split("abcdefgh", "") }},
	} {
		t.Run(name, func(t *testing.T) {
			want := &Report{ObjectMeta: kept(), Copy: &model.Job{
				ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "js", UID: "copy", CreationTimestamp: metav1.NewTime(at(1))},
				Origin:     "fleet", PrebuiltWorkload: "wl",
				Kind: kinds.JobSet().GroupKind(), RunsAs: kinds.JobSet().GroupKind(), // An earlier release names no kind.
			}}
			tc.want(want)
			if diff := cmp.Diff(want, reduce(t, Reports(), head+tc.status)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestReportOfAnotherKind(t *testing.T) {
	report, _ := reduce(t, Reports(), "{metadata: {"+keptYAML+"}, spec: {apiGroup: batch, kind: Job, name: eval, originUID: source}}").(*Report)
	want := model.Key{Kind: schema.GroupKind{Group: "batch", Kind: "Job"}, Namespace: "team", Name: "eval"}
	if got := report.Copy; got.Key() != want || got.IsParent() || got.OriginUID != "source" {
		t.Errorf("got %+v, want a copy of source under %s", got, want)
	}
}

func TestSpokeStatus(t *testing.T) {
	want := &SpokeStatus{ObjectMeta: kept(), Spoke: v1alpha1.Spoke{Version: "v1", Repair: "safe"}, ValidUntil: at(40)}
	got := reduce(t, Spokes(), "{metadata: {"+keptYAML+`}, version: v1, repair: safe, validUntil: "2026-03-01T12:00:40Z"}`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWatchingSince(t *testing.T) {
	const listed = `kindsValidUntil: "2026-03-01T12:00:40Z", kinds: [{kind: Job, since: "2026-03-01T12:00:02Z"}]`
	for name, tc := range map[string]struct {
		manifest    string
		jobSet, job time.Time
	}{
		"a spoke that does not say":         {manifest: "{}"},
		"a list of kinds":                   {manifest: "{" + listed + `, validUntil: "2026-03-01T12:00:40Z"}`, job: at(2)},
		"an earlier release has taken over": {manifest: "{" + listed + `, validUntil: "2026-03-01T12:00:50Z"}`},
	} {
		t.Run(name, func(t *testing.T) {
			status, _ := reduce(t, Spokes(), tc.manifest).(*SpokeStatus)
			if diff := cmp.Diff([]time.Time{tc.jobSet, tc.job}, []time.Time{status.WatchingSince("JobSet"), status.WatchingSince("Job")}); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
