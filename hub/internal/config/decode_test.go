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
		"empty keys keep the defaults":  {"kueue:\nretention: ~\nworkers: null\ngoogle: {routes: , gatewayRequestsPerMinute: }", func(*Config) {}},
		"a key keeps its neighbours":    {"kueue: {origin: east}", func(c *Config) { c.Kueue.Origin = "east" }},
		"a quoted number":               {"backfill: {runsPerSecond: '7'}", func(c *Config) { c.Backfill.RunsPerSecond = 7 }},
		"a leading zero is not octal":   {"backfill: {runsPerSecond: 010}", func(c *Config) { c.Backfill.RunsPerSecond = 10 }},
		"names stay as they're written": {"workers: [{name: 007, context: no}]", func(c *Config) { c.Workers = []Worker{{Name: "007", Context: "no"}} }},
		"an empty item, and yes for true": {
			"clusterProfiles: {accessProviders: [{name: a, command: c, args: [1.10, ~, true, <<], provideClusterInfo: yes, allowedHosts: [h]}]}",
			func(c *Config) {
				c.ClusterProfiles.AccessProviders = []AccessProvider{
					{Name: "a", Command: "c", Args: []string{"1.10", "", "true", "<<"}, ProvideClusterInfo: true, AllowedHosts: []string{"h"}},
				}
			},
		},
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

func TestDecodeBool(t *testing.T) {
	file := func(text string) string { return withArgs("") + "    provideClusterInfo: " + text }
	for text, want := range map[string]bool{"true": true, "True": true, "yes": true, "ON": true, "'true'": true, "false": false, "no": false, "~": false} {
		t.Run(text, func(t *testing.T) {
			if got := mustLoad(t, write(t, t.TempDir(), file(text))).ClusterProfiles.AccessProviders[0].ProvideClusterInfo; got != want {
				t.Errorf("got %t, want %t", got, want)
			}
		})
	}
	for _, text := range []string{"''", "'null'", "1", "[true]"} {
		t.Run(text, func(t *testing.T) {
			const want = "hub.yaml:9: clusterProfiles.accessProviders[0].provideClusterInfo: is not a boolean; set it to true or false"
			if got := refusal(t, file(text)); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestDecodeNamesTheLineTheKeyAndTheFix(t *testing.T) {
	const (
		unknown    = ": unknown key; check its spelling and its indentation"
		notMapping = ": must be a mapping; write its keys as key: value"
		notSingle  = ": must be a single value, not a list or a mapping"
		notNumber  = ": must be a whole number of at most 9 digits"
		notName    = ": has a key that is not a name; write the name out, or put the value in quotes"
	)
	for name, tc := range map[string]struct{ body, want string }{
		"a misspelt key":               {"retension: 1d", "3: retension" + unknown},
		"a key in another case":        {"connections:\n  probeinterval: 1s", "4: connections.probeinterval" + unknown},
		"a key in snake case":          {"connections:\n  probe_interval: 1s", "4: connections.probe_interval" + unknown},
		"an unknown key with no value": {"kueue:\n  queue:", "4: kueue.queue" + unknown},
		"a key in a list's item":       {"workers:\n- name: a\n- name: b\n  contxt: b", "6: workers[1].contxt" + unknown},
		"a key behind an alias":        {"kueue: &k {origin: a}\nleaderElection: *k", "4: leaderElection.origin" + unknown},
		"a control character in key":   {`kueue: {"\e[2J": a}`, `3: kueue.\x1b[2J` + unknown},
		"a repeated key":               {"retention: 1d\nretention: 2d", "4: retention: is also set on line 3; keep one"},
		"a merge key":                  {"kueue:\n  <<: {origin: a}", "4: kueue.<<: merge keys are not supported; write the keys out"},
		"a quoted merge key":           {"kueue:\n  '<<': {origin: a}", "4: kueue.<<" + unknown},
		"a template's placeholder":     {"retention: {{ days }}", "3: retention" + notName},
		"an alias as a key":            {"kueue: {&k origin: a, *k : b}", "3: kueue" + notName},
		"a mapping for a list":         {"workers:\n  name: a", "3: workers: must be a list; start each item with a dash"},
		"a value for a mapping":        {"kueue: a", "3: kueue" + notMapping},
		"a bare name for a worker":     {"workers:\n- a", "4: workers[0]" + notMapping},
		"a price with a comma":         {"prices: {accelerators: {h100: 11,06}}", `3: prices.accelerators: has no price for "06"; write one such as 3.25, with a point and not a comma`},
		"a list for a duration":        {"retention: [1d]", "3: retention" + notSingle},
		"a mapping for a name":         {"kueue: {origin: {a: b}}", "3: kueue.origin" + notSingle},
		"a list for a number":          {"backfill: {runsPerSecond: [1]}", "3: backfill.runsPerSecond" + notNumber},
		"a fraction":                   {"backfill: {runsPerSecond: 0.5}", "3: backfill.runsPerSecond" + notNumber},
		"a huge number":                {"backfill: {runsPerSecond: 99999999999}", "3: backfill.runsPerSecond" + notNumber},
		"a duration with no unit":      {"retention: 35", `3: retention: "35" is not a duration; write a number and a unit, such as 30s, 5m, 12h or 35d`},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff("hub.yaml:"+tc.want, refusal(t, header+tc.body)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
