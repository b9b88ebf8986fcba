package query

import (
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestRuns(t *testing.T) {
	a, b := mlRun("a", "1", v1alpha1.PhaseRunning), mlRun("b", "2", v1alpha1.PhaseFailed)
	expired := failure(http.StatusGone, metav1.StatusReasonExpired)
	expired.Continue = "fresh"
	for name, tc := range map[string]struct {
		filter       Filter
		script       []exchange
		names, error string
		passing      bool
	}{
		"pages, one of them empty": {script: []exchange{{"limit=500", page("5", "x", a)}, {"continue=x", page("5", "y")}, {"continue=y", page("5", "", b)}}, names: "ab"},
		"an expired token": {
			script: []exchange{{"", page("5", "x", a)}, {"continue=x", send(http.StatusGone, expired)}, {"continue=fresh", page("9", "", b)}}, names: "ab",
		},
		"expired with no way on": {script: []exchange{{"", page("5", "x", a)}, {"continue=x", refuse(http.StatusGone)}}, names: "a", error: "try again", passing: true},
		"no selectable fields": {
			filter: Filter{Phases: []v1alpha1.Phase{v1alpha1.PhaseFailed}},
			script: []exchange{{"fieldSelector=status.phase", refuse(http.StatusBadRequest)}, {"mlruns?limit", page("5", "", a, b)}}, names: "b",
		},
		"no CRD":          {script: []exchange{{"", refuse(http.StatusNotFound)}}, error: "runhub install manager"},
		"logged out":      {script: []exchange{{"", refuse(http.StatusUnauthorized)}}, error: "log in again"},
		"not everywhere":  {script: []exchange{{"", refuse(http.StatusForbidden)}}, error: "name your own with -n"},
		"not in this one": {filter: Filter{Namespace: "n"}, script: []exchange{{"/namespaces/n/", refuse(http.StatusForbidden)}}, error: "-n n --clusterrole runhub-viewer"},
	} {
		t.Run(name, func(t *testing.T) {
			var names strings.Builder
			var failed error
			for run, err := range scripted(t, tc.script...).Runs(t.Context(), tc.filter) {
				if failed = err; err == nil {
					names.WriteString(run.Name)
				}
			}
			wantEqual(t, names.String(), tc.names)
			wantEqual(t, IsPassing(failed), tc.passing)
			if (failed == nil) != (tc.error == "") || failed != nil && !strings.Contains(failed.Error(), tc.error) {
				t.Errorf("the error is %v, want %q", failed, tc.error)
			}
		})
	}
}
