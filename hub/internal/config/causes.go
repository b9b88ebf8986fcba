package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// maxPattern keeps a rule cheap to match against every tail.
const maxPattern = 1024

// Logs says what the hub does with containers' logs.
type Logs struct {
	// Relay lets the hub pass on the logs of live runs.
	Relay bool `json:"relay"`
	// Tails lets the hub store containers' last lines in the history.
	Tails bool `json:"tails"`
	// Retention is how long the history keeps those lines.
	Retention Duration `json:"retention"`
}

func validateLogs(logs Logs, r *report) {
	if logs.Retention.Duration < time.Second {
		r.add("logs.retention", fmt.Sprintf("is %s; set it to a span such as 30d, or set logs.tails to false to file none", logs.Retention.Duration))
	}
}

func validateCauseRules(rules []model.CauseRule, r *report) {
	if len(rules) > model.MaxCauseRules {
		r.add("causeRules", fmt.Sprintf("has %d rules; keep %d at most, by joining expressions with |", len(rules), model.MaxCauseRules))
		return
	}
	for i, rule := range rules {
		key := fmt.Sprintf("causeRules[%d]", i)
		if len(rule.ExitCodes) == 0 && rule.Message == "" {
			r.add(key, "would match every failure; give it exitCodes, a message, or both")
		}
		if slices.ContainsFunc(rule.ExitCodes, func(code int) bool { return code < 1 || code > 255 }) {
			r.add(key+".exitCodes", fmt.Sprintf("is %v; the exit code of a failure is from 1 to 255", rule.ExitCodes))
		}
		if len(rule.Message) > maxPattern {
			r.add(key+".message", fmt.Sprintf("is longer than %d bytes; split the rule", maxPattern))
		} else if _, err := regexp.Compile(rule.Message); err != nil {
			r.add(key+".message", fmt.Sprintf("is not a regular expression (%v); put a backslash before signs such as ( [ * + ?, and single quotes around it all", err))
		}
		if strings.TrimSpace(rule.Hint) == "" || len(rule.Hint) > model.MaxRemark {
			r.add(key+".hint", fmt.Sprintf("has %d bytes; say in 1 to %d what the user should do", len(strings.TrimSpace(rule.Hint)), model.MaxRemark))
		}
		if rule.Cause != "" && !slices.Contains(v1alpha1.Causes(), rule.Cause) {
			r.add(key+".cause", fmt.Sprintf("is %q; leave it out, or use one of %s", rule.Cause, strings.ReplaceAll(strings.Trim(fmt.Sprint(v1alpha1.Causes()), "[]"), " ", ", ")))
		}
	}
}
