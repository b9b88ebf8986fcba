package page

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestChart(t *testing.T) {
	attempt := func(number int32, cluster string, from, to int) v1alpha1.Attempt {
		return v1alpha1.Attempt{Number: number, Cluster: cluster, StartedAt: minute(from), ReadyAt: minute(from), EndedAt: minute(to)}
	}
	for name, tc := range map[string]struct {
		ended    int
		attempts []v1alpha1.Attempt
		want     []string
	}{
		"there and back": {100, []v1alpha1.Attempt{attempt(1, "a", 10, 40), attempt(2, "b", 40, 50), attempt(3, "a", 50, 100)},
			[]string{"(manager) 0.00%+10.00%", "a 10.00%+30.00% 50.00%+50.00% #1 #3", "b 40.00%+10.00% #2"}},
		"local":                     {10, []v1alpha1.Attempt{{Number: 1, Local: true, StartedAt: minute(5), EndedAt: minute(10)}}, []string{"(manager) 0.00%+50.00% 50.00%+50.00% #1"}},
		"the worker's clock is off": {10, []v1alpha1.Attempt{attempt(1, "a", -5, 20)}, []string{"(manager)", "a 0.00%+100.00% #1"}},
		"brief and crowded":         {1000, []v1alpha1.Attempt{attempt(1, "a", 0, 1), attempt(2, "a", 1, 1000)}, []string{"(manager)", "a 0.00%+0.40% 0.10%+99.90% #1"}},
		"over at once":              {0, nil, []string{"(manager)"}},
	} {
		t.Run(name, func(t *testing.T) {
			run, now := queuedRun(0), minute(5000).Time
			run.Status.EndedAt, run.Status.Attempts = minute(tc.ended), tc.attempts
			var got []string
			for _, l := range newChart(run, now, func(string) time.Time { return now }).Lanes {
				words := []string{l.Name}
				for _, b := range l.Bars {
					words = append(words, fmt.Sprintf("%s+%s", b.X, b.Width))
				}
				for _, number := range l.Numbers {
					words = append(words, number.Label)
				}
				got = append(got, strings.Join(words, " "))
			}
			same(t, "lanes", got, tc.want)
		})
	}
}

func TestTickStep(t *testing.T) {
	for whole, want := range map[time.Duration]string{0: "1s", 12 * time.Second: "5s", time.Hour: "15m", 6 * time.Hour: "2h", 61 * time.Hour: "1d", 31 * day: "7d"} {
		step := tickStep(whole)
		same(t, whole.String(), tickLabel(step, step), want)
	}
}
