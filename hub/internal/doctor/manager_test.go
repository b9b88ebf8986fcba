package doctor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/watch"
)

func TestCheckTTLs(t *testing.T) {
	const (
		dispatched = `"managedBy":"kueue.x-k8s.io/multikueue"`
		exposed    = `"spec":{"ttlSecondsAfterFinished":0,` + dispatched + `}`
	)
	for name, tc := range map[string]struct {
		// The manager has one object of resource, with these fields, unless it answers for it with code.
		resource, fields string
		code             int
		excluded         kinds.Names
		want             Result
		mentions         string
	}{
		"a Job":                {resource: "jobs", fields: exposed, want: Warning, mentions: "patch job train -n team"},
		"a JobSet":             {resource: "jobsets", fields: exposed, want: Warning, mentions: "patch jobset train -n team"},
		"its name":             {resource: "jobs", fields: exposed, want: Warning, mentions: "It is set on team/train."},
		"a Job without one":    {resource: "jobs", fields: `"spec":{` + dispatched + `}`, want: OK},
		"a Job that runs here": {resource: "jobs", fields: `"spec":{"ttlSecondsAfterFinished":0}`, want: OK},
		"a finished Job":       {resource: "jobs", fields: exposed + `,"status":{"conditions":[{"type":"Complete","status":"True"}]}`, want: OK},
		"an excluded kind":     {resource: "jobs", fields: exposed, excluded: kinds.Names{"Job"}, want: OK},
		"a forbidden kind":     {resource: "jobs", code: http.StatusForbidden, want: OK},
		"a failing list":       {resource: "jobs", code: http.StatusInternalServerError, want: Failed, mentions: "Could not check"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				items := ""
				if path.Base(r.URL.Path) == tc.resource {
					if tc.code != 0 {
						w.WriteHeader(tc.code)
						return
					}
					items = `{"metadata":{"namespace":"team","name":"train"},` + tc.fields + `}`
				}
				fmt.Fprintf(w, `{"metadata":{"resourceVersion":"1"},"items":[%s]}`, items)
			}))
			t.Cleanup(server.Close)
			address := &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
			d := &Doctor{Config: &config.Config{ExcludeKinds: tc.excluded}, Client: watch.NewClient(address, server.Client().Transport)}
			if got := d.checkTTLs(t.Context(), serving(kinds.JobSet(), batchJobs())); got.result != tc.want || !strings.Contains(got.message+got.fix, tc.mentions) {
				t.Errorf("got %+v, want %s with %q", got, tc.want, tc.mentions)
			}
		})
	}
}
