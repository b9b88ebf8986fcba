package page

import (
	"strings"
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

func TestOnlyHTTPSIsLinked(t *testing.T) {
	for address, want := range map[string]bool{
		"https://console.invalid/a?b": true, "http://console.invalid": false, "javascript:alert(1)": false, "//console.invalid": false,
		"https:fleet": false, "https://console.invalid@other.invalid": false, "\thttps://console.invalid": false,
	} {
		same(t, address, link{URL: address}.Safe(), want)
	}
}

func TestWording(t *testing.T) {
	same(t, "counts", []string{count(0), count(999), count(1000), count(1234567)}, []string{"0", "999", "1,000", "1,234,567"})
	same(t, "sentences", []string{sentence("you may not"), sentence("runhub is down.")}, []string{"You may not.", "runhub is down."})
	same(t, "a command", prose("run `a b`."), []phrase{{"run ", false}, {"a b", true}, {".", false}})
	same(t, "a lone backtick", prose("a ` b"), []phrase{{"a ` b", false}})
}

func TestEveryActivityHasAStyle(t *testing.T) {
	styles := shelf{}.get("/static/page.css").Body.String()
	for _, activity := range model.Activities() {
		same(t, string(activity), strings.Contains(styles, ".bar."+spell(activity)+" {"), true)
	}
}

func TestRecoveryIsDrawn(t *testing.T) {
	run := queuedRun(0)
	run.Status.EndedAt, run.Status.Attempts = minute(30), []v1alpha1.Attempt{{Number: 1, StartedAt: minute(0), ReadyAt: minute(0), EndedAt: minute(30), Intervals: []v1alpha1.Interval{
		{From: *minute(0), Activity: v1alpha1.ActivityRunning}, {From: *minute(10), Activity: v1alpha1.ActivityRecovering}, {From: *minute(15), Activity: v1alpha1.ActivityRunning},
	}}}
	page := shelfOf(run).get("/runs/vision/a").Body.String()
	for _, want := range []string{"Attempt 1: recovering for 5m", "</svg>recovering</li>", `id="fill-recovering"`, "Recovering", "Running again"} {
		same(t, want, strings.Contains(page, want), true)
	}
}
