package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDecode(t *testing.T) {
	for name, tc := range map[string]struct {
		body string
		want func(*Config)
	}{
		"nothing but the header":        {"", func(*Config) {}},
		"empty keys keep the defaults":  {"kueue:\nretention: ~\nworkers: null", func(*Config) {}},
		"a key keeps its neighbours":    {"kueue: {origin: east}", func(c *Config) { c.Kueue.Origin = "east" }},
		"a quoted number":               {"backfill: {runsPerSecond: '7'}", func(c *Config) { c.Backfill.RunsPerSecond = 7 }},
		"a leading zero is not octal":   {"backfill: {runsPerSecond: 010}", func(c *Config) { c.Backfill.RunsPerSecond = 10 }},
		"names stay as they're written": {"workers: [{name: 007, context: no}]", func(c *Config) { c.Workers = []Worker{{Name: "007", Context: "no"}} }},
		"an alias": {"kueue: {namespace: &ns ml}\nleaderElection: {namespace: *ns}", func(c *Config) {
			c.Kueue.Namespace, c.LeaderElection.Namespace = "ml", "ml"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			want := Default()
			tc.want(want)
			if diff := cmp.Diff(want, mustLoad(t, write(t, t.TempDir(), header+tc.body))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestDecodeNamesTheLineTheKeyAndTheFix(t *testing.T) {
	for name, tc := range map[string]struct{ body, want string }{
		"a misspelt key":             {"retension: 1d", `3: retension: unknown key; did you mean "retention"?`},
		"a key in snake case":        {"connections:\n  probe_interval: 1s", `4: connections.probe_interval: unknown key; did you mean "probeInterval"?`},
		"a foreign key":              {"kueue:\n  queue: a", "4: kueue.queue: unknown key; the keys here are: namespace, origin"},
		"a key in a list's item":     {"workers:\n- name: a\n- name: b\n  contxt: b", `6: workers[1].contxt: unknown key; did you mean "context"?`},
		"a control character in key": {`kueue: {"\e[2J": a}`, `3: kueue.\x1b[2J: unknown key; the keys here are: namespace, origin`},
		"a repeated key":             {"retention: 1d\nretention: 2d", "4: retention: is also set on line 3; keep one"},
		"a merge key":                {"kueue:\n  <<: {origin: a}", "4: kueue.<<: merge keys are not supported; write the keys out"},
		"a mapping for a list":       {"workers:\n  name: a", "4: workers: must be a list; start each item with a dash"},
		"a value for a mapping":      {"kueue: a", "3: kueue: must be a mapping, with keys from: namespace, origin"},
		"a bare name for a worker":   {"workers:\n- a", "4: workers[0]: must be a mapping, with keys from: context, identity, kubeconfig, name"},
		"a list for a value":         {"retention: [1d]", "3: retention: must be a single value, not a list or a mapping"},
		"a list that holds itself":   {"workers: &all [*all]", "3: workers[0]: must be a mapping, with keys from: context, identity, kubeconfig, name"},
		"a fraction":                 {"backfill: {runsPerSecond: 0.5}", `3: backfill.runsPerSecond: "0.5" is not a whole number; write digits only`},
		"a huge number":              {"backfill: {runsPerSecond: 99999999999}", "3: backfill.runsPerSecond: 99999999999 is out of range; write a number of at most 9 digits"},
		"a duration with no unit":    {"retention: 35", `3: retention: "35" is not a duration; write a number and a unit, such as 30s, 5m, 12h or 35d`},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff("hub.yaml:"+tc.want, refusal(t, header+tc.body)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
