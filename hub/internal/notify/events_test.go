package notify

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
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

func seenAlways(string) time.Time { return model.Never() }

// running was submitted at minute 0, and has run since minute 5. It was interrupted at these minutes.
func running(job string, interrupted ...int) *v1alpha1.MLRun {
	a := v1alpha1.Attempt{Number: 1, UID: "copy", Cluster: "a", StartedAt: minute(5), ReadyAt: minute(5)}
	for _, at := range interrupted {
		a.Interruptions = append(a.Interruptions, v1alpha1.Interruption{
			ID: strconv.Itoa(at), At: *minute(at), Cause: v1alpha1.CauseOutOfMemory, Pod: "p", Container: "main", Message: "a secret line",
		})
	}
	return &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "vision", Name: job + "-1"},
		Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: "jobset.x-k8s.io", Kind: "JobSet", Name: job, CreatedAt: *minute(0)}},
		Status:     v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseRunning, CanonicalAttempt: 1, Cluster: "a", Attempts: []v1alpha1.Attempt{a}},
	}
}

func ended(run *v1alpha1.MLRun, phase v1alpha1.Phase, at int) *v1alpha1.MLRun {
	run.Status.Phase, run.Status.EndedAt, run.Status.Attempts[0].EndedAt = phase, minute(at), minute(at)
	return run
}

func changed(run *v1alpha1.MLRun, change func(*v1alpha1.MLRunStatus)) *v1alpha1.MLRun {
	change(&run.Status)
	return run
}

func TestEvents(t *testing.T) {
	for want, run := range map[string]*v1alpha1.MLRun{
		"Started:05":                          running("a"),
		"Started:05 Succeeded:09":             ended(running("a"), v1alpha1.PhaseSucceeded, 9),
		"Started:05 Cancelled:09":             ended(running("a"), v1alpha1.PhaseCancelled, 9),
		"Started:05 Interrupted:07 Failed:09": ended(running("a", 7, 9), v1alpha1.PhaseFailed, 9),
		"Stuck:30":                            changed(running("a"), func(s *v1alpha1.MLRunStatus) { *s = v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseQueued} }),
		"":                                    changed(running("a"), func(s *v1alpha1.MLRunStatus) { *s = v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseSuspended} }),
		"Started:05 Stuck:39":                 changed(ended(running("a"), v1alpha1.PhaseRequeued, 9), func(s *v1alpha1.MLRunStatus) { s.EndedAt = nil }),
		"Started:05 Stray:08":                 changed(running("a"), func(s *v1alpha1.MLRunStatus) { s.Attempts[0].Stray, s.Attempts[0].DisplacedAt = true, minute(8) }),
	} {
		var got []string
		for _, e := range eventsOf(run, 0, minute(20).Time, seenAlways) {
			got = append(got, string(e.Type)+e.At.Format(":04"))
		}
		same(t, "events", strings.Join(got, " "), want)
	}
}

func TestSelection(t *testing.T) {
	run := changed(running("a"), func(s *v1alpha1.MLRunStatus) {
		s.Labels, s.Notify = map[string]string{"team": "eyes"}, "Mine, https://other.invalid"
	})
	for name, tc := range map[string]struct {
		config.Destination
		want bool
	}{
		"no selectors":                {config.Destination{}, true},
		"all of them":                 {config.Destination{Namespaces: []string{"vision"}, Selector: "team=eyes", Kinds: kinds.Names{"jobset"}, Clusters: []string{"a"}}, true},
		"another namespace":           {config.Destination{Namespaces: []string{"speech"}}, false},
		"another team":                {config.Destination{Selector: "team=ears"}, false},
		"another kind":                {config.Destination{Kinds: kinds.Names{"RayJob"}}, false},
		"another cluster":             {config.Destination{Clusters: []string{"b"}}, false},
		"it has opted in":             {config.Destination{Name: "mine", OptInNamespaces: []string{"vision"}}, true},
		"it has not":                  {config.Destination{Name: "ours", OptInNamespaces: []string{"*"}}, false},
		"its namespace is not let in": {config.Destination{Name: "mine", OptInNamespaces: []string{"speech"}}, false},
	} {
		same(t, name, selects(&tc.Destination, run), tc.want)
	}
}

func TestUsersTextIsInertInSlack(t *testing.T) {
	const hostile = "`<!channel> @here <https://other.invalid|Open its page>"
	run := ended(running("a", 9), v1alpha1.PhaseFailed, 9)
	run.Status.User, run.Status.Attempts[0].Interruptions[0].Message = hostile, hostile
	m := compose(eventsOf(run, 0, minute(20).Time, seenAlways)[1], 1, nil, "https://hub.invalid", minute(20).Time, seenAlways)
	m.LogLines = []string{"``` " + hostile}
	text := slackDetail(&m)
	same(t, "its links", regexp.MustCompile(`<[^>]*>|@\w+|\w+://`).FindAllString(text, -1), []string{"<https://hub.invalid/runs/vision/a-1|Open its page>"})
	same(t, "its backticks", strings.Count(text, "`"), 3*2+6)
}
