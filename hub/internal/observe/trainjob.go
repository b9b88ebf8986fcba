package observe

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

const (
	trainJobController = "trainer.kubeflow.org/trainjob-controller"
	// trainJobComplete is the one condition that Trainer renames as it copies them from its JobSet.
	trainJobComplete = "Complete"
)

// trainJob is what the hub reads of Kubeflow Trainer's TrainJob.
type trainJob struct {
	Spec struct {
		Suspend   *bool  `json:"suspend"`
		ManagedBy string `json:"managedBy"`
		Trainer   struct {
			Env []corev1.EnvVar `json:"env"`
		} `json:"trainer"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition           `json:"conditions"`
		JobsStatus []jobset.ReplicatedJobStatus `json:"jobsStatus"`
	} `json:"status"`
}

func trainJobs() Parent {
	return Parent{
		Kind:     schema.GroupVersionKind{Group: "trainer.kubeflow.org", Version: "v1alpha1", Kind: "TrainJob"},
		resource: "trainjobs", asJobSet: trainJobAsJobSet,
	}
}

func trainJobAsJobSet(object *unstructured.Unstructured) *jobset.JobSet {
	job := fieldsOf[trainJob](object)
	js := &jobset.JobSet{
		Spec:   jobset.JobSetSpec{Suspend: job.Spec.Suspend, ReplicatedJobs: make([]jobset.ReplicatedJob, 1)},
		Status: jobset.JobSetStatus{Conditions: job.Status.Conditions, ReplicatedJobsStatus: job.Status.JobsStatus},
	}
	js.Spec.ReplicatedJobs[0].Template.Spec.Template.Spec.Containers = []corev1.Container{{Env: job.Spec.Trainer.Env}}
	if job.Spec.ManagedBy != trainJobController {
		js.Spec.ManagedBy = &job.Spec.ManagedBy
	}
	for i := range js.Status.Conditions {
		if condition := &js.Status.Conditions[i]; condition.Type == trainJobComplete {
			condition.Type = string(jobset.JobSetCompleted)
		}
	}
	return js
}
