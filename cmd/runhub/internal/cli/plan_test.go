package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub"
)

func printedPlan(t *testing.T, items ...hub.PlanItem) string {
	t.Helper()
	var out strings.Builder
	if err := printPlan(&out, items); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPrintPlan(t *testing.T) {
	got := printedPlan(t,
		hub.PlanItem{Namespace: "team", MLRun: "llm", Attempt: 2, Action: "Create", Project: "ml", Region: "us-east4", ID: "abc"},
		hub.PlanItem{Namespace: "team", MLRun: "llm", Action: "Other", Detail: "left alone"})
	const want = `NAMESPACE  MLRUN  ATTEMPT  ACTION  PROJECT  REGION    RUN ID  DETAIL
team       llm    2        Create  ml       us-east4  abc     -
team       llm    -        Other   -        -         -       left alone

1 to create, 0 to adopt, 0 to close; 0 waiting, 0 skipped, 1 other. Nothing was changed.
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := printedPlan(t); !strings.HasPrefix(got, "Export has nothing to do.") {
		t.Errorf("an empty plan: got %q", got)
	}
}

func TestPrintPlanKeepsOthersTextAsText(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"an escape sequence":     {"\x1b[2J\x1b]0;title\a", `\x1b[2J\x1b]0;title\a`},
		"an 8-bit escape":        {"\u009b2J", `\u009b2J`},
		"tabs":                   {"a\tb\vc", `a\tb\vc`},
		"newlines":               {"a\r\nb\fc", `a\r\nb\fc`},
		"a change of direction":  {"a\u202eb", `a\u202eb`},
		"the tabwriter's escape": {"a\xffb", "a\ufffdb"},
		"ordinary text":          {`it's "棍" ✅`, `it's "棍" ✅`},
	} {
		t.Run(name, func(t *testing.T) {
			lines := strings.Split(printedPlan(t, hub.PlanItem{Action: "Other", ID: tc.text, Detail: tc.text}), "\n")
			if len(lines) != 5 || strings.Count(lines[1], "  "+tc.want) != 2 {
				t.Errorf("got %q, want one row with %q twice", lines, tc.want)
			}
		})
	}
}

func TestAnEmptyPlanIsAnEmptyListInJSON(t *testing.T) {
	var out strings.Builder
	if err := printItems[hub.PlanItem](&out, nil); err != nil || out.String() != "{\n  \"items\": []\n}\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
