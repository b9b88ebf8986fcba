package spoke

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/spoke/api/v1alpha1"
)

func TestWatchedKinds(t *testing.T) {
	at := func(minute int) time.Time { return time.Date(2026, 5, 1, 12, minute, 0, 0, time.UTC) }
	startedAt, now := at(10), at(20)
	last := v1alpha1.SpokeStatus{KindsValidUntil: metav1.NewTime(at(21)), Kinds: []v1alpha1.WatchedKind{{Kind: "Job", Since: metav1.NewTime(at(1))}}}
	for name, tc := range map[string]struct {
		last  v1alpha1.SpokeStatus
		state watch.State
		want  time.Time
	}{
		"taken over":      {last, watch.State{Name: "Job", Availability: watch.Watching, Since: at(9)}, at(1)},
		"listed anew":     {last, watch.State{Name: "Job", Availability: watch.Watching, Since: at(15)}, at(15)},
		"after a break":   {v1alpha1.SpokeStatus{Kinds: last.Kinds}, watch.State{Name: "Job", Availability: watch.Watching, Since: at(9)}, now},
		"no CRD, no copy": {last, watch.State{Name: "RayJob", Availability: watch.Absent}, now},
		"forbidden":       {last, watch.State{Name: "Job", Availability: watch.Forbidden}, time.Time{}},
		"no kind of job":  {last, watch.State{Name: "ResourceFlavor", Availability: watch.Watching}, time.Time{}},
	} {
		var got time.Time
		for _, kind := range watchedKinds(&tc.last, []watch.State{tc.state}, startedAt, now) {
			got = kind.Since.Time
		}
		if !got.Equal(tc.want) {
			t.Errorf("%s: since %v, want %v", name, got, tc.want)
		}
	}
}
