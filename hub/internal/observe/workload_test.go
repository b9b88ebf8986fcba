package observe

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWorkloadIsAlikeInEveryVersion(t *testing.T) {
	const (
		owner    = "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: js, uid: o"
		reserved = `{type: QuotaReserved, status: "True", lastTransitionTime: "2026-03-01T12:00:01Z"}`
		checks   = `admissionChecks: [{name: a, state: Ready, message: fine}, {name: b, state: Pending},
  {name: c, state: Retry, message: no capacity}, {name: d, state: Pending, message: later}]`
	)
	for name, tc := range map[string]struct {
		owners, spec, status string
		want                 Workload
	}{
		"new":                           {},
		"controlled by a JobSet":        {owners: owner + ", controller: true}", want: Workload{OwnerName: "js", OwnerUID: "o"}},
		"only referring to a JobSet":    {owners: owner + "}"},
		"controlled by a Job":           {owners: "{apiVersion: batch/v1, kind: Job, name: js, uid: o, controller: true}"},
		"controlled by a foreign group": {owners: "{apiVersion: example.com/v1, kind: JobSet, name: js, uid: o, controller: true}"},
		"deactivated":                   {spec: "active: false", want: Workload{Deactivated: true}},
		"waiting for quota": {
			status: `conditions: [{type: QuotaReserved, status: "False", message: no quota}], ` + checks,
			want:   Workload{Obstacle: "no quota"},
		},
		"checks count only with quota": {status: checks},
		"waiting for a check": {
			status: "nominatedClusterNames: [a, b], conditions: [" + reserved + "], " + checks,
			want:   Workload{Nominated: []string{"a", "b"}, ReservedAt: at(1), Obstacle: "admission check c is Retry: no capacity"},
		},
		"past two checks": {
			status: `admissionChecks: [{name: a, state: Ready, lastTransitionTime: "2026-03-01T12:00:02Z"},
  {name: b, state: Ready, lastTransitionTime: "2026-03-01T12:00:01Z"}, {name: c, state: Pending, lastTransitionTime: "2026-03-01T12:00:03Z"}]`,
			want: Workload{CheckedAt: at(2)},
		},
		"admitted after evictions": {
			status: "clusterName: b, schedulingStats: {evictions: [{count: 2}, {count: 1}]}, conditions: [" + reserved +
				`, {type: Admitted, status: "True", lastTransitionTime: "2026-03-01T12:00:02Z"}, {type: Evicted, status: "False"}]`,
			want: Workload{ClusterName: "b", ReservedAt: at(1), AdmittedAt: at(2), Evictions: 3},
		},
		"evicted": {
			status: `conditions: [{type: Admitted, status: "False", lastTransitionTime: "2026-03-01T12:00:02Z"},
  {type: Evicted, status: "True", reason: Preempted, message: m, lastTransitionTime: "2026-03-01T12:00:03Z"}]`,
			want: Workload{Eviction: &Condition{Reason: "Preempted", Message: "m", At: at(3)}},
		},
		"finished": {
			status: `conditions: [{type: Finished, status: "True", reason: Succeeded, message: m, lastTransitionTime: "2026-03-01T12:00:04Z"}]`,
			want:   Workload{Finish: &Condition{Reason: "Succeeded", Message: "m", At: at(4)}},
		},
	} {
		tc.want.ObjectMeta = kept()
		manifest := fmt.Sprintf("metadata: {%s, ownerReferences: [%s]}\nspec: {%s}\nstatus: {%s}", keptYAML, tc.owners, tc.spec, tc.status)
		for _, api := range KueueAPIs() {
			t.Run(name+"/"+api.Workloads.Resource.Version, func(t *testing.T) {
				if diff := cmp.Diff(&tc.want, reduce(t, api.Workloads, manifest)); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		}
	}
}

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
