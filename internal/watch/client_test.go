package watch

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestDiscoverReadsTheCatalogOnlyWhenItHasChanged(t *testing.T) {
	const discovery = `{"kind":"APIGroupDiscoveryList","items":[{"metadata":{"name":"example.com"},"versions":[
		{"version":"v2","resources":[{"resource":"apples"}]}, {"version":"v1","resources":[{"resource":"apples"},{"resource":"FRUIT"}]}]}]}`
	var (
		fruit string
		sent  []string
	)
	client := clientOver(func(request *http.Request) (*http.Response, error) {
		if request.URL.Path != "/apis" || !strings.Contains(request.Header.Get("Accept"), "as=APIGroupDiscoveryList") {
			t.Errorf("asked for %s, as %s", request.URL, request.Header.Get("Accept"))
		}
		if sent = append(sent, request.Header.Get("If-None-Match")); sent[len(sent)-1] == fruit {
			return answer(http.StatusNotModified, "")(request)
		}
		response, err := answer(http.StatusOK, strings.Replace(discovery, "FRUIT", fruit, 1))(request)
		response.Header.Set("ETag", fruit)
		return response, err
	})
	for _, fruit = range []string{"pears", "pears", "plums", "plums"} {
		got, err := client.Discover(t.Context())
		if diff := cmp.Diff(Catalog{named("apples"): {"v2", "v1"}, named(fruit): {"v1"}}, got); err != nil || diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	}
	wantStrings(t, sent, "", "pears", "pears", "plums")
}

// An empty catalog would make every kind count as gone.
func TestDiscoverRefusesOtherAnswers(t *testing.T) {
	for name, transport := range map[string]transportFunc{
		"a server without aggregated discovery": answer(200, `{"kind":"APIGroupList","groups":[]}`),
		"a proxy's page":                        answer(200, "<html>"),
		"one that breaks off":                   answer(200, `{"kind":"APIGroupDiscoveryList","items":[`),
		"not modified, though nothing is known": answer(304, ""),
	} {
		if catalog, err := clientOver(transport).Discover(t.Context()); err == nil {
			t.Errorf("%s gave %v", name, catalog)
		}
	}
}

func TestOnlyAStatusIsQuoted(t *testing.T) {
	for name, tc := range map[string]struct {
		body       string
		wantQuoted bool
	}{
		"a Status":                 {`{"kind":"Status","message":"words"}`, true},
		"a proxy's page":           {"<html>words", false},
		"a proxy's JSON":           {`{"message":"words"}`, false},
		"an overlong Status":       {`{"kind":"Status","message":"words` + strings.Repeat(" ", maxStatusBytes) + `"}`, false},
		"a Status of its own code": {`{"kind":"Status","message":"words","code":404}`, true},
	} {
		_, err := clientOver(answer(403, tc.body)).Get(t.Context(), "/apis", nil)
		if !apierrors.IsForbidden(err) || strings.Contains(err.Error(), "words") != tc.wantQuoted {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestPathOf(t *testing.T) {
	pods, apples := schema.GroupVersionResource{Version: "v1", Resource: "pods"}, named("apples").WithVersion("v2")
	wantStrings(t, []string{PathOf(pods, ""), PathOf(pods, "team"), PathOf(apples, ""), PathOf(apples, "team")},
		"/api/v1/pods", "/api/v1/namespaces/team/pods", "/apis/example.com/v2/apples", "/apis/example.com/v2/namespaces/team/apples")
}
