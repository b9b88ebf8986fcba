package providers

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestClaim(t *testing.T) {
	type clusters = map[string]types.UID
	for name, tc := range map[string]struct {
		remembered, accepted clusters
		removed              bool
		// leadsTo is where worker a leads, and refusal is part of the message that refuses it.
		leadsTo types.UID
		refusal string
	}{
		"a new worker":                      {leadsTo: "1"},
		"the cluster that it was":           {remembered: clusters{"a": "1"}, leadsTo: "1"},
		"a recreated cluster":               {remembered: clusters{"a": "1"}, accepted: clusters{"a": "1", "b": "2"}, leadsTo: "3"},
		"a role that hides the UID":         {accepted: clusters{"b": "2"}},
		"the manager":                       {leadsTo: "manager", refusal: "the manager itself"},
		"a connected worker's cluster":      {accepted: clusters{"b": "2"}, leadsTo: "2", refusal: "same cluster as b"},
		"an unreachable worker's cluster":   {remembered: clusters{"b": "2"}, leadsTo: "2", refusal: "same cluster as b"},
		"stored under two names, and first": {remembered: clusters{"a": "2", "b": "2"}, leadsTo: "2"},
		"stored under two names, and last":  {remembered: clusters{"a": "2", "b": "2"}, accepted: clusters{"b": "2"}, leadsTo: "2", refusal: "same cluster as b"},
		"removed, and renamed to b":         {accepted: clusters{"b": "2"}, removed: true, leadsTo: "2"},
	} {
		t.Run(name, func(t *testing.T) {
			p := &Provider{claims: newClaims("manager")}
			for worker, cluster := range tc.accepted {
				p.claims.claim(Member{Name: worker}, cluster)
			}
			for worker, cluster := range tc.remembered {
				p.Remember(worker, cluster)
			}
			got := p.claims.claim(Member{Name: "a", Removed: tc.removed}, tc.leadsTo)
			if (got == nil) != (tc.refusal == "") || got != nil && (got.state != WrongCluster || !strings.Contains(got.message, tc.refusal)) {
				t.Errorf("got %+v, want the refusal %q", got, tc.refusal)
			}
		})
	}
}

func TestAClusterIsFreeOnceItsWorkerLetsGo(t *testing.T) {
	for name, letGo := range map[string]func(*claims){
		"it is released":     func(c *claims) { c.release("b") },
		"it leads elsewhere": func(c *claims) { c.claim(Member{Name: "b"}, "2") },
	} {
		c := newClaims("manager")
		c.claim(Member{Name: "b"}, "1")
		letGo(c)
		if refusal := c.claim(Member{Name: "a"}, "1"); refusal != nil {
			t.Errorf("%s: got %+v", name, refusal)
		}
	}
}
