package spoke

import (
	"path"
	"slices"
	"testing"
)

func TestRepairNeeds(t *testing.T) {
	for name, tc := range map[string]struct {
		options Options
		want    []string
	}{
		"report":                  {Options{Repair: RepairReport, RepairNamespaces: []string{"a"}}, nil},
		"safe":                    {Options{Repair: RepairSafe}, []string{"patch pods", "patch pods/status", "delete pods"}},
		"safe in some namespaces": {Options{Repair: RepairSafe, RepairNamespaces: []string{"a", "b"}}, []string{"patch pods", "patch pods/status", "delete a/pods", "delete b/pods"}},
	} {
		var got []string
		for _, need := range repairNeeds(tc.options) {
			got = append(got, need.Verb+" "+path.Join(need.Namespace, need.Resource, need.Subresource))
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
