package roster

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
)

func TestDescribeSpoke(t *testing.T) {
	type spokes = []*observe.SpokeStatus
	spoke := func(namespace, version string, validFor time.Duration) *observe.SpokeStatus {
		return &observe.SpokeStatus{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spoke: v1alpha1.Spoke{Version: version, Repair: "safe"}, ValidUntil: now().Add(validFor),
		}
	}
	for name, tc := range map[string]struct {
		spokes spokes
		want   string // Empty if nothing may change.
	}{
		"a heartbeat":                 {spokes{spoke("a", "v1", 40*time.Second)}, ""},
		"a second spoke's heartbeat":  {spokes{spoke("b", "v2", 40*time.Second), spoke("a", "v1", 30*time.Second)}, ""},
		"an upgrade":                  {spokes{spoke("a", "v2", time.Second)}, "True Present {v2 safe}"},
		"a move to another namespace": {spokes{spoke("a", "v1", -time.Hour), spoke("b", "v2", time.Second)}, "True Present {v2 safe}"},
		"an expiry":                   {spokes{spoke("a", "v1", -time.Second)}, "False NotRunning {v1 safe}"},
		"a removal":                   {nil, "False NotInstalled { }"},
	} {
		t.Run(name, func(t *testing.T) {
			var stored v1alpha1.WorkerClusterStatus
			describeSpoke(&stored, spokes{spoke("a", "v1", 0)}, now().Add(-10*time.Second))
			status := stored.DeepCopy()
			describeSpoke(status, tc.spokes, now())
			got := ""
			if c := status.Conditions[0]; !cmp.Equal(&stored, status) {
				got = fmt.Sprintf("%s %s %v", c.Status, c.Reason, status.Spoke)
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
