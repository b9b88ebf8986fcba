package config

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestRefusalsAreShort(t *testing.T) {
	long := strings.Repeat("é", 450_000)
	t.Setenv("HOME", "")
	for name, tc := range map[string]struct{ body, start, end string }{
		"a key":               {"? " + long + "\n: a", "hub.yaml:3: ééé", "check its spelling and its indentation"},
		"a key with children": {"? " + long + "\n: [" + strings.Repeat("a,", 20_000) + "]", "hub.yaml:3: ééé", "check its spelling and its indentation"},
		"control characters":  {`? "` + strings.Repeat(`\e`, 450_000) + "\"\n: a", `hub.yaml:3: \x1b`, "check its spelling and its indentation"},
		"a name":              {"workers: [{name: " + long + "}]", `hub.yaml:3: workers[0].name: is "ééé`, "set it to the name of a MultiKueueCluster"},
		"a duration":          {"retention: " + long, `hub.yaml:3: retention: "ééé`, "such as 30s, 5m, 12h or 35d"},
		"a number":            {"backfill: {runsPerSecond: " + strings.Repeat("9", 900_000) + "}", "hub.yaml:3: backfill.runsPerSecond: ", "at most 9 digits"},
		"a selector":          {"export: {jobSetSelector: " + long + "}", `hub.yaml:3: export.jobSetSelector: "ééé`, "team=vision,stage!=test"},
		"a selector's values": {"export: {jobSetSelector: 'a in (" + numbered(100_000, "-%[1]d,") + "b)'}", `hub.yaml:3: export.jobSetSelector: "a in (-0,`, "stage!=test"},
		"a path with no home": {"manager: {kubeconfig: ~/" + long + "}", `hub.yaml: cannot expand "~/ééé`, "write the full path"},
		"an unknown anchor":   {"retention: *" + strings.Repeat("a", 900_000), "hub.yaml: ", "save the file as UTF-8"},
		"deep nesting":        {"workers: " + strings.Repeat("[", 9000) + strings.Repeat("]", 9000), "hub.yaml: ", "exceeded max depth of 16; write YAML or JSON, indent with spaces, quote a value that starts with a sign such as *, and save the file as UTF-8"},
		"one key, many times": {strings.Repeat("kueue:\n", 20_000), "hub.yaml:4: kueue: is also set on line 3", "keep one"},
	} {
		t.Run(name, func(t *testing.T) {
			got := refusal(t, header+tc.body)
			if len(got) > 800 || !utf8.ValidString(got) || !strings.HasPrefix(got, tc.start) || !strings.HasSuffix(got, tc.end) {
				t.Errorf("got %d bytes, %.800q; want at most 800, from %q to %q", len(got), got, tc.start, tc.end)
			}
		})
		if testing.Short() {
			break // Each case takes about a second under the race detector, so each repetition plays one.
		}
	}
}

func TestReportIsBounded(t *testing.T) {
	if got := strings.Count(refusal(t, header+"teamLabels:\n"+strings.Repeat("- a b\n", 5000)), "\n") + 1; got != maxProblems {
		t.Errorf("got %d problems, want %d", got, maxProblems)
	}
}
