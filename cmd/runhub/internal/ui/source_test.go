package ui

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/search"
)

func minute(n int) *metav1.Time {
	return new(metav1.NewTime(time.Date(2026, 3, 1, 0, n, 0, 0, time.UTC)))
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func runNamed(name string) *v1alpha1.MLRun {
	return &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{CreatedAt: *minute(0)}}}
}

func TestIndexFollowsEvents(t *testing.T) {
	var x index
	listed := func() (names string) {
		listing, err := x.search(search.Search{Order: search.Newest(), Limit: 9}, minute(1).Time)
		if err != nil {
			return err.Error()
		}
		for _, run := range listing.Items {
			names += run.Name
		}
		return names
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		x.apply(query.Event{Kind: query.Changed, Run: runNamed(name)})
	}
	same(t, "before it has all", listed(), "the manager has yet to list its runs")
	for _, event := range []query.Event{{Kind: query.Synced}, {Kind: query.Left, Run: runNamed("b")}, {Kind: query.Deleted, Run: runNamed("c")}} {
		x.apply(event)
	}
	same(t, "runs", listed(), "da")
	same(t, "refusals that are news", []bool{x.refuse(errors.New("no")), x.refuse(errors.New("no"))}, []bool{true, false})
	same(t, "runs after a refusal", listed(), "no")
}

func TestStrayContextIsSoughtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run, answers := runNamed("a"), make(chan map[int32]string)
		run.Status.Attempts = []v1alpha1.Attempt{{Number: 1, Cluster: "a", UID: "copy", Stray: true}}
		strays := strayContexts{find: func(context.Context, *v1alpha1.MLRun) map[int32]string { return <-answers }}
		same(t, "while it is sought", strays.of(t.Context(), run)[1]+strays.of(t.Context(), run)[1], "")
		answers <- map[int32]string{1: "mine"} // A second search would be left waiting, which fails the test.
		synctest.Wait()
		same(t, "once it is found", strays.of(t.Context(), run)[1], "mine")
	})
}

func TestAnotherNamespaceIsRefused(t *testing.T) {
	_, err := newSource(Options{Filter: query.Filter{Namespace: "vision"}}).Run(t.Context(), "speech", "a")
	same(t, "the advice", strings.Contains(err.Error(), "`runhub ui -n speech`"), true)
}
