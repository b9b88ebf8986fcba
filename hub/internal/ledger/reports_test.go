package ledger

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/internal/observe"
)

func TestReportsLastAsLongAsTheirCacheHasThem(t *testing.T) {
	report := func(name, jobName, version string) *observe.Report {
		return &observe.Report{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, ResourceVersion: version}, Copy: job(jobName, "")}
	}
	first := report("x", "llm", "1")
	for name, tc := range map[string]struct {
		then func(*Ledger)
		want []string
	}{
		"an update replaces":      {func(l *Ledger) { l.NoteReport("a", report("x", "llm", "2"), false) }, []string{"llm a x 2"}},
		"another copy's is added": {func(l *Ledger) { l.NoteReport("a", report("y", "llm", "2"), false) }, []string{"llm a x 1", "llm a y 2"}},
		"a deletion removes":      {func(l *Ledger) { l.NoteReport("a", first, true) }, nil},
		"a stopped cache takes only its own": {func(l *Ledger) {
			l.NoteReport("b", first, false)
			l.UnwatchCluster("a", at(0))
		}, []string{"llm b x 1"}},
		"so does a stopped watch of reports": {func(l *Ledger) {
			l.NoteReport("b", first, false)
			l.UnwatchReports("a")
		}, []string{"llm b x 1"}},
		"it is neither forgotten nor expired": {func(l *Ledger) {
			l.Forget(key("llm"), l.Get(key("llm")))
			l.Expire(at(59))
		}, []string{"llm a x 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := New(10)
			l.NoteReport("a", first, false)
			tc.then(l)
			var got []string
			for _, name := range l.Keys() {
				for _, s := range l.Get(name).Reports {
					got = append(got, fmt.Sprintf("%s %s %s %s", name.Name, s.Cluster, s.Name, s.ResourceVersion))
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if held, _ := l.Remnants(); held != 0 || len(l.Keys()) != min(len(tc.want), 1) {
				t.Errorf("%d remnants and the names %v are left", held, l.Keys())
			}
		})
	}
}
