package install

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
)

func TestTheModeIsReadOffTheRules(t *testing.T) {
	rule := func(resources, verbs string, names ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: strings.Fields(resources), Verbs: strings.Fields(verbs), ResourceNames: names}
	}
	status := rule("pods/status", "patch")
	for name, tc := range map[string]struct {
		rules []rbacv1.PolicyRule
		want  RepairMode
	}{
		"reading and writing in one rule": {[]rbacv1.PolicyRule{rule("pods", "get list watch patch delete"), status}, RepairSafe},
		"a rule for each verb":            {[]rbacv1.PolicyRule{rule("pods pods/status", "patch"), rule("pods", "delete")}, RepairSafe},
		"wildcards":                       {[]rbacv1.PolicyRule{rule("*", "*")}, RepairSafe},
		"reading":                         {[]rbacv1.PolicyRule{rule("pods", "get list watch")}, RepairReport},
		"deleting was taken out":          {[]rbacv1.PolicyRule{rule("pods", "get list watch patch"), status}, RepairReport},
		"the status was taken out":        {[]rbacv1.PolicyRule{rule("pods", "patch delete")}, RepairReport},
		"only one pod":                    {[]rbacv1.PolicyRule{rule("pods", "patch delete", "one"), status}, RepairReport},
		"no rules":                        {nil, RepairReport},
	} {
		if got, err := repairModeOf(tc.rules); err != nil || got != tc.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, tc.want)
		}
	}
}

func TestOnlyTheTwoModesAreAccepted(t *testing.T) {
	for text, want := range map[string]RepairMode{"safe": RepairSafe, "report": RepairReport, "": "", "Report": "", "always": ""} {
		var got RepairMode
		if err := got.Set(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}
