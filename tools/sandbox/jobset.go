package sandbox

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

// NewJobSet returns a JobSet of one Job with one small pod, which runs until told otherwise. With
// an empty queue it bypasses Kueue.
func NewJobSet(namespace, name, queue string) *jobset.JobSet {
	labels := map[string]string{}
	if queue != "" {
		labels["kueue.x-k8s.io/queue-name"] = queue
	}
	pod := corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers: []corev1.Container{{
			Name: "trainer", Image: "trainer.invalid/trainer",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
		}},
	}
	return &jobset.JobSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: jobset.GroupVersion.String(), Kind: "JobSet"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels},
		Spec: jobset.JobSetSpec{ReplicatedJobs: []jobset.ReplicatedJob{{
			Name: "w", Replicas: 1,
			Template: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{
				Parallelism: new(int32(1)), Completions: new(int32(1)), BackoffLimit: new(int32(0)),
				Template: corev1.PodTemplateSpec{Spec: pod},
			}},
		}}},
	}
}

// NewJob returns a batch Job like the one in NewJobSet.
func NewJob(namespace, name, queue string) *batchv1.Job {
	js := NewJobSet(namespace, name, queue)
	return &batchv1.Job{
		TypeMeta: metav1.TypeMeta{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job"}, ObjectMeta: js.ObjectMeta, Spec: js.Spec.ReplicatedJobs[0].Template.Spec,
	}
}
