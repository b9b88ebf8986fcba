package leancache

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

// server gives its answers in turn, and drops the connection for an empty one.
type server struct{ answers, queries []string }

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := s.answers[len(s.queries)]
	if s.queries = append(s.queries, request.URL.RawQuery); answer == "" {
		return nil, io.EOF
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(answer))}, nil
}

func (s *server) jobSets(t *testing.T) *collection {
	t.Helper()
	scheme, mapper := runtime.NewScheme(), meta.NewDefaultRESTMapper(nil)
	if err := jobset.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	mapper.Add(jobset.GroupVersion.WithKind("JobSet"), meta.RESTScopeNamespace)
	return &collection{&rest.Config{Host: "127.0.0.1", QPS: -1}, &cache.Options{
		Scheme: scheme, Mapper: mapper, HTTPClient: &http.Client{Transport: s},
		ByObject: map[client.Object]cache.ByObject{&jobset.JobSet{}: {Label: labels.SelectorFromSet(labels.Set{"a": "b"})}},
	}, &jobset.JobSet{}}
}

func (s *server) wantQueries(t *testing.T, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, s.queries); diff != "" {
		t.Error(diff)
	}
}

func TestAListThatIsCutShortIsReadInPages(t *testing.T) {
	s := &server{answers: []string{`{"items":[{},`, `{"items":[{}],"metadata":{"continue":"next"}}`, twoJobSets}}
	list, err := s.jobSets(t).list(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	if err != nil || meta.LenList(list) != 3 {
		t.Errorf("got %+v, and %v", list, err)
	}
	s.wantQueries(t, "labelSelector=a%3Db", "labelSelector=a%3Db&limit=500", "continue=next&labelSelector=a%3Db&limit=500")
}

func TestAWatchOutlastsDroppedConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{answers: []string{"", `{"type":"DELETED","object":{}}`}}
		events, err := s.jobSets(t).watch(t.Context(), metav1.ListOptions{ResourceVersion: "7"})
		if err != nil {
			t.Fatal(err)
		}
		defer events.Stop()
		if event := <-events.ResultChan(); event.Type != watch.Deleted {
			t.Errorf("got %+v", event)
		}
		const resumed = "labelSelector=a%3Db&resourceVersion=7&watch=true"
		s.wantQueries(t, resumed, resumed)
	})
}
