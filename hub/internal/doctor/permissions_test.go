package doctor

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

func TestAWorkersPermissionsAreTriedOut(t *testing.T) {
	for name, tc := range map[string]struct {
		// Watches of resource get code, and all else gets a 404.
		resource string
		code     int
		want     Result
		mentions string
	}{
		"all granted":       {"jobsets", http.StatusOK, OK, "granted"},
		"a required watch":  {"jobsets", http.StatusForbidden, Failed, "may not: watch jobsets.jobset.x-k8s.io."},
		"an optional watch": {"workloads", http.StatusForbidden, Warning, "may not: watch workloads.kueue.x-k8s.io."},
		"a failing server":  {"workloads", http.StatusInternalServerError, Failed, "Could not check"},
		"a subject is lost": {"jobsets", http.StatusForbidden, Failed, "replaces"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, tc.resource) && r.URL.Query().Has("watch") {
					w.WriteHeader(tc.code)
				} else {
					http.NotFound(w, r)
				}
			}))
			t.Cleanup(server.Close)
			worker := discovery.NewDiscoveryClientForConfigOrDie(&rest.Config{Host: server.URL})
			got := checkWorkerPermissions(t.Context(), worker.RESTClient(), "install --subject a")
			if got.result != tc.want || !strings.Contains(got.message+got.fix, tc.mentions) {
				t.Errorf("got %+v, want %s with %q", got, tc.want, tc.mentions)
			}
		})
	}
}
