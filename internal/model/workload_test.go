package model

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWorkloadClusters(t *testing.T) {
	for name, tc := range map[string]struct {
		workload Workload
		want     []string
	}{
		"none":      {},
		"nominated": {Workload{Nominated: []string{"a", "b"}}, []string{"a", "b"}},
		"chosen":    {Workload{Nominated: []string{"a", "b"}, ClusterName: "b"}, []string{"b"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := tc.workload.Clusters(); !slices.Equal(got, tc.want) {
				t.Errorf("got %v, want %v", got, tc.want)
			}
		})
	}
}

func TestWorkloadServes(t *testing.T) {
	replica := func(created, written int, adopted bool) Workload {
		return Workload{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: *stamp(created)}, Group: "1", Origin: "east", Adopted: adopted, WrittenAt: at(written)}
	}
	copied := &Job{ObjectMeta: metav1.ObjectMeta{UID: "copy", CreationTimestamp: *stamp(10)}, ParentUID: "parent", PrebuiltWorkload: "sent", OriginUID: "source"}
	copied.WrittenAt = at(20)
	for name, tc := range map[string]struct {
		workload Workload
		want     bool
	}{
		"the copy itself":                {Workload{ObjectMeta: metav1.ObjectMeta{UID: "copy"}}, true},
		"owned by the copy":              {Workload{Owner: Owner{UID: "copy"}}, true},
		"owned by its parent":            {Workload{Owner: Owner{UID: "parent"}}, true},
		"owned by a namesake":            {Workload{ObjectMeta: metav1.ObjectMeta{Name: "sent"}, Owner: Owner{UID: "other"}}, false},
		"its name alone proves nothing":  {Workload{ObjectMeta: metav1.ObjectMeta{Name: "sent"}}, false},
		"a replica's, owned by its pods": {replica(9, 11, true), true},
		"a replica's, with no pods yet":  {replica(9, 11, false), false},
		"an earlier copy's replica's":    {replica(1, 5, true), false},
		"a later copy's replica's":       {replica(21, 22, true), false},
	} {
		if got := (WorkloadLife{Workload: &tc.workload}).Serves(copied, Life{}, nil); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
