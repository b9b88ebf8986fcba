package install

import (
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/config"
)

const (
	spokeRole       = "runhub-spoke"
	repairRulesFile = "rbac/spoke-repair.yaml"
)

// RepairMode is the value of the spoke's --repair flag that its role is made to allow. It implements pflag.Value.
type RepairMode string

const (
	// RepairSafe lets the spoke patch and delete pods.
	RepairSafe RepairMode = "safe"
	// RepairReport lets the spoke only read pods.
	RepairReport RepairMode = "report"
)

// Set implements pflag.Value.
func (m *RepairMode) Set(text string) error {
	if mode := RepairMode(text); mode == RepairSafe || mode == RepairReport {
		*m = mode
		return nil
	}
	return errors.New("use safe or report")
}

// String implements pflag.Value.
func (m *RepairMode) String() string { return string(*m) }

// Type implements pflag.Value.
func (*RepairMode) Type() string { return "mode" }

func readRules[Rule any](file string) (rules []Rule, err error) {
	content, err := config.FS.ReadFile(file)
	if err == nil {
		err = yaml.Unmarshal(content, &rules)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", file, err)
	}
	return rules, nil
}

// repairModeOf infers the mode from the spoke's rules, so that it works for a role from any release or tool. A role that lacks
// any right needed for repairs counts as RepairReport, so that installing again does not grant the missing right.
func repairModeOf(granted []rbacv1.PolicyRule) (RepairMode, error) {
	needed, err := readRules[rbacv1.PolicyRule](repairRulesFile)
	if err != nil {
		return "", err
	}
	for _, need := range needed {
		for _, verb := range need.Verbs {
			if !slices.ContainsFunc(granted, func(rule rbacv1.PolicyRule) bool {
				return len(rule.ResourceNames) == 0 && covers(rule.APIGroups, need.APIGroups...) && covers(rule.Resources, need.Resources...) && covers(rule.Verbs, verb)
			}) {
				return RepairReport, nil
			}
		}
	}
	return RepairSafe, nil
}

func covers(granted []string, needed ...string) bool {
	return slices.Contains(granted, "*") || !slices.ContainsFunc(needed, func(need string) bool { return !slices.Contains(granted, need) })
}
