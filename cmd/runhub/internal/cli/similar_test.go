package cli

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnUnknownNameSuggestsRuns(t *testing.T) {
	live := runsOf("distill-gxh", "distil", "pretrain", "vit-1", "vit-2", "vit-3", "vit-4", "vit-5", "vit-6")
	clusters := fleetOf(t, live, append(runsOf("ancient-abc"), live...))
	for line, want := range map[string]string{
		"describe distill":                "distill-gxh-5f2c91ab07, distil-5f2c91ab07",
		"logs pre":                        "pretrain-5f2c91ab07",
		"link jobset/pre":                 "pretrain-5f2c91ab07",
		"wait pre --timeout 1s":           "pretrain-5f2c91ab07",
		"describe pertrain":               "pretrain-5f2c91ab07",
		"describe pretrain-0000000000":    "pretrain-5f2c91ab07",
		"describe anc":                    "ancient-abc-5f2c91ab07",
		"describe vit":                    "vit-6-5f2c91ab07, vit-5-5f2c91ab07, vit-4-5f2c91ab07, vit-3-5f2c91ab07, vit-2-5f2c91ab07",
		"describe bit":                    "",
		"describe evaluate":               "",
		"describe distill -n other-teams": "",
	} {
		_, stderr, err := execute(t, clusters, line)
		_, rest, _ := strings.Cut(fmt.Sprintln(stderr, err), "Runs with a similar name: ")
		if got, _, _ := strings.Cut(rest, "\n"); err == nil || got != want {
			t.Errorf("%s: want %q, got %q and %v", line, want, stderr, err)
		}
	}
}
