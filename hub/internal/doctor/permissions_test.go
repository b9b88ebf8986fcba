package doctor

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/providers"
)

func TestAWorkersPermissionsAreTriedOut(t *testing.T) {
	for name, tc := range map[string]struct {
		// Watches of resource get code, and all else gets a 404.
		resource string
		code     int
		want     Result
		mentions string
		// wantKinds is the result of the check of its kinds, which is not made if empty.
		wantKinds Result
	}{
		"all granted":          {"jobsets", http.StatusOK, OK, "granted", OK},
		"a kind's watch":       {"jobsets", http.StatusForbidden, Failed, "may not: watch jobsets.jobset.x-k8s.io.", Failed},
		"a kind that it lacks": {"trainjobs", http.StatusForbidden, OK, "granted", OK},
		"an optional watch":    {"workloads", http.StatusForbidden, Warning, "may not: watch workloads.kueue.x-k8s.io.", OK},
		"a failing server":     {"workloads", http.StatusInternalServerError, Failed, "Could not check", ""},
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
			c, d := &chart{}, &Doctor{Config: &config.Config{}}
			d.checkWorkerPermissions(t.Context(), c, worker.RESTClient(), providers.Inspection{Catalog: serving(kinds.JobSet())})
			if got := c.checks[0]; got.Name != "permissions" || got.Result != tc.want || !strings.Contains(got.Message+got.Fix, tc.mentions) {
				t.Errorf("got %+v, want %s with %q", got, tc.want, tc.mentions)
			}
			var gotKinds Result
			if last := c.checks[len(c.checks)-1]; last.Name == "kinds" {
				gotKinds = last.Result
			}
			if gotKinds != tc.wantKinds {
				t.Errorf("got %+v, want %q for its kinds", c.checks, tc.wantKinds)
			}
		})
	}
}
