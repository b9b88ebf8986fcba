package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestValidateNamesTheLineTheKeyAndTheFix(t *testing.T) {
	const notNamespace = "is not a namespace's name; use lower-case letters, digits and dashes"
	for name, tc := range map[string]struct {
		content string
		want    []string
	}{
		"no header": {"retention: 1d", []string{
			`1: apiVersion: is ""; set it to runhub.dev/v1alpha1`,
			`1: kind: is ""; set it to HubConfig`,
		}},
		"a newer version": {"kind: HubConfig\napiVersion: runhub.dev/v2", []string{`2: apiVersion: is "runhub.dev/v2"; set it to runhub.dev/v1alpha1`}},
		"not a mapping":   {"- a", []string{"1: the file: must be a mapping; write its keys as key: value"}},
		"namespaces": {header + "leaderElection: {namespace: a.b}\nkueue: {namespace: Kueue}", []string{
			`3: leaderElection.namespace: "a.b" ` + notNamespace,
			`4: kueue.namespace: "Kueue" ` + notNamespace,
		}},
		"an empty origin":       {header + "kueue: {origin: ''}", []string{`3: kueue.origin: "" is not a label value; copy multiKueue.origin from Kueue's configuration`}},
		"a worker with no name": {header + "workers:\n- name: a\n- context: b", []string{`5: workers[1].name: is ""; set it to the name of a MultiKueueCluster`}},
		"a worker twice":        {header + "workers:\n- name: a\n- name: a", []string{`5: workers[1].name: "a" is also the name of workers[0]; merge the two`}},
		"a partial identity": {header + "manager:\n  identity:\n    project: example.com:p\n    name: n", []string{
			"4: manager.identity.location: is missing; an identity needs all of project, location and name",
		}},
		"a malformed identity": {header + "workers:\n- name: a\n  identity: {project: My Project, location: US, name: clusters/c}", []string{
			`5: workers[0].identity.project: is "My Project"; set it to the project's ID, such as my-project`,
			`5: workers[0].identity.location: is "US"; set it to a region or a zone, such as us-east4`,
			`5: workers[0].identity.name: is "clusters/c"; set it to the GKE cluster's short name`,
		}},
		"values that are too small": {header + "retention: -1h\nbackfill: {runsPerSecond: 0}\nconnections:\n  probeInterval: 99ms\n  probeTimeout: 0s\n  syncTimeout: 999ms", []string{
			"3: retention: is -1h0m0s; set it to at least 1s",
			"4: backfill.runsPerSecond: must be at least 1",
			"6: connections.probeInterval: is 99ms; set it to at least 100ms",
			"7: connections.probeTimeout: is 0s; set it to at least 100ms",
			"8: connections.syncTimeout: is 999ms; set it to at least 1s",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got := strings.Split(strings.ReplaceAll(refusal(t, tc.content), "hub.yaml:", ""), "\n")
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestValidateAcceptsTheLeastValues(t *testing.T) {
	mustLoad(t, write(t, t.TempDir(), header+
		"retention: 1s\nbackfill: {runsPerSecond: 1}\nconnections: {probeInterval: 100ms, probeTimeout: 100ms, syncTimeout: 1s}"))
}
