package record

import (
	"context"
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

func runOf(group, kind string) *v1alpha1.MLRun {
	return &v1alpha1.MLRun{
		ObjectMeta: named("run", "run"), Status: v1alpha1.MLRunStatus{WorkloadName: "its-workload"},
		Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: group, Kind: kind, Name: "train", UID: "source"}},
	}
}

func TestOnlyTheServersOwnWordConfirmsAnAbsence(t *testing.T) {
	jobSets, watched := kinds.JobSet().Resource().GroupResource(), watch.State{Availability: watch.Watching}
	for name, tc := range map[string]struct {
		found watch.Object
		err   error
		want  bool
	}{
		"the API server does not have it": {want: true},
		"another has its name":            {found: &model.Job{ObjectMeta: named("train", "other")}, want: true},
		"it exists":                       {found: &model.Job{ObjectMeta: named("train", "copy")}},
		"a Workload stands for it":        {found: &model.Workload{ObjectMeta: named("train", "other"), Owner: model.Owner{UID: "copy"}}},
		"the read timed out":              {err: context.DeadlineExceeded},
		"the read is forbidden":           {err: apierrors.NewForbidden(jobSets, "train", nil)},
		"the resource is not served":      {err: apierrors.NewNotFound(schema.GroupResource{}, "")},
		"a gateway's own 404":             {err: apierrors.NewGenericServerResponse(http.StatusNotFound, "GET", jobSets, "train", "no such page", 0, true)},
	} {
		t.Run(name, func(t *testing.T) {
			c, run := watching(t, "a", &fakeSource{state: watched, found: tc.found, err: tc.err}), runOf("jobset.x-k8s.io", "JobSet")
			if !c.verify(run, correlate.Reference{Cluster: "a", UID: "copy"}) {
				t.Fatal("no read was made")
			}
			seen := c.seen.Get(kinds.KeyOf(run)).Jobs
			if got := len(seen) == 1 && seen[0].Presence == ledger.Missing; got != tc.want {
				t.Errorf("noted as missing: %t, want %t", got, tc.want)
			}
		})
	}
}

func TestWhatIsRead(t *testing.T) {
	job, trainJob := runOf("batch", "Job"), runOf("trainer.kubeflow.org", "TrainJob")
	for name, tc := range map[string]struct {
		run          *v1alpha1.MLRun
		cluster      string
		uid          types.UID
		availability watch.Availability
		want         string
	}{
		"a copy":    {job, "a", "copy", watch.Watching, "jobs/train"},
		"a parent":  {trainJob, "a", "source", watch.Watching, "trainjobs/train"},
		"its child": {trainJob, "a", "copy", watch.Watching, "jobsets/train"},
		"the Workload of a kind that has no adapter": {runOf("apps", "StatefulSet"), "a", "copy", watch.Watching, "workloads/its-workload"},
		"nothing of a kind that is forbidden":        {job, "a", "copy", watch.Forbidden, ""},
		"nothing on a worker that is not engaged":    {job, "b", "copy", watch.Watching, ""},
	} {
		t.Run(name, func(t *testing.T) {
			source := &fakeSource{state: watch.State{Availability: tc.availability}}
			started := watching(t, "a", source).verify(tc.run, correlate.Reference{Cluster: tc.cluster, UID: tc.uid})
			if got := strings.Join(source.reads, " "); got != tc.want || started != (tc.want != "") {
				t.Errorf("read %q (started: %t), want %q", got, started, tc.want)
			}
		})
	}
}
