package cli

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestOutputFormats(t *testing.T) {
	manager := managerOf(v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseRunning, Message: "a\x1b[2J"})
	for line, want := range map[string]string{
		"runs":                           `^NAME .* AGE +DURATION +KIND\ntrain-1 .* JobSet\n$`,
		"runs -L team":                   `KIND +LABEL:TEAM\ntrain-1 .* JobSet +-\n$`,
		"runs -o csv":                    `^namespace,name,kind,.*,complete,omissions\n.*,train-1,JobSet,train,.*,a\\x1b\[2J,true,\n$`,
		"runs --kind job,rayjob -o name": `^$`,
		"runs --kind jobsets --user (unknown) -o name": `train-1\n$`,
		"runs --from 7d":                                          `train-1 .*\nIncomplete: This is from the MLRuns alone`,
		"runs --from 7d -o csv":                                   `,false,NoHistory NoHub\n$`,
		"runs --from 7d -o jsonpath={.complete}":                  `^false$`,
		"runs -o wide":                                            `^NAME .* AGE +SOURCE .* MESSAGE\ntrain-1 .* JobSet/train `,
		`runs -o jsonpath={.items[*].metadata.name}{"\n"}`:        `^train-1\n$`,
		"runs --phase Failed -o jsonpath={.kind}{.items[*].kind}": `^List$`,
		"describe jobset/train -o go-template={{.status.phase}}":  `^Running$`,
		"describe train-1 -o jsonpath={.status.message}":          `^a\\x1b\[2J$`,
	} {
		if stdout, _, err := execute(t, map[string]http.Handler{"manager": manager}, line); err != nil || !regexp.MustCompile(want).MatchString(stdout) {
			t.Errorf("%s: got %q, %v", line, stdout, err)
		}
	}
}

func TestRunsByTheStartOfAName(t *testing.T) {
	live := runsOf("distill-a", "distill-b", "redistill")
	alone, withHistory := fleetOf(t, live, nil), fleetOf(t, live, runsOf("distill-old", "train"))
	for name, tc := range map[string]struct {
		clusters            map[string]http.Handler
		args, jobs, remarks string
	}{
		"a prefix":             {alone, "distill", "distill-a distill-b", ""},
		"as the page takes it": {alone, "Distill-*", "distill-a distill-b", ""},
		"a whole name":         {alone, "distill-b", "distill-b", ""},
		"a window, alone":      {alone, "distill --from 7d", "distill-a distill-b", "MLRuns alone"},
		"a window's history":   {withHistory, "distill --from 7d", "distill-old", ""},
		"a run's name":         {alone, "distill-a-5f2c91ab07", "", "begin with distill-a-5f2c91ab07. For one run, use `runhub describe NAME`."},
		"a kind":               {alone, "job/distill", "", "--kind"},
		"two names":            {alone, "a b", "", "one name"},
	} {
		stdout, stderr, err := execute(t, tc.clusters, "runs -o jsonpath={.items[*].spec.source.name} "+tc.args)
		if stdout != tc.jobs || !strings.Contains(fmt.Sprint(stderr, err), tc.remarks) {
			t.Errorf("%s: got %q, %q and %v", name, stdout, stderr, err)
		}
	}
}
