package kinds

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

func TestCopy(t *testing.T) {
	const prebuilt = "kueue.x-k8s.io/prebuilt-workload-name"
	with := func(conditions ...metav1.Condition) func(*jobset.JobSet) {
		return func(js *jobset.JobSet) { js.Status.Conditions = conditions }
	}
	for name, tc := range map[string]struct {
		given func(*jobset.JobSet)
		want  func(*model.Job)
	}{
		"what only a source needs is dropped": {func(js *jobset.JobSet) {
			js.Labels, js.Annotations = map[string]string{"kueue.x-k8s.io/queue-name": "fleet"}, map[string]string{"a": "b"}
			js.ManagedFields = []metav1.ManagedFieldsEntry{{}}
		}, func(*model.Job) {}},
		"the origin, and the prebuilt name as a label": {
			func(js *jobset.JobSet) {
				js.Labels = map[string]string{"kueue.x-k8s.io/multikueue-origin": "east", prebuilt: "wl"}
			},
			func(j *model.Job) { j.Origin, j.PrebuiltWorkload = "east", "wl" },
		},
		"the prebuilt name as an annotation": {
			func(js *jobset.JobSet) { js.Annotations = map[string]string{prebuilt: strings.Repeat("w", 253)} },
			func(j *model.Job) { j.PrebuiltWorkload = strings.Repeat("w", 253) },
		},
		"the annotation outranks the label": {
			func(js *jobset.JobSet) {
				js.Labels, js.Annotations = map[string]string{prebuilt: "old"}, map[string]string{prebuilt: "new"}
			},
			func(j *model.Job) { j.PrebuiltWorkload = "new" },
		},
		"managed, and being deleted": {
			func(js *jobset.JobSet) {
				js.Spec.ManagedBy, js.DeletionTimestamp = new("kueue.x-k8s.io/multikueue"), new(metav1.NewTime(at(1)))
			},
			func(j *model.Job) { j.ManagedBy, j.Terminating = model.ManagedByMultiKueue, true },
		},
		"completed": {with(condition("Failed", "False", 8), condition("Completed", "True", 9)), func(j *model.Job) {
			j.Result, j.FinishedAt = v1alpha1.Result{Phase: v1alpha1.PhaseSucceeded, Reason: "Why", Message: "because"}, at(9)
		}},
		"failed, at length": {
			with(metav1.Condition{
				Type: "Failed", Status: "True", Reason: strings.Repeat("R", 200), Message: strings.Repeat("m", 600), LastTransitionTime: metav1.NewTime(at(9)),
			}),
			func(j *model.Job) {
				j.FinishedAt = at(9)
				j.Result = v1alpha1.Result{
					Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.Reason(strings.Repeat("R", 125) + "..."), Message: strings.Repeat("m", 509) + "...",
				}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			js, want := &jobset.JobSet{ObjectMeta: kept()}, untouched(JobSet())
			tc.given(js)
			tc.want(want)
			if diff := cmp.Diff(want, copyOf(t, js)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestJobSetProgress(t *testing.T) {
	type jobs = []jobset.ReplicatedJobStatus
	only := func(conditionType string, status metav1.ConditionStatus, second int) []metav1.Condition {
		return []metav1.Condition{{Type: conditionType, Status: status, LastTransitionTime: stamp(second)}}
	}
	ended := func(phase v1alpha1.Phase) func(*model.Progress) {
		return func(p *model.Progress) {
			p.Result, p.FinishedAt = v1alpha1.Result{Phase: phase, Reason: v1alpha1.Reason(phase)}, at(9)
		}
	}
	for name, tc := range map[string]struct {
		given      func(*jobset.JobSet)
		want       func(*model.Progress)
		showsStart bool
	}{
		"the latest writer dates it": {
			func(js *jobset.JobSet) {
				js.ManagedFields = []metav1.ManagedFieldsEntry{{Time: new(stamp(3))}, {Time: new(stamp(9))}, {}, {Time: new(stamp(5))}}
			},
			func(s *model.Progress) { s.WrittenAt = at(9) }, false,
		},
		"suspended": {
			func(js *jobset.JobSet) {
				js.Spec.Suspend, js.Status.Conditions = new(true), only("Suspended", "True", 7)
			},
			func(s *model.Progress) {
				s.Suspended, s.Suspension = true, spoke.SuspendChange{Suspended: true, At: stamp(7), Generation: 3}
			}, false,
		},
		"the status trails a suspension": {
			func(js *jobset.JobSet) {
				js.Spec.Suspend, js.Status.Conditions = new(true), only("Suspended", "False", 5)
			},
			func(s *model.Progress) {
				s.Suspended, s.Suspension = true, spoke.SuspendChange{At: stamp(5), Generation: 2}
			}, false,
		},
		"the status trails a resumption": {
			func(js *jobset.JobSet) { js.Status.Conditions = only("Suspended", "True", 5) },
			func(s *model.Progress) {
				s.Suspension = spoke.SuspendChange{Suspended: true, At: stamp(5), Generation: 2}
			}, false,
		},
		"counts are summed": {
			func(js *jobset.JobSet) {
				js.Status.ReplicatedJobsStatus = jobs{{Active: 3, Ready: 1, Succeeded: 1, Suspended: 9}, {Active: 4, Ready: 2, Failed: 4}}
			},
			func(s *model.Progress) { s.Active, s.Ready, s.Done = 7, 3, 5 }, true,
		},
		"restarts of single Jobs count too": {
			func(js *jobset.JobSet) {
				js.Status.Restarts, js.Status.ReplicatedJobsStatus = 1, jobs{{JobRestarts: []int32{2, 0}}, {JobRestarts: []int32{3}}}
			},
			func(s *model.Progress) { s.Restarts = 6 }, true,
		},
		"restarts in place include the others": {
			func(js *jobset.JobSet) { js.Status.Restarts, js.Status.CurrentInPlaceRestartAttempt = 1, new(int32(4)) },
			func(s *model.Progress) { s.Restarts = 4 }, true,
		},
		"failed":     {func(js *jobset.JobSet) { js.Status.Conditions = only("Failed", "True", 9) }, ended(v1alpha1.PhaseFailed), true},
		"completed":  {func(js *jobset.JobSet) { js.Status.Conditions = only("Completed", "True", 9) }, ended(v1alpha1.PhaseSucceeded), true},
		"not failed": {func(js *jobset.JobSet) { js.Status.Conditions = only("Failed", "False", 9) }, func(*model.Progress) {}, false},
	} {
		t.Run(name, func(t *testing.T) {
			js := &jobset.JobSet{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: stamp(0), Generation: 3}}
			want := model.Progress{WrittenAt: at(0), Suspension: spoke.SuspendChange{At: stamp(0), Generation: 3}}
			tc.given(js)
			tc.want(&want)
			got := copyOf(t, js).Progress
			if diff := cmp.Diff(want, got); diff != "" || got.ShowsStart() != tc.showsStart {
				t.Errorf("shows a start: %t, want %t (-want +got):\n%s", got.ShowsStart(), tc.showsStart, diff)
			}
		})
	}
}
