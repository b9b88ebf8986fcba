package simulation

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// kind is a kind of job that the fleet runs. All jobs have the same name, whatever their kind.
type kind string

const (
	jobSet kind = "JobSet"
	// A trainJob makes a JobSet wherever it runs, and that is the attempt.
	trainJob kind = "TrainJob"
	batchJob kind = "Job"
	// A leaderWorkerSet has a Workload for each replica. It is never suspended, and never finishes.
	leaderWorkerSet kind = "LeaderWorkerSet"
	// A podGroup is no object of its own. Its Workloads are all that shows of it.
	podGroup kind = "Workload"
)

func (k kind) groupVersion() schema.GroupVersion {
	switch k {
	case jobSet:
		return schema.GroupVersion{Group: "jobset.x-k8s.io", Version: "v1alpha2"}
	case trainJob:
		return schema.GroupVersion{Group: "trainer.kubeflow.org", Version: "v1alpha1"}
	case batchJob:
		return schema.GroupVersion{Group: "batch", Version: "v1"}
	case leaderWorkerSet:
		return schema.GroupVersion{Group: "leaderworkerset.x-k8s.io", Version: "v1"}
	default:
		return schema.GroupVersion{Group: "kueue.x-k8s.io", Version: "v1beta2"}
	}
}

func (k kind) resource() string { return strings.ToLower(string(k)) + "s" }

// runsAs returns the kind of its attempts. Two kinds that run as one cannot have a name at once.
func (k kind) runsAs() kind {
	if k == trainJob {
		return jobSet
	}
	return k
}

// gated reports whether Kueue holds back its pods instead of suspending it. Its status is not mirrored.
func (k kind) gated() bool { return k == leaderWorkerSet || k == podGroup }

// exported reports whether the SDK runs in its pods, and the hub is told to export it.
func (k kind) exported() bool { return k.runsAs() == jobSet }

func (k kind) reference(uid types.UID, controller bool) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: k.groupVersion().String(), Kind: string(k), Name: name, UID: uid, Controller: &controller}}
}
