package repair

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/lru"

	"runhub.dev/runhub/spoke/internal/placement"
)

func TestAHalfDeletedPodGetsOneWarning(t *testing.T) {
	for name, tc := range map[string]struct {
		pod  placement.Pod
		want int
	}{
		"untouched":                        {placement.Pod{Tracked: true}, 0},
		"without its finalizer":            {placement.Pod{Untracked: true}, 1},
		"failed without its finalizer":     {placement.Pod{Untracked: true, Phase: corev1.PodFailed}, 1},
		"deleted without its finalizer":    {placement.Pod{Untracked: true, Terminating: true}, 0},
		"the annotation is its template's": {placement.Pod{Untracked: true, Tracked: true}, 0},
		"marked":                           {placement.Pod{Tracked: true, Disrupted: true, Marked: true}, 1},
		"marked and deleted":               {placement.Pod{Tracked: true, Disrupted: true, Marked: true, Terminating: true}, 0},
		"marked by another":                {placement.Pod{Tracked: true, Disrupted: true}, 0},
	} {
		recorder := events.NewFakeRecorder(2)
		r := &reconciler{events: recorder, warned: lru.New(maxWarned)}
		r.warnIfHalfDeleted(&tc.pod)
		r.warnIfHalfDeleted(&tc.pod)
		if got := len(recorder.Events); got != tc.want {
			t.Errorf("%s: got %d warnings, want %d", name, got, tc.want)
		}
	}
}
