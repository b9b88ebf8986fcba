package cli

import (
	"net/http"
	"strings"
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestUsageWarnsOfAWindowBeyondRetention(t *testing.T) {
	for from, want := range map[string]bool{"35d": false, "36d": true} {
		_, stderr, err := execute(t, map[string]http.Handler{"manager": managerOf(v1alpha1.MLRunStatus{})}, "usage --from "+from)
		if err != nil || strings.Contains(stderr, "retention, 35 days by default") != want {
			t.Errorf("from %s: it said %q, %v", from, stderr, err)
		}
	}
}
