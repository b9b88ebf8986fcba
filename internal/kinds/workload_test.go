package kinds

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/internal/model"
)

func TestWorkloadIsAlikeInEveryVersion(t *testing.T) {
	const (
		owner    = "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: js, uid: o"
		reserved = `{type: QuotaReserved, status: "True", lastTransitionTime: "2026-03-01T12:00:01Z"}`
		checks   = `admissionChecks: [{name: a, state: Ready, message: fine}, {name: b, state: Pending},
  {name: c, state: Retry, message: no capacity}, {name: d, state: Pending, message: later}]`
	)
	ownedBy := func(group, kind string) model.Owner {
		return model.Owner{Kind: schema.GroupKind{Group: group, Kind: kind}, Name: "js", UID: "o"}
	}
	itself := model.Owner{Kind: WorkloadKind(), Name: "llm", UID: "u"}
	for name, tc := range map[string]struct {
		owners, spec, status string
		want                 model.Workload
	}{
		"new":                           {},
		"controlled by a JobSet":        {owners: owner + ", controller: true}", want: model.Workload{Owner: ownedBy("jobset.x-k8s.io", "JobSet"), Adopted: true}},
		"only referring to a JobSet":    {owners: owner + "}", want: model.Workload{Owner: ownedBy("jobset.x-k8s.io", "JobSet"), Adopted: true}},
		"controlled by a Job":           {owners: "{apiVersion: batch/v1, kind: Job, name: js, uid: o, controller: true}", want: model.Workload{Owner: ownedBy("batch", "Job"), Adopted: true}},
		"controlled by a foreign group": {owners: "{apiVersion: example.com/v1, kind: JobSet, name: js, uid: o, controller: true}", want: model.Workload{Owner: ownedBy("example.com", "JobSet"), Adopted: true}},
		"deactivated":                   {spec: "active: false", want: model.Workload{Deactivated: true}},
		"waiting for quota": {
			status: `conditions: [{type: QuotaReserved, status: "False", message: no quota}], ` + checks,
			want:   model.Workload{Obstacle: "no quota", Objection: "no capacity", HasChecks: true},
		},
		"checks count only with quota": {status: checks, want: model.Workload{Objection: "no capacity", HasChecks: true}},
		"waiting for a check": {
			status: "nominatedClusterNames: [a, b], conditions: [" + reserved + "], " + checks,
			want:   model.Workload{Nominated: []string{"a", "b"}, ReservedAt: at(1), HasChecks: true, Objection: "no capacity", Obstacle: "admission check c is Retry: no capacity"},
		},
		"past two checks": {
			status: `admissionChecks: [{name: a, state: Ready, lastTransitionTime: "2026-03-01T12:00:02Z"},
  {name: b, state: Ready, lastTransitionTime: "2026-03-01T12:00:01Z"}, {name: c, state: Pending, lastTransitionTime: "2026-03-01T12:00:03Z"}]`,
			want: model.Workload{CheckedAt: at(2), HasChecks: true},
		},
		"admitted after evictions": {
			status: "clusterName: b, schedulingStats: {evictions: [{count: 2}, {count: 1}]}, conditions: [" + reserved +
				`, {type: Admitted, status: "True", lastTransitionTime: "2026-03-01T12:00:02Z"}, {type: Evicted, status: "False"}]`,
			want: model.Workload{Owner: itself, ClusterName: "b", ReservedAt: at(1), AdmittedAt: at(2), Evictions: 3},
		},
		"evicted": {
			status: `conditions: [{type: Admitted, status: "False", lastTransitionTime: "2026-03-01T12:00:02Z"},
  {type: Evicted, status: "True", reason: Preempted, message: m, lastTransitionTime: "2026-03-01T12:00:03Z"}]`,
			want: model.Workload{Owner: itself, ReleasedAt: at(2), Eviction: &model.Condition{Reason: "Preempted", Message: "m", At: at(3)}},
		},
		"finished": {
			status: `conditions: [{type: Finished, status: "True", reason: Succeeded, message: m, lastTransitionTime: "2026-03-01T12:00:04Z"}]`,
			want:   model.Workload{Finish: &model.Condition{Reason: "Succeeded", Message: "m", At: at(4)}},
		},
	} {
		tc.want.ObjectMeta, tc.want.WrittenAt = kept(), at(0)
		manifest := fmt.Sprintf("metadata: {%s, ownerReferences: [%s]}\nspec: {%s}\nstatus: {%s}", keptYAML, tc.owners, tc.spec, tc.status)
		for _, version := range InKueueVersions(Workloads()) {
			t.Run(name+"/"+version.Resource.Version, func(t *testing.T) {
				if diff := cmp.Diff(&tc.want, reduce[*model.Workload](t, version, manifest)); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		}
	}
}

func TestKueueVersionsPreferTheNewer(t *testing.T) {
	var got []string
	for _, kind := range InKueueVersions(Workloads()) {
		got = append(got, kind.Resource.GroupVersion().String()+"/"+kind.Resource.Resource)
	}
	if want := []string{"kueue.x-k8s.io/v1beta2/workloads", "kueue.x-k8s.io/v1beta1/workloads"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAWorkloadOfAnyOwnerKeepsItsPodSets(t *testing.T) {
	const spec = "\nspec: {podSets: [{name: node, count: 4, template: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: 8}}}]}}}]}"
	for _, owner := range []string{"trainer.kubeflow.org/v1alpha1, kind: TrainJob", "jobset.x-k8s.io/v1alpha2, kind: JobSet", "example.com/v1, kind: TrainJob"} {
		wl := reduce[*model.Workload](t, Workloads(), "metadata: {ownerReferences: [{apiVersion: "+owner+", name: a, uid: u, controller: true}]}"+spec)
		if got := devicesOf(wl.PodSets); got != "32 nvidia.com/gpu" {
			t.Errorf("%s: got %s", owner, got)
		}
	}
}

const (
	podOwner = "{apiVersion: v1, kind: Pod, name: p, uid: pod"
	podGroup = "annotations: {kueue.x-k8s.io/is-group-workload: 'true'}"
	sentHere = "labels: {kueue.x-k8s.io/multikueue-origin: east}"
)

func TestJobOf(t *testing.T) {
	const (
		set      = "annotations: {kueue.x-k8s.io/is-group-workload: 'true', kueue.x-k8s.io/job-owner-gvk: 'apps/v1, Kind=StatefulSet', kueue.x-k8s.io/job-owner-name: db}"
		admitted = "{type: Admitted, status: 'True'}"
	)
	for name, tc := range map[string]struct{ metadata, conditions, want string }{
		"the annotations come first":        {set + ", labels: {kueue.x-k8s.io/job-uid: s}, ownerReferences: [" + podOwner + ", controller: true}]", "", "StatefulSet.apps db s"},
		"their owner has the UID":           {set + ", ownerReferences: [" + podOwner + "}, {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: o}]", "", "StatefulSet.apps db o"},
		"on a worker they have no UID":      {set + ", " + sentHere, "", "StatefulSet.apps db "},
		"then the controller":               {"ownerReferences: [" + podOwner + "}, {apiVersion: ray.io/v1, kind: RayService, name: r, uid: o, controller: true}]", "", "RayService.ray.io r o"},
		"then the first owner":              {"ownerReferences: [" + podOwner + "}, {apiVersion: v1, kind: Pod, name: q, uid: o}]", "", "Pod p pod"},
		"a pod group is its own job":        {podGroup + ", ownerReferences: [" + podOwner + "}]", "", "Workload.kueue.x-k8s.io llm u"},
		"so is one that was made by hand":   {"", admitted, "Workload.kueue.x-k8s.io llm u"},
		"unless a job may yet take it":      {"", "", "  "},
		"one that a job has left behind":    {"labels: {kueue.x-k8s.io/job-uid: o}", admitted, "  "},
		"a worker's, before the job's copy": {sentHere, admitted, "  "},
		"a variant of another Workload":     {"ownerReferences: [{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, name: w, uid: o, controller: true}]", admitted, "  "},
	} {
		owner := reduce[*model.Workload](t, Workloads(), fmt.Sprintf("metadata: {%s, %s}\nstatus: {conditions: [%s]}", keptYAML, tc.metadata, tc.conditions)).Owner
		if got := fmt.Sprintf("%s %s %s", owner.Kind, owner.Name, owner.UID); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestAsJob(t *testing.T) {
	const (
		pod      = "ownerReferences: [" + podOwner + ", controller: true}]"
		admitted = "conditions: [{type: Admitted, status: 'True', " + then + "}"
		evicted  = "schedulingStats: {evictions: [{count: 1}]}, "
	)
	finished := func(reason, message string) string {
		return fmt.Sprintf("%s, {type: Finished, status: 'True', reason: %s, message: '%s', %s}]", admitted, reason, message, then)
	}
	for name, tc := range map[string]struct {
		metadata, status, want string
		generation             int64
	}{
		"queued":                           {pod, "", "suspended idle; main=3", 1},
		"admitted":                         {pod, admitted + "]", "starting; main=3", 2},
		"not ready":                        {pod, admitted + ", {type: PodsReady, status: 'False'}]", "starting; main=3", 2},
		"ready":                            {pod, admitted + ", {type: PodsReady, status: 'True'}]", "running; main=3", 2},
		"some pods are done":               {podGroup, "reclaimablePods: [{name: main, count: 2}], " + admitted + "]", "starting; main=1", 2},
		"being evicted":                    {pod, evicted + admitted + ", {type: Evicted, status: 'True'}]", "starting; main=3", 2},
		"evicted":                          {pod, evicted + "conditions: [{type: Admitted, status: 'False'}, {type: Evicted, status: 'True'}]", "suspended idle; main=3", 3},
		"admitted again":                   {pod, evicted + admitted + "]", "starting; main=3", 4},
		"on a worker that has not won":     {podGroup + ", " + sentHere, admitted + "]", "idle; main=3", 2},
		"on the worker that has":           {pod + ", " + sentHere, admitted + "]", "starting; main=3", 2},
		"succeeded":                        {pod, finished("Succeeded", ""), "Succeeded/Succeeded at 5; main=3", 2},
		"failed":                           {pod, finished("Failed", ""), "Failed/Failed at 5; main=3", 2},
		"a whole pod group succeeded":      {podGroup, finished("Succeeded", "Pods succeeded: 3/3."), "Succeeded/Succeeded at 5; main=3", 2},
		"a part of a pod group succeeded":  {podGroup, finished("Succeeded", "Pods succeeded: 2/3."), "Failed/Failed at 5; main=3", 2},
		"only a pod group's message tells": {pod, finished("Succeeded", "Pods succeeded: 2/3."), "Succeeded/Succeeded at 5; main=3", 2},
		"out of sync is no result":         {pod, finished("OutOfSync", ""), "starting; main=3", 2},
		"the manager's has no result":      {pod, "clusterName: a, " + finished("Succeeded", ""), "starting; main=3", 2},
	} {
		t.Run(name, func(t *testing.T) {
			wl := reduce[*model.Workload](t, Workloads(), fmt.Sprintf("metadata: {%s, %s}\nspec: {podSets: [{name: main, count: 3}]}\nstatus: {%s}", keptYAML, tc.metadata, tc.status))
			job := AsJob(wl, wl.Owner)
			if got := stateOf(job); got != tc.want || job.Suspension.Generation != tc.generation {
				t.Errorf("got %q in generation %d, want %q in %d", got, job.Suspension.Generation, tc.want, tc.generation)
			}
			if job.Key() != For(wl.Owner.Kind).Key("team", wl.Owner.Name) || job.JobUID() != wl.Owner.UID || job.UID != wl.UID {
				t.Errorf("it stands for %v with UID %s, and has UID %s", job.Key(), job.JobUID(), job.UID)
			}
			if job.ReadinessUnknown != (wl.PodsReady == metav1.ConditionStatus("")) {
				t.Errorf("readiness unknown: %t, with PodsReady %q", job.ReadinessUnknown, wl.PodsReady)
			}
		})
	}
}
