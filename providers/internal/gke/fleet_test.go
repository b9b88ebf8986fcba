package gke

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAnyPageCanMakeAFleetsListingPartial(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("pageToken") == "" {
			fmt.Fprint(w, `{"resources": [{"name": "projects/7/locations/l/memberships/a"}], "unreachable": ["east"], "nextPageToken": "2"}`)
		} else {
			fmt.Fprint(w, `{"resources": [{"name": "projects/7/locations/l/memberships/b"}]}`)
		}
	}))
	t.Cleanup(server.Close)
	client, err := NewClient(fixedToken{}, APIs{Fleet: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	found, err := client.listFleet(t.Context(), "7", "7")
	if err != nil {
		t.Fatal(err)
	}
	check(t, 2, len(found.clusters))
	check(t, []string{"east"}, found.missing)
}
