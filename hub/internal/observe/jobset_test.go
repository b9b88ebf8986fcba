package observe

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func at(second int) time.Time { return time.Date(2026, 3, 1, 12, 0, second, 0, time.UTC) }

// kept is the metadata that every reduction keeps.
func kept() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "team", Name: "llm", UID: "u", ResourceVersion: "7", CreationTimestamp: metav1.NewTime(at(0))}
}

func condition(conditionType string, status metav1.ConditionStatus, second int) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: "Why", Message: "because", LastTransitionTime: metav1.NewTime(at(second))}
}

func TestCopy(t *testing.T) {
	const prebuilt = "kueue.x-k8s.io/prebuilt-workload-name"
	with := func(conditions ...metav1.Condition) func(*jobset.JobSet) {
		return func(js *jobset.JobSet) { js.Status.Conditions = conditions }
	}
	for name, tc := range map[string]struct {
		given func(*jobset.JobSet)
		want  func(*JobSet)
	}{
		"what only a source needs is dropped": {func(js *jobset.JobSet) {
			js.Labels, js.Annotations = map[string]string{"kueue.x-k8s.io/queue-name": "fleet"}, map[string]string{"a": "b"}
			js.ManagedFields, js.Spec.ReplicatedJobs = []metav1.ManagedFieldsEntry{{}}, []jobset.ReplicatedJob{{Name: "w"}}
		}, func(*JobSet) {}},
		"the origin, and the prebuilt name as a label": {
			func(js *jobset.JobSet) {
				js.Labels = map[string]string{"kueue.x-k8s.io/multikueue-origin": "east", prebuilt: "wl"}
			},
			func(j *JobSet) { j.Origin, j.PrebuiltWorkload = "east", "wl" },
		},
		"the prebuilt name as an annotation": {
			func(js *jobset.JobSet) { js.Annotations = map[string]string{prebuilt: strings.Repeat("w", 253)} },
			func(j *JobSet) { j.PrebuiltWorkload = strings.Repeat("w", 253) },
		},
		"the annotation outranks the label": {
			func(js *jobset.JobSet) {
				js.Labels, js.Annotations = map[string]string{prebuilt: "old"}, map[string]string{prebuilt: "new"}
			},
			func(j *JobSet) { j.PrebuiltWorkload = "new" },
		},
		"managed and suspended": {
			func(js *jobset.JobSet) {
				js.Spec.ManagedBy, js.Spec.Suspend = new("kueue.x-k8s.io/multikueue"), new(true)
				js.Status.Conditions = []metav1.Condition{condition("Suspended", "True", 1)}
			},
			func(j *JobSet) {
				j.ManagedBy, j.Suspended, j.SuspendedAt, j.UnsuspendedAt = "kueue.x-k8s.io/multikueue", true, at(1), time.Time{}
			},
		},
		"resumed": {with(condition("Suspended", "False", 5)), func(j *JobSet) { j.UnsuspendedAt = at(5) }},
		"counts are summed": {
			func(js *jobset.JobSet) {
				js.Status.Restarts = 2
				js.Status.ReplicatedJobsStatus = []jobset.ReplicatedJobStatus{
					{Active: 3, Ready: 1, Succeeded: 1, Suspended: 9}, {Active: 4, Ready: 2, Failed: 4},
				}
			},
			func(j *JobSet) { j.Active, j.Ready, j.Done, j.Restarts = 7, 3, 5, 2 },
		},
		"completed": {with(condition("Failed", "False", 8), condition("Completed", "True", 9)), func(j *JobSet) {
			j.Result, j.FinishedAt = v1alpha1.Result{Phase: v1alpha1.PhaseSucceeded, Reason: "Why", Message: "because"}, at(9)
		}},
		"failed, at length": {
			with(metav1.Condition{
				Type: "Failed", Status: "True", Reason: strings.Repeat("R", 200), Message: strings.Repeat("m", 600), LastTransitionTime: metav1.NewTime(at(9)),
			}),
			func(j *JobSet) {
				j.FinishedAt = at(9)
				j.Result = v1alpha1.Result{
					Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.Reason(strings.Repeat("R", 125) + "..."), Message: strings.Repeat("m", 509) + "...",
				}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			js, want := &jobset.JobSet{ObjectMeta: kept()}, &JobSet{ObjectMeta: kept(), UnsuspendedAt: at(0)}
			tc.given(js)
			tc.want(want)
			if diff := cmp.Diff(want, Copy(js)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestShowsStart(t *testing.T) {
	for name, tc := range map[string]struct {
		js   JobSet
		want bool
	}{
		"only unsuspended": {JobSet{UnsuspendedAt: at(0)}, false},
		"active":           {JobSet{Active: 1}, true},
		"ready":            {JobSet{Ready: 1}, true},
		"done":             {JobSet{Done: 1}, true},
		"between restarts": {JobSet{Restarts: 1}, true},
		"finished":         {JobSet{Result: v1alpha1.Result{Phase: v1alpha1.PhaseFailed}}, true},
	} {
		t.Run(name, func(t *testing.T) {
			if got := tc.js.ShowsStart(); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}

func TestClip(t *testing.T) {
	for name, tc := range map[string]struct {
		text  string
		limit int
		want  string
	}{
		"exactly the limit":       {"abcdef", 6, "abcdef"},
		"one byte over":           {"abcdefg", 6, "abc..."},
		"within a character":      {"a棍棍棍", 9, "a棍..."},
		"between characters":      {"棍棍棍棍", 9, "棍棍..."},
		"after a space":           {"ab cdefg", 6, "ab..."},
		"no room for a character": {"棍棍", 5, "..."},
		"no room for the mark":    {"abc", 2, ".."},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Clip(tc.text, tc.limit); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
