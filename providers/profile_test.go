package providers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/providers/internal/profile"
)

// profileStatuses has, for each version that is served, the status of the one profile. An empty one
// means that there is no profile.
type profileStatuses map[string]string

// profileAPI is a manager that serves nothing but ClusterProfiles.
type profileAPI struct {
	mu       sync.Mutex
	statuses profileStatuses
	requests int
}

func (p *profileAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	version, object, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/apis/multicluster.x-k8s.io/"), "/")
	status, served := p.statuses[version]
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == "/api", r.URL.Path == "/apis":
		fmt.Fprint(w, "{}")
	case !served:
		http.NotFound(w, r)
	case object == "":
		fmt.Fprint(w, `{"resources": [{"name": "clusterprofiles", "kind": "ClusterProfile", "namespaced": true}]}`)
	case status == "":
		missing := apierrors.NewNotFound(inventory.GroupVersion.WithResource("clusterprofiles").GroupResource(), "a").Status()
		missing.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		w.WriteHeader(http.StatusNotFound)
		_ = json.NewEncoder(w).Encode(missing)
	default:
		fmt.Fprintf(w, `{"apiVersion": "multicluster.x-k8s.io/%s", "kind": "ClusterProfile", "status": %s}`, version, status)
	}
}

// serve changes what is served, and returns the number of requests since the last change.
func (p *profileAPI) serve(statuses profileStatuses) (requests int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests, p.requests, p.statuses = p.requests, 0, statuses
	return requests
}

// finder returns a function that looks for the profile's server, and gives that or the problem.
func (p *profileAPI) finder(t *testing.T) func() string {
	t.Helper()
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	manager, err := client.New(&rest.Config{Host: server.URL}, client.Options{Scheme: runtime.NewScheme(), HTTPClient: server.Client()})
	if err != nil {
		t.Fatal(err)
	}
	c := &credentials{manager: manager, providers: []profile.Provider{{Name: "own", AllowedHosts: []string{"*"}}}}
	return func() string {
		access, trouble := c.find(t.Context(), Member{Profile: types.NamespacedName{Namespace: "kueue", Name: "a"}})
		if trouble != nil {
			return trouble.message
		}
		return access.Config.Host
	}
}

func offering(field, host string) string {
	return fmt.Sprintf(`{%q: [{"name": "own", "cluster": {"server": "https://%s", "certificate-authority-data": "Y2E=",
		"extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"clusterName": "a"}}]}}]}`, field, host)
}

func TestAProfileIsReadInAVersionThatIsServed(t *testing.T) {
	older, newer := offering("accessProviders", "older.example"), offering("accessProviders", "newer.example")
	for name, tc := range map[string]struct {
		before, served profileStatuses
		want           string
	}{
		"v1alpha1":                  {nil, profileStatuses{"v1alpha1": older}, "older.example"},
		"v1alpha2":                  {nil, profileStatuses{"v1alpha2": newer}, "newer.example"},
		"not the deprecated one":    {nil, profileStatuses{"v1alpha1": older, "v1alpha2": newer}, "newer.example"},
		"unless only it has offers": {nil, profileStatuses{"v1alpha1": offering("credentialProviders", "older.example"), "v1alpha2": "{}"}, "older.example"},
		"no offers":                 {nil, profileStatuses{"v1alpha2": "{}"}, "offers the access providers []"},
		"v1alpha1 is withdrawn":     {profileStatuses{"v1alpha1": older}, profileStatuses{"v1alpha2": newer}, "newer.example"},
		"v1alpha2 is rolled back":   {profileStatuses{"v1alpha2": newer}, profileStatuses{"v1alpha1": older}, "older.example"},
		"an unknown version":        {nil, profileStatuses{"v9": newer}, "serves ClusterProfiles neither as"},
		"an upgrade to that":        {profileStatuses{"v1alpha2": newer}, profileStatuses{"v9": newer}, "serves ClusterProfiles neither as"},
		"absent from v1alpha1":      {nil, profileStatuses{"v1alpha1": ""}, "kueue/a does not exist"},
		"deleted from v1alpha2":     {profileStatuses{"v1alpha2": newer}, profileStatuses{"v1alpha2": ""}, "kueue/a does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			api := &profileAPI{statuses: tc.before}
			find := api.finder(t)
			find()
			api.serve(tc.served)
			if got := find(); !strings.Contains(got, tc.want) {
				t.Errorf("got %q, want %q in it", got, tc.want)
			}
		})
	}
}

func TestCheckingAProfileAgainTakesOneRequest(t *testing.T) {
	for _, version := range []string{"v1alpha1", "v1alpha2"} {
		api, served := &profileAPI{}, profileStatuses{version: offering("accessProviders", "a.example")}
		find := api.finder(t)
		for range 2 {
			api.serve(served)
			find()
		}
		if requests := api.serve(nil); requests != 1 {
			t.Errorf("%s took %d requests", version, requests)
		}
	}
}
