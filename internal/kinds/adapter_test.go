package kinds

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

func TestOnlySourcesKeepTheQueueAndLabels(t *testing.T) {
	const manifest = "metadata: {" + keptYAML + ", labels: {kueue.x-k8s.io/queue-name: fleet}}\nspec: {replicatedJobs: [{name: w, replicas: 2}]}"
	want, pods := untouched(JobSet()), []v1alpha1.PodCount{{Name: "w", Count: 2}}
	want.PodSets, want.Pods, want.FirstPods, want.Unready = []v1alpha1.PodSet{{Name: "w", Pods: 2}}, pods, pods, 2
	want.PodSetCount = 1
	if diff := cmp.Diff(want, reduce[*model.Job](t, JobSet().Copies(), manifest)); diff != "" {
		t.Errorf("a copy (-want +got):\n%s", diff)
	}
	want.Queue, want.Labels = "fleet", map[string]string{"kueue.x-k8s.io/queue-name": "fleet"}
	if diff := cmp.Diff(want, reduce[*model.Job](t, JobSet().Sources(), manifest)); diff != "" {
		t.Errorf("a source (-want +got):\n%s", diff)
	}
}

func TestManagedBy(t *testing.T) {
	const inSpec, inPolicy = "spec: {managedBy: '%s'}", "spec: {runPolicy: {managedBy: '%s'}}"
	for _, tc := range []struct {
		kind          Kind
		manifest, own string
	}{
		{trainJobs(), inSpec, "trainer.kubeflow.org/trainjob-controller"},
		{jobSets(), inSpec, "jobset.sigs.k8s.io/jobset-controller"},
		{batchJobs(), inSpec, "kubernetes.io/job-controller"},
		{kubeflowJobs("PyTorchJob"), inPolicy, "kubeflow.org/training-operator"},
		{mpiJobs(), inPolicy, "kubeflow.org/mpi-operator"},
		{rayJobs(), inSpec, "ray.io/kuberay-operator"},
		{rayClusters(), inSpec, "ray.io/kuberay-operator"},
		{appWrappers(), inSpec, "workload.codeflare.dev/appwrapper-controller"},
	} {
		for value, want := range map[string]model.ManagedBy{
			"": model.ManagedHere, tc.own: model.ManagedHere, "kueue.x-k8s.io/multikueue": model.ManagedByMultiKueue, "example.com/other": model.ManagedByOther,
		} {
			if got := reduce[*model.Job](t, tc.kind.Copies(), fmt.Sprintf(tc.manifest, value)).ManagedBy; got != want {
				t.Errorf("a %s managed by %q: got %v, want %v", tc.kind.Kind, value, got, want)
			}
		}
	}
}

func TestAChildNamesItsController(t *testing.T) {
	for name, tc := range map[string]struct {
		kind, owner Kind
		ownerName   string
		ofParent    bool
	}{
		"a TrainJob's JobSet":                 {jobSets(), trainJobs(), "llm", true},
		"a TrainJob's JobSet of another name": {jobSets(), trainJobs(), "other", false},
		"a TrainJob's Job":                    {batchJobs(), trainJobs(), "llm", false},
		"an MPIJob's launcher":                {batchJobs(), mpiJobs(), "llm", false},
		"a RayJob's cluster":                  {rayClusters(), rayJobs(), "llm", false},
		"an AppWrapper's JobSet":              {jobSets(), appWrappers(), "llm", false},
		"an AppWrapper's PyTorchJob":          {kubeflowJobs("PyTorchJob"), appWrappers(), "llm", false},
	} {
		job := reduce[*model.Job](t, tc.kind.Copies(), fmt.Sprintf(
			"metadata: {%s, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: c}, {apiVersion: %s, kind: %s, name: %s, uid: o, controller: true}]}",
			keptYAML, tc.owner.GroupVersion(), tc.owner.Kind, tc.ownerName))
		if want := (model.Owner{Kind: tc.owner.GroupKind(), Name: tc.ownerName, UID: "o"}); job.Controller != want || (job.ParentUID == "o") != tc.ofParent {
			t.Errorf("%s: got %+v, and the parent %q", name, job.Controller, job.ParentUID)
		}
	}
}

func TestSuspensionOfAKindWithNoConditionForIt(t *testing.T) {
	const manifest = "metadata: {" + keptYAML + `, generation: 3, managedFields: [{time: "2026-03-01T12:00:04Z", fieldsV1: {"f:spec": {}}},
  {time: "2026-03-01T12:00:09Z", fieldsV1: {"f:status": {}}}, {}]}` + "\nspec: {suspend: true}"
	bySpec := spoke.SuspendChange{Suspended: true, At: stamp(4), Generation: 3}
	for _, tc := range []struct {
		kind Kind
		want spoke.SuspendChange
	}{{rayJobs(), bySpec}, {rayClusters(), bySpec}, {appWrappers(), bySpec}, {leaderWorkerSets(), spoke.SuspendChange{At: stamp(0), Generation: 1}}} {
		if diff := cmp.Diff(tc.want, reduce[*model.Job](t, tc.kind.Copies(), manifest).Suspension); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.kind.Kind, diff)
		}
	}
}

func TestAFieldThatDoesNotFitCostsNoOther(t *testing.T) {
	const manifest = "spec: {suspend: maybe, replicas: many, runPolicy: 7}\nstatus: {conditions: 3}\nmetadata: {" + keptYAML +
		", annotations: {kueue.x-k8s.io/multikueue-origin-uid: source}}"
	for _, kind := range All() {
		if job := reduce[*model.Job](t, kind.Sources(), manifest); job.UID != "u" || job.OriginUID != "source" || job.Kind != kind.GroupKind() || job.Finished() {
			t.Errorf("%s: got %+v", kind.Kind, job)
		}
	}
}
