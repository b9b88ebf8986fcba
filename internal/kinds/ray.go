package kinds

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

type raySpec struct {
	Suspend   bool   `json:"suspend"`
	ManagedBy string `json:"managedBy"`
}

type rayClusterSpec struct {
	raySpec `json:",inline"`
	Groups  []rayWorkerGroup `json:"workerGroupSpecs"`
}

type rayWorkerGroup struct {
	Name        string `json:"groupName"`
	Suspend     bool   `json:"suspend"`
	Replicas    int32  `json:"replicas"`
	MinReplicas int32  `json:"minReplicas"`
	MaxReplicas *int32 `json:"maxReplicas"`
	NumOfHosts  int32  `json:"numOfHosts"`
}

// pods follows KubeRay's GetWorkerGroupDesiredReplicas.
func (g rayWorkerGroup) pods() int64 {
	if g.Suspend {
		return 0
	}
	return int64(max(g.MinReplicas, min(g.Replicas, ptr.Deref(g.MaxReplicas, g.Replicas)))) * int64(max(1, g.NumOfHosts))
}

type rayClusterStatus struct {
	State          string `json:"state"`
	ReadyWorkers   int32  `json:"readyWorkerReplicas"`
	DesiredWorkers int32  `json:"desiredWorkerReplicas"`
}

type rayJobStatus struct {
	Deployment string           `json:"jobDeploymentStatus"`
	Job        string           `json:"jobStatus"`
	Reason     v1alpha1.Reason  `json:"reason"`
	Message    string           `json:"message"`
	Failures   int32            `json:"failed"`
	EndTime    *metav1.Time     `json:"endTime"`
	Cluster    rayClusterStatus `json:"rayClusterStatus"`
}

func rayKind(name string) Kind {
	return Kind{GroupVersionKind: schema.GroupVersionKind{Group: "ray.io", Version: "v1", Kind: name}, Controller: "ray.io/kuberay-operator", NoSuspendedCondition: true}
}

func readRay(spec raySpec, active bool, cluster rayClusterStatus) reading {
	found := reading{ManagedBy: spec.ManagedBy}
	if found.Suspended = spec.Suspend; active {
		found.Active = 1
	}
	// The state stays ready when a worker is lost.
	if active && cluster.State == "ready" {
		found.Ready, found.Unready = 1, max(0, cluster.DesiredWorkers-cluster.ReadyWorkers)
	}
	return found
}

func rayJobs() Kind {
	kind := rayKind("RayJob")
	kind.HasRunID = true
	return adapt(kind, func(job *object[raySpec, rayJobStatus]) reading {
		status := &job.Status
		// KubeRay moves a RayJob that is created suspended through Initializing, but makes no pod for it.
		idle := slices.Contains([]string{"", "Suspended", "Suspending", "ValidationFailed"}, status.Deployment) || job.Spec.Suspend && status.Deployment == "Initializing"
		found := readRay(job.Spec, !idle, status.Cluster)
		found.Restarts = status.Failures
		end := model.Condition{Reason: status.Reason, Message: status.Message, At: model.TimeOf(status.EndTime)}
		switch {
		case status.Deployment != "Complete" && status.Deployment != "Failed":
			return found
		case status.Job == "SUCCEEDED": // As in Kueue, the job has succeeded even if its submitter pod has failed.
			found.finish(v1alpha1.PhaseSucceeded, end)
		default:
			found.finish(v1alpha1.PhaseFailed, end)
		}
		if status.Deployment == "Failed" {
			found.Restarts = max(0, status.Failures-1) // No retry followed the last failure.
		}
		return found
	})
}

// rayClusters never finish.
func rayClusters() Kind {
	kind := rayKind("RayCluster")
	kind.PodLabel = "ray.io/cluster"
	return adapt(kind, func(cluster *object[rayClusterSpec, rayClusterStatus]) reading {
		// A RayCluster's status shows no pods until all of them run. Being resumed is an earlier sign of pods, but
		// not on the manager of a MultiKueue job, which runs elsewhere.
		resumedHere := cluster.Spec.ManagedBy != kueue.MultiKueueControllerName
		found := readRay(cluster.Spec.raySpec, !cluster.Spec.Suspend && (resumedHere || cluster.Status.State == "ready"), cluster.Status)
		for _, group := range cluster.Spec.Groups { // Ray's autoscaler changes the groups' sizes.
			found.Pods = append(found.Pods, podCount(strings.ToLower(group.Name), group.pods()))
			// The spec has changed since Kueue resumed it, so the group may have begun at its minimum size.
			if cluster.Generation > 2 {
				group.Replicas = group.MinReplicas
			}
			found.FirstPods = append(found.FirstPods, podCount(strings.ToLower(group.Name), group.pods()))
		}
		return found
	})
}
