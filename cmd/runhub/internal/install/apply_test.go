package install

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
)

// crdServer answers each apply of a CRD with code. It serves the two kinds only from the third time
// that it is asked for them, and counts those times.
func crdServer(t *testing.T, code int) (*rest.Config, *atomic.Int32) {
	const extensions = "apiextensions.k8s.io/v1"
	mux, lookUps := http.NewServeMux(), &atomic.Int32{}
	for path, body := range map[string]string{
		"/api":                `{"versions": []}`,
		"/apis":               `{"groups": [{"name": "apiextensions.k8s.io", "versions": [{"groupVersion": "` + extensions + `", "version": "v1"}]}]}`,
		"/apis/" + extensions: `{"resources": [{"name": "customresourcedefinitions", "kind": "CustomResourceDefinition"}]}`,
	} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	mux.HandleFunc("PATCH /apis/"+extensions+"/customresourcedefinitions/", func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Content-Type") + " " + r.URL.RawQuery; !strings.HasPrefix(got, "application/apply-patch+yaml fieldManager=runhub-install&force=true") {
			t.Errorf("got %s, want a forced server-side apply", got)
		}
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(code)
		_, _ = w.Write(body)
	})
	mux.HandleFunc("GET /apis/runhub.dev/v1alpha1", func(w http.ResponseWriter, r *http.Request) {
		if lookUps.Add(1) < 3 {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, `{"resources": [{"name": "mlruns"}, {"name": "workerclusters"}]}`)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}, lookUps
}

func crds(t *testing.T) Manifests { return mustBuild(t, Manager, Options{Namespace: "ml"})[:2] }

func TestApplyWaitsUntilTheKindsAreServed(t *testing.T) {
	config, lookUps := crdServer(t, http.StatusOK)
	var out strings.Builder
	if err := crds(t).Apply(t.Context(), config, &out); err != nil {
		t.Fatal(err)
	}
	const want = "customresourcedefinition/mlruns.runhub.dev applied\ncustomresourcedefinition/workerclusters.runhub.dev applied\n"
	if out.String() != want || lookUps.Load() < 3 {
		t.Errorf("printed %q after %d look-ups, want %q after at least 3", &out, lookUps.Load(), want)
	}
}

func TestApplyNamesTheObjectAndTheFix(t *testing.T) {
	for name, tc := range map[string]struct {
		code int
		want string
	}{
		"forbidden":    {http.StatusForbidden, "use a cluster administrator's credentials"},
		"unauthorized": {http.StatusUnauthorized, "use a cluster administrator's credentials"},
		"not found":    {http.StatusNotFound, "check that the namespace exists"},
		"broken":       {http.StatusInternalServerError, "check the kubeconfig and the cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			config, _ := crdServer(t, tc.code)
			var out strings.Builder
			err := crds(t).Apply(t.Context(), config, &out)
			if err == nil || !strings.HasPrefix(err.Error(), "applying customresourcedefinition/mlruns.runhub.dev: ") || !strings.Contains(err.Error(), tc.want) || out.Len() > 0 {
				t.Errorf("got %v, and printed %q; want the first object and %q", err, &out, tc.want)
			}
		})
	}
}
