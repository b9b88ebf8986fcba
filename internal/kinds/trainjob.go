package kinds

import (
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

type trainJobSpec struct {
	Suspend   bool   `json:"suspend"`
	ManagedBy string `json:"managedBy"`
	Trainer   struct {
		Env jsontext.Value `json:"env"`
	} `json:"trainer"`
}

type trainJobStatus struct {
	Conditions []metav1.Condition           `json:"conditions"`
	JobsStatus []jobset.ReplicatedJobStatus `json:"jobsStatus"`
}

// trainJobs returns the adapter for Kubeflow Trainer. Each TrainJob makes a JobSet of the same name, wherever it runs.
func trainJobs() Kind {
	kind := Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "trainer.kubeflow.org", Version: "v1alpha1", Kind: "TrainJob"},
		Controller:       "trainer.kubeflow.org/trainjob-controller", Traits: jobSets().Traits,
	}
	kind.Parent = true
	return adapt(kind, func(job *object[trainJobSpec, trainJobStatus]) reading {
		found := reading{ManagedBy: job.Spec.ManagedBy, Conditions: job.Status.Conditions, Envs: []jsontext.Value{job.Spec.Trainer.Env}}
		found.Suspended = job.Spec.Suspend
		found.countJobs(job.Status.JobsStatus)
		found.Unready = max(0, found.Active-found.Ready)
		found.finishBy("Complete")
		return found
	})
}
