package observe

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestTrainJobIsSeenAsAJobSet(t *testing.T) {
	const then = `lastTransitionTime: "2026-03-01T12:00:05Z"`
	for name, tc := range map[string]struct {
		manifest string
		want     func(*JobSet)
	}{
		"run by Trainer":      {"spec: {managedBy: trainer.kubeflow.org/trainjob-controller}", func(*JobSet) {}},
		"of an older Trainer": {"spec: {trainer: {numProcPerNode: auto}}", func(*JobSet) {}},
		"dispatched": {
			"spec: {managedBy: kueue.x-k8s.io/multikueue, suspend: true}\nstatus: {conditions: [{type: Suspended, status: 'True', " + then + "}]}",
			func(j *JobSet) {
				j.ManagedBy, j.Suspended, j.SuspendedAt, j.UnsuspendedAt = "kueue.x-k8s.io/multikueue", true, at(5), time.Time{}
			},
		},
		"running": {"status: {jobsStatus: [{name: a, active: 2, ready: 1}, {name: b, succeeded: 1}]}", func(j *JobSet) { j.Active, j.Ready, j.Done = 2, 1, 1 }},
		"complete": {
			"status: {conditions: [{type: Complete, status: 'True', reason: AllJobsCompleted, " + then + "}]}",
			func(j *JobSet) {
				j.Result, j.FinishedAt = v1alpha1.Result{Phase: v1alpha1.PhaseSucceeded, Reason: "AllJobsCompleted"}, at(5)
			},
		},
		"past its deadline": {
			"status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded, " + then + "}]}",
			func(j *JobSet) {
				j.Result, j.FinishedAt = v1alpha1.Result{Phase: v1alpha1.PhaseFailed, Reason: "DeadlineExceeded"}, at(5)
			},
		},
		"with XManager's settings": {
			"spec: {trainer: {env: [{name: XMC_MANAGED_XPROF_RUN_GROUP, value: g}]}}", func(j *JobSet) { j.Diagnostics.RunGroup = "g" },
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := &JobSet{ObjectMeta: kept(), ParentKind: schema.GroupKind{Group: "trainer.kubeflow.org", Kind: "TrainJob"}, UnsuspendedAt: at(0)}
			tc.want(want)
			got := reduce(t, trainJobs().Sources(), "apiVersion: trainer.kubeflow.org/v1alpha1\nkind: TrainJob\nmetadata: {"+keptYAML+"}\n"+tc.manifest)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestOnlyAParentsWorkloadKeepsItsPodSets(t *testing.T) {
	const spec = "\nspec: {podSets: [{name: node, count: 4, template: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: 8}}}]}}}]}"
	for owner, want := range map[string][]v1alpha1.PodSet{
		"apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob": {{Name: "node", Pods: 4, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", PerPod: 8}}},
		"apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet":        nil,
		"apiVersion: example.com/v1, kind: TrainJob":                nil,
	} {
		for _, api := range KueueAPIs() {
			got, _ := reduce(t, api.Workloads, "metadata: {ownerReferences: [{"+owner+", name: a, uid: u, controller: true}]}"+spec).(*Workload)
			if diff := cmp.Diff(want, got.PodSets); diff != "" {
				t.Errorf("%s in %s (-want +got):\n%s", owner, api.Workloads.Resource.Version, diff)
			}
		}
	}
}
