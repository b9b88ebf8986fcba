package query

import (
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestFollow(t *testing.T) {
	type event = change[v1alpha1.MLRun]
	running := func(name, version string) v1alpha1.MLRun { return mlRun(name, version, v1alpha1.PhaseRunning) }
	list, probe := exchange{"limit=500", page("5", "", running("a", "1"), running("b", "2"))}, exchange{"limit=1", page("99", "")}
	for name, tc := range map[string]struct {
		script []exchange
		want   []string
	}{
		"changes": {[]exchange{{"resourceVersion=5", send(http.StatusOK,
			event{watch.Modified, mlRun("a", "6", v1alpha1.PhaseFailed)}, event{watch.Deleted, mlRun("a", "7", v1alpha1.PhaseFailed)},
			event{watch.Deleted, running("b", "8")}, event{watch.Added, running("c", "9")},
		)}}, []string{"left a", "deleted b", "changed c"}},
		"a broken watch resumes at its bookmark": {[]exchange{
			{"resourceVersion=5", send(http.StatusOK, event{watch.Bookmark, running("", "7")})},
			{"limit=1", refuse(http.StatusBadGateway)}, probe, {"resourceVersion=7", refuse(http.StatusServiceUnavailable)},
			probe, {"resourceVersion=7", send(http.StatusOK, event{watch.Modified, running("b", "8")})},
		}, []string{"interrupted", "synced", "changed b"}},
		"an expired watch lists again, and tells only the differences": {[]exchange{
			{"resourceVersion=5", send(http.StatusOK, change[metav1.Status]{watch.Error, failure(http.StatusGone, metav1.StatusReasonExpired)})},
			{"limit=500", page("20", "", running("b", "2"), running("c", "15"))}, {"/mlruns/a", refuse(http.StatusNotFound)},
			{"resourceVersion=20", send(http.StatusOK, event{watch.Modified, running("c", "21")})},
		}, []string{"changed c", "deleted a", "synced", "changed c"}},
		"a run that ended in the gap is not taken for deleted": {[]exchange{
			{"resourceVersion=5", refuse(http.StatusGone)},
			{"limit=500", page("20", "", running("b", "2"))}, {"/mlruns/a", send(http.StatusOK, mlRun("a", "9", v1alpha1.PhaseSucceeded))},
			{"resourceVersion=20", send(http.StatusOK, event{watch.Modified, running("b", "21")})},
		}, []string{"left a", "synced", "changed b"}},
	} {
		t.Run(name, func(t *testing.T) {
			words := map[EventKind]string{Changed: "changed ", Left: "left ", Deleted: "deleted ", Synced: "synced", Interrupted: "interrupted"}
			want := append([]string{"changed a", "changed b", "synced"}, tc.want...)
			var got []string
			c := scripted(t, append([]exchange{list}, tc.script...)...)
			if err := c.Follow(t.Context(), Filter{Phases: []v1alpha1.Phase{v1alpha1.PhaseRunning}}, func(e Event) bool {
				word := words[e.Kind]
				if e.Run != nil {
					word += e.Run.Name
				}
				got = append(got, word)
				return len(got) < len(want)
			}); err != nil {
				t.Error(err)
			}
			wantEqual(t, got, want)
		})
	}
}

func TestFollowEndsWhenRefused(t *testing.T) {
	c := scripted(t, exchange{"limit=500", page("5", "")}, exchange{"watch=true", refuse(http.StatusForbidden)})
	if err := c.Follow(t.Context(), Filter{}, func(Event) bool { return true }); err == nil || IsPassing(err) {
		t.Errorf("the error is %v", err)
	}
}
