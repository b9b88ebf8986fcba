package config

import (
	"strings"
	"testing"
)

func TestBadDestinationsAndLoginsNameTheKeyAndTheFix(t *testing.T) {
	one := func(keys string) string {
		return "notifications: [{name: a, format: Slack, events: [Failed], " + keys + "}]"
	}
	for content, want := range map[string]string{
		one("urlFile: 'https://hooks.invalid/T0KEN'"):                                                      "notifications[0].urlFile: has to name a file",
		one("url: 'https://hooks.invalid/T0KEN'"):                                                          "url: unknown key",
		one("urlFile: u, selector: 'team in'"):                                                             "is not a label selector",
		one("urlFile: u, kinds: [Jobsit]"):                                                                 "check its spelling",
		one("urlFile: u, logLines: 201"):                                                                   "up to 200",
		one("urlFile: u, namespaces: ['*']"):                                                               "namespaces[0]",
		"notifications: [{name: a, format: Slack, urlFile: u, events: [Crashed]}]":                         "list some of [Started",
		"notifications: [{name: a, format: CloudEvents, urlFile: u, events: [Failed]}]":                    "secretFile: is missing",
		"notifications: [{name: a, format: CloudEvents, urlFile: u, secretFile: whsec_T0KEN, events: []}]": "is a secret",
		"server: {oidc: {issuerURL: 'http://sso.invalid', clientID: a}, url: 'https://hub.invalid'}":       "is not an HTTPS address",
		"server: {oidc: {issuerURL: 'https://sso.invalid', clientID: a}}":                                  "needs server.url",
	} {
		if got := refusal(t, header+content); !strings.Contains(got, want) || strings.Contains(got, "T0KEN") {
			t.Errorf("%s: got %q, want %q", content, got, want)
		}
	}
}
