package integration

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

func tailAt(name string, hour int, text string) history.Tail {
	return history.Tail{Name: name, Version: types.UID(fmt.Sprint(name, hour)), Namespace: "team", Copy: "copy", Tail: spoke.Tail{
		Pod: name, Container: "main", Occasion: spoke.OccasionFailed, At: metav1.NewTime(at(hour)), Text: text,
	}}
}

func evidence(t *testing.T, empty backend) {
	const hostile = "nul \x00, quote ', and 100%\n"
	db := open(t, empty(t), "manager")
	texts := func(namespace string) (all []string) {
		tails, err := db.Tails(t.Context(), namespace, "copy")
		must(t, err)
		for _, tail := range tails {
			all = append(all, tail.Text)
		}
		return all
	}
	use := []spoke.NodeUse{{Name: "n", From: metav1.NewTime(at(1))}}
	must(t, db.FileEvidence(t.Context(), []history.Tail{tailAt("a", 2, hostile), tailAt("b", 4, "later")}, []history.CopyNodes{{Copy: "copy", BeganAt: at(1), EndedAt: at(4), Nodes: use}}))
	// A hub that lags files what it has.
	must(t, db.FileEvidence(t.Context(), []history.Tail{tailAt("b", 3, "earlier")}, []history.CopyNodes{{Copy: "copy", BeganAt: at(1)}}))
	want(t, "the tails", texts("team"), []string{hostile, "later"})
	want(t, "another namespace's", texts("other"), nil)
	for from, copies := range map[int]int{3: 1, 5: 0} {
		nodes, err := db.Nodes(t.Context(), model.Span{From: at(from), To: at(9)})
		must(t, err)
		want(t, fmt.Sprint("nodes from ", from), len(nodes["copy"]), copies)
	}
	_, err := db.ExpireTails(t.Context(), at(3))
	must(t, err)
	want(t, "the tails that are left", texts("team"), []string{"later"})
}
