package kinds

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

type replicaSpecs map[string]struct {
	Replicas *int32 `json:"replicas"`
}

type kubeflowSpec struct {
	RunPolicy struct {
		Suspend   bool   `json:"suspend"`
		ManagedBy string `json:"managedBy"`
	} `json:"runPolicy"`
	// Each kind has one of these.
	PyTorch replicaSpecs `json:"pytorchReplicaSpecs"`
	TF      replicaSpecs `json:"tfReplicaSpecs"`
	XGBoost replicaSpecs `json:"xgbReplicaSpecs"`
	Paddle  replicaSpecs `json:"paddleReplicaSpecs"`
	JAX     replicaSpecs `json:"jaxReplicaSpecs"`
	MPI     replicaSpecs `json:"mpiReplicaSpecs"`
}

type kubeflowStatus struct {
	Conditions      []metav1.Condition `json:"conditions"`
	StartTime       *metav1.Time       `json:"startTime"`
	ReplicaStatuses map[string]struct {
		Active    int32 `json:"active"`
		Succeeded int32 `json:"succeeded"`
		Failed    int32 `json:"failed"`
	} `json:"replicaStatuses"`
}

// kubeflowJobs returns the adapter for one kind of Kubeflow's Training Operator.
func kubeflowJobs(kind string) Kind {
	return kubeflow(schema.GroupVersionKind{Group: "kubeflow.org", Version: "v1", Kind: kind}, "kubeflow.org/training-operator")
}

// mpiJobs returns the adapter for Kubeflow's MPI Operator, whose API has the same shape as the Training Operator's.
func mpiJobs() Kind {
	return kubeflow(schema.GroupVersionKind{Group: "kubeflow.org", Version: "v2beta1", Kind: "MPIJob"}, "kubeflow.org/mpi-operator")
}

func kubeflow(kind schema.GroupVersionKind, controller string) Kind {
	return adapt(Kind{GroupVersionKind: kind, Controller: controller, PodLabel: "training.kubeflow.org/job-name"}, readKubeflowJob)
}

func readKubeflowJob(job *object[kubeflowSpec, kubeflowStatus]) reading {
	spec, status := &job.Spec, &job.Status
	found := reading{ManagedBy: spec.RunPolicy.ManagedBy, Conditions: status.Conditions}
	found.Suspended = spec.RunPolicy.Suspend
	for _, specs := range []replicaSpecs{spec.PyTorch, spec.TF, spec.XGBoost, spec.Paddle, spec.JAX, spec.MPI} {
		for _, role := range slices.Sorted(maps.Keys(specs)) {
			pods, reported := status.ReplicaStatuses[role]
			replicas := max(0, ptr.Deref(specs[role].Replicas, 1))
			needed := max(0, replicas-pods.Succeeded)
			found.Active, found.Done = found.Active+pods.Active, found.Done+pods.Succeeded+pods.Failed
			if reported { // These operators count a pod as active only once it runs.
				found.Unready += max(0, needed-pods.Active)
			}
			name := strings.ToLower(role)
			found.FirstPods, found.Pods = append(found.FirstPods, podCount(name, int64(replicas))), append(found.Pods, podCount(name, int64(needed)))
		}
	}
	finishing := found.Finishing()
	if trueCondition(status.Conditions, "Running") != nil && !finishing {
		found.Ready = max(1, found.Active)
	}
	if status.StartTime != nil && !found.Suspended && trueCondition(status.Conditions, "Suspended") == nil && !finishing {
		found.Active = max(1, found.Active) // The job's pods hold their quota while they are pending.
	}
	found.finishBy("Succeeded")
	return found
}
