package kinds

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

func TestTrainJobIsSeenAsAJobSet(t *testing.T) {
	for name, tc := range map[string]struct {
		manifest string
		want     func(*model.Job)
	}{
		"run by Trainer":      {"spec: {managedBy: trainer.kubeflow.org/trainjob-controller}", func(*model.Job) {}},
		"of an older Trainer": {"spec: {trainer: {numProcPerNode: auto}}", func(*model.Job) {}},
		"dispatched": {
			"spec: {managedBy: kueue.x-k8s.io/multikueue, suspend: true}\nstatus: {conditions: [{type: Suspended, status: 'True', " + then + "}]}",
			func(j *model.Job) {
				j.ManagedBy, j.Suspended, j.Suspension.Suspended, j.Suspension.At.Time = model.ManagedByMultiKueue, true, true, at(5)
			},
		},
		"running": {"status: {jobsStatus: [{name: a, active: 2, ready: 1}, {name: b, succeeded: 1}]}", func(j *model.Job) { j.Active, j.Ready, j.Unready, j.Done = 2, 1, 1, 1 }},
		"complete": {
			"status: {conditions: [{type: Complete, status: 'True', reason: AllJobsCompleted, " + then + "}]}",
			func(j *model.Job) {
				j.Result, j.FinishedAt = v1alpha1.Result{Phase: v1alpha1.PhaseSucceeded, Reason: "AllJobsCompleted"}, at(5)
			},
		},
		"past its deadline": {
			"status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded, " + then + "}]}",
			func(j *model.Job) {
				j.Result, j.FinishedAt = v1alpha1.Result{Phase: v1alpha1.PhaseFailed, Reason: "DeadlineExceeded"}, at(5)
			},
		},
		"with XManager's settings": {
			"spec: {trainer: {env: [{name: XMC_MANAGED_XPROF_RUN_GROUP, value: g}]}}", func(j *model.Job) { j.Diagnostics.RunGroup = "g" },
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := untouched(trainJobs())
			want.RunsAs = JobSet().GroupKind()
			tc.want(want)
			got := reduce[*model.Job](t, trainJobs().Sources(), "apiVersion: trainer.kubeflow.org/v1alpha1\nkind: TrainJob\nmetadata: {"+keptYAML+"}\n"+tc.manifest)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
