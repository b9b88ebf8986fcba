package page

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

func minute(n int) *metav1.Time {
	return new(metav1.NewTime(time.Date(2026, 3, 1, 0, n, 0, 0, time.UTC)))
}

// queuedRun is submitted at minute n, and named after it.
func queuedRun(n int) *v1alpha1.MLRun {
	name := "run-" + strconv.Itoa(n)
	return &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "vision", Name: name, UID: types.UID(name)},
		Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: "jobset.x-k8s.io", Kind: "JobSet", Name: name, CreatedAt: *minute(n)}},
		Status:     v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseQueued},
	}
}

// ran held 8 GPUs on worker a from its submission to a minute.
func ran(from, to int, user string) *v1alpha1.MLRun {
	run := queuedRun(from)
	run.Status = v1alpha1.MLRunStatus{
		Phase: v1alpha1.PhaseSucceeded, User: user, EndedAt: minute(to), CanonicalAttempt: 1, Cluster: "a",
		PodSets:  []v1alpha1.PodSet{{Name: "w", Pods: 1, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", Type: "h100", PerPod: 8}}},
		Attempts: []v1alpha1.Attempt{{Number: 1, Cluster: "a", StartedAt: minute(from), ReadyAt: minute(from), EndedAt: minute(to)}},
	}
	return run
}

// shelf is a Source of some runs, as they are at minute 600.
type shelf struct {
	runs []*v1alpha1.MLRun
	err  error
	// cut is a worker to which the hub is not connected.
	cut string
}

func seenNow(*v1alpha1.MLRun) model.SeenUntil {
	return func(string) time.Time { return minute(600).Time }
}

func (s shelf) Standing(context.Context) Standing {
	return Standing{User: "ada", Everywhere: true, Hub: HubRunning, SeenUntil: seenNow, WorkerNotices: func(workers []string) []string {
		return slices.DeleteFunc(slices.Clone(workers), func(name string) bool { return name != s.cut })
	}}
}

func (s shelf) Search(_ context.Context, wanted search.Search) (*search.Listing, error) {
	var cards []*search.Card
	now := minute(600).Time
	for _, run := range s.runs {
		if sieve := wanted.Sieve(now); sieve == nil || sieve(usage.SheetOf(run, now, seenNow(run))) {
			cards = append(cards, search.CardOf(run))
		}
	}
	return wanted.Among(slices.Values(cards), now), s.err
}

func (s shelf) Run(context.Context, string, string) (*v1alpha1.MLRun, error) { return s.runs[0], s.err }

func (s shelf) Usage(_ context.Context, filter api.Filter, by usage.Grouping, zone *time.Location) (usage.Report, error) {
	tally := usage.Tally{Window: filter.Window, By: by, Zone: zone, Now: minute(600).Time}
	for _, run := range s.runs {
		tally.Add(usage.SheetOf(run, tally.Now, seenNow(run)))
	}
	return tally.Report(), s.err
}

func (shelf) Open(context.Context, string, url.Values) (io.ReadCloser, error) {
	return nil, api.Refusal(http.StatusForbidden, "you may not")
}

func (s shelf) get(path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	New(clocktesting.NewFakePassiveClock(minute(600).Time)).Handler(func(http.ResponseWriter, *http.Request) Source { return s }).
		ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func shelfOf(runs ...*v1alpha1.MLRun) shelf { return shelf{runs: runs} }

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
