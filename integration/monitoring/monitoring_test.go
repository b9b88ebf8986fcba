// Package monitoring tests config/monitoring without a cluster. The tests one folder up hold its
// queries against the real programs.
package monitoring

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/tools/sandbox"
)

const (
	root      = "../../"
	alerts    = root + "config/monitoring/alerts.yaml"
	dashboard = root + "config/monitoring/dashboard.json"
	scenarios = "testdata/alerts_test.yaml"
)

type ruleFile struct {
	Groups []ruleGroup `json:"groups"`
}

type ruleGroup struct {
	Name  string `json:"name"`
	Rules []rule `json:"rules"`
}

type rule struct {
	Alert       string            `json:"alert"`
	Expr        string            `json:"expr"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func TestAlertsAreValid(t *testing.T) {
	promtool(t, "check", "rules", alerts)
}

func TestAlertsFireAndStayQuiet(t *testing.T) {
	var file struct {
		Tests []struct {
			Checks []struct {
				Alertname string
				Expected  []struct{} `json:"exp_alerts"`
			} `json:"alert_rule_test"`
		}
	}
	must(t, yaml.Unmarshal(read(t, scenarios), &file))
	fires, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range file.Tests {
		for _, check := range test.Checks {
			if len(check.Expected) > 0 {
				fires[check.Alertname] = true
			} else {
				quiet[check.Alertname] = true
			}
		}
	}
	for _, r := range rules(t) {
		if !fires[r.Alert] || !quiet[r.Alert] {
			t.Errorf("%s needs a case in which %s fires, and one in which it does not", scenarios, r.Alert)
		}
	}
	promtool(t, "test", "rules", scenarios)
}

func TestEachAlertHasARunbook(t *testing.T) {
	for _, r := range rules(t) {
		page, anchor, _ := strings.Cut(r.Annotations["runbook"], "#")
		if anchor != strings.ToLower(r.Alert) || !strings.Contains(string(read(t, root+page)), "\n## "+r.Alert+"\n") {
			t.Errorf("the runbook of %s is %q, which is not a section of that name", r.Alert, r.Annotations["runbook"])
		}
	}
}

// promtool has no command that only parses a query, so each becomes a rule.
func TestDashboardQueriesParse(t *testing.T) {
	var board struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ RefID, Expr string }
		}
	}
	must(t, yaml.Unmarshal(read(t, dashboard), &board))
	var file ruleFile
	for _, panel := range board.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			file.Groups = append(file.Groups, ruleGroup{
				Name:  panel.Title + " " + target.RefID,
				Rules: []rule{{Alert: "Query", Expr: strings.ReplaceAll(target.Expr, "$__rate_interval", "5m")}},
			})
		}
	}
	if file.Groups == nil {
		t.Fatal("the dashboard has no query")
	}
	text, err := yaml.Marshal(file)
	must(t, err)
	path := filepath.Join(t.TempDir(), "dashboard.yaml")
	must(t, os.WriteFile(path, text, 0o600))
	promtool(t, "check", "rules", "--lint=none", path)
}

func rules(t *testing.T) (all []rule) {
	t.Helper()
	var file ruleFile
	must(t, yaml.Unmarshal(read(t, alerts), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	if all == nil {
		t.Fatal("there are no alerts")
	}
	return all
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	program, err := sandbox.Promtool(t.Context(), t.Output())
	must(t, err)
	if out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
