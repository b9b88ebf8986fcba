package config

import (
	"strings"
	"testing"
)

func TestBadCauseRulesNameTheKeyAndTheFix(t *testing.T) {
	for content, want := range map[string]string{
		"causeRules: [{hint: h}]":                                         "causeRules[0]: would match every failure",
		"causeRules: [{exitCodes: [0], hint: h}]":                         "causeRules[0].exitCodes: is [0]",
		"causeRules: [{message: 'loss (nan', hint: h}]":                   "causeRules[0].message: is not a regular expression",
		"causeRules: [{exitCodes: [1]}]":                                  "causeRules[0].hint: has 0 bytes",
		"causeRules: [{exitCodes: [1], hint: h, cause: hardware}]":        "use one of ApplicationError, OutOfMemory",
		"causeRules:\n" + strings.Repeat("- {message: m, hint: h}\n", 51): "keep 50 at most",
		"logs: {retention: 0}":                                            "set logs.tails to false",
	} {
		if got := refusal(t, header+content); !strings.Contains(got, want) {
			t.Errorf("%.60s: got %q, want %q", content, got, want)
		}
	}
}
