package main

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/tools/sandbox"
)

// trainingJobSet is a multi-slice TPU job as a launcher writes it. With its status and managed
// fields, an API server stores some 8 KB of it.
func trainingJobSet(namespace, name, queue string) *jobset.JobSet {
	js := sandbox.NewJobSet(namespace, name, queue)
	js.Labels["team"], js.Labels["launcher.example.com/workload"] = "language", name
	js.Annotations = map[string]string{jobset.ExclusiveKey: poolLabel, "launcher.example.com/revision": "4f1c2d9e7b3a4c5d8e6f0a1b2c3d4e5f6a7b8c9d"}
	js.Spec.FailurePolicy = &jobset.FailurePolicy{MaxRestarts: 1_000_000}
	job := &js.Spec.ReplicatedJobs[0]
	job.Replicas, job.Template.Spec.CompletionMode = 2, new(batchv1.IndexedCompletion)
	job.Template.Spec.Parallelism, job.Template.Spec.Completions = new(int32(16)), new(int32(16))
	job.Template.Spec.Template.Spec = trainingPod(name)
	return js
}

func trainingPod(name string) corev1.PodSpec {
	const tpus = "google.com/tpu"
	trainer := corev1.Container{
		Name: "trainer", Image: "us-docker.pkg.dev/ml-control/images/maxtext-runner:2026-03-01-stable",
		Command: []string{"python3", "-m", "train", "configs/base.yml", "run_name=" + name},
		Ports:   []corev1.ContainerPort{{ContainerPort: 8471, Protocol: corev1.ProtocolTCP}, {ContainerPort: 8080, Protocol: corev1.ProtocolTCP}},
		Resources: corev1.ResourceRequirements{
			Limits:   corev1.ResourceList{tpus: resource.MustParse("4")},
			Requests: corev1.ResourceList{tpus: resource.MustParse("4"), corev1.ResourceCPU: resource.MustParse("32"), corev1.ResourceMemory: resource.MustParse("128Gi")},
		},
	}
	for i := range 14 {
		trainer.Args = append(trainer.Args, fmt.Sprintf("model_option_%02d=gs://ml-control/setting-%02d", i, i))
	}
	for i := range 16 {
		trainer.Env = append(trainer.Env, corev1.EnvVar{Name: fmt.Sprintf("TRAINING_SETTING_%02d", i), Value: fmt.Sprintf("--xla_tpu_tuning_flag_%02d=true", i)})
	}
	trainer.Env = append(trainer.Env, corev1.EnvVar{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}})
	pod := corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		NodeSelector:  map[string]string{"cloud.google.com/gke-tpu-accelerator": "tpu-v6e-slice", "cloud.google.com/gke-tpu-topology": "8x8"},
		Tolerations:   []corev1.Toleration{{Key: tpus, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}},
	}
	for _, volume := range []string{"shm", "cache", "checkpoints", "logs"} {
		trainer.VolumeMounts = append(trainer.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: "/mnt/" + volume})
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	pod.Containers = []corev1.Container{trainer, {
		Name: "log-shipper", Image: "us-docker.pkg.dev/ml-control/images/log-shipper:1.8", Args: []string{"--from=/mnt/logs"}, VolumeMounts: trainer.VolumeMounts[3:],
	}}
	return pod
}

func holds(conditionType, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, Message: message, LastTransitionTime: metav1.Now()}
}
