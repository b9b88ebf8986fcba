package search

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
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

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func ask(t *testing.T, runs []*v1alpha1.MLRun, query string) (jobs string, listing *Listing) {
	t.Helper()
	values, _ := url.ParseQuery(query)
	wanted, err := Parse(values)
	if err != nil {
		t.Fatal(err)
	}
	var cards []*Card
	for _, run := range runs {
		cards = append(cards, CardOf(run))
	}
	listing = wanted.Among(slices.Values(cards), minute(100).Time)
	for _, item := range listing.Items {
		jobs += " " + strings.TrimPrefix(item.Job, "run-")
	}
	return strings.TrimSpace(jobs), listing
}

func TestSearch(t *testing.T) {
	moved, other := queuedRun(2), queuedRun(3)
	moved.Status = v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseRunning, Cluster: "b", Queue: "Fleet", User: "zoe", RunID: "bbbbbbbbbb", Attempts: []v1alpha1.Attempt{
		{Cluster: "a", Stray: true, RunID: "abcdef0123", StartedAt: minute(2), Interruptions: []v1alpha1.Interruption{{Cause: "NodeLost"}, {Cause: "Preempted"}}},
		{Cluster: "b", RunID: "bbbbbbbbbb"},
	}}
	other.Namespace, other.Status.Reason = "speech", v1alpha1.ReasonInadmissible
	for query, want := range map[string]string{
		"": "3 2 1", "q=FLEET+stray": "2", "q=fleet+speech": "", "q=has:problem": "3 2", "q=nodelost": "2", "phase=queued": "3 1", "cluster=b": "2", "cluster=a": "2",
		"namespace=vision&phase=Queued": "1", "q=abcdef01": "2", "q=cdef": "", "sort=job": "1 2 3", "sort=-user": "2 3 1", "sort=-duration": "2 3 1",
	} {
		got, _ := ask(t, []*v1alpha1.MLRun{other, queuedRun(1), moved}, query)
		same(t, query, got, want)
	}
}

func TestANumberMatchesNoHash(t *testing.T) {
	var runs []*v1alpha1.MLRun
	for n := 1; n <= 40; n++ {
		run := queuedRun(n)
		run.Spec.Source.Name, run.Name, run.Status.RunID = fmt.Sprint("vit-", n), fmt.Sprint("vit-", n, "-77aa77aa77"), "7777777777"
		runs = append(runs, run)
	}
	got, _ := ask(t, runs, "q=vit+7")
	same(t, "vit 7", got, "vit-37 vit-27 vit-17 vit-7")
}

func TestAPageHoldsStillWhileRunsAreSubmitted(t *testing.T) {
	runs := []*v1alpha1.MLRun{queuedRun(1), queuedRun(2), queuedRun(3)}
	_, first := ask(t, runs, "limit=2")
	got, second := ask(t, append(runs, queuedRun(4)), "limit=2&cursor="+first.Next)
	same(t, "the second page, and its next", []string{got, second.Next}, []string{"1", ""})
}

func TestRefusals(t *testing.T) {
	for query, want := range map[string]string{
		"sort=colour": "use one of", "limit=0": "from 1 to", "cursor=x": "start again", "group=day%3D1": "give from and to", "q=" + strings.Repeat("a+", 9): "too long",
		"q=%3Dvision": "such as team=vision",
	} {
		values, _ := url.ParseQuery(query)
		if _, err := Parse(values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", query, err, want)
		}
	}
}
