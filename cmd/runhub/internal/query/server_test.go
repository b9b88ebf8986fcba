package query

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// exchange is a request that must come next, by a part of its URL, and its answer.
type exchange struct {
	want   string
	answer http.HandlerFunc
}

// hasty makes every pause end at once.
type hasty struct{ clock.RealClock }

func (h hasty) NewTimer(time.Duration) clock.Timer { return h.RealClock.NewTimer(0) }

// scripted returns a client whose manager expects exactly these requests.
func scripted(t *testing.T, script ...exchange) *Client {
	t.Helper()
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		if len(script) == 0 || !strings.Contains(r.URL.String(), script[0].want) {
			t.Errorf("unexpected request %s, with %d to go", r.URL, len(script))
			w.WriteHeader(http.StatusForbidden)
			return
		}
		script[0].answer(w, r)
		script = script[1:]
	}))
	t.Cleanup(func() {
		if server.Close(); len(script) > 0 {
			t.Errorf("no request for %q came", script[0].want)
		}
	})
	c, err := New(&rest.Config{Host: server.URL, QPS: -1}, "runhub-system")
	if err != nil {
		t.Fatal(err)
	}
	c.Clock = hasty{}
	return c
}

func send[T any](code int, values ...T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		for _, value := range values {
			_ = json.NewEncoder(w).Encode(value) // The client may have left.
		}
	}
}

func mlRun(name, version string, phase v1alpha1.Phase) v1alpha1.MLRun {
	return v1alpha1.MLRun{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "MLRun"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID(name), ResourceVersion: version}, Status: v1alpha1.MLRunStatus{Phase: phase},
	}
}

func page(version, next string, runs ...v1alpha1.MLRun) http.HandlerFunc {
	return send(http.StatusOK, v1alpha1.MLRunList{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "MLRunList"}, ListMeta: metav1.ListMeta{ResourceVersion: version, Continue: next}, Items: runs,
	})
}

func failure(code int, reason metav1.StatusReason) metav1.Status {
	return metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: int32(code), Reason: reason}
}

func refuse(code int) http.HandlerFunc { return send(code, failure(code, "")) }

type change[T any] struct {
	Type   watch.EventType `json:"type"`
	Object T               `json:"object"`
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
