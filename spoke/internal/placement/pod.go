// Package placement decides what is wrong with a Job's pods, and what may be done about it. It is
// pure: reduced objects and a time go in, and a Decision comes out.
//
// A Job's leader is its pod with completion index 0, and the others are its followers. A domain is
// one value of the node label that the Job names as its exclusive topology.
package placement

import (
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/internal/cause"
)

const (
	// UntrackedAnnotation marks a pod whose Job finalizer the spoke has removed. The spoke must put the
	// finalizer back unless it deletes the pod.
	UntrackedAnnotation = "runhub.dev/job-tracking-removed"
	// DisruptionMessage is the message of the spoke's DisruptionTarget condition. It sets that condition
	// apart from JobSet's, which has the same reason.
	DisruptionMessage = "runhub-spoke is deleting this pod to restore exclusive placement"
)

// maxQuote limits text from elsewhere, so that it fits a report.
const maxQuote = 256

// Pod is what the spoke keeps of a pod. It is shared, and never modified.
type Pod struct {
	metav1.ObjectMeta

	JobUID, JobSetUID types.UID
	// JobKey is the same for all the Jobs that have had one name.
	JobKey string
	Leader bool
	// Restart says which of its JobSet's restarts the pod belongs to.
	Restart string
	// Workload names the Workload that Kueue started the pod for. It is empty if the pod does not say.
	Workload string
	// Container names the container whose log represents the pod. LeadsJob is true if that log represents the whole job.
	Container string
	LeadsJob  bool
	// TopologyKey is empty unless the pod asks for exclusive placement.
	TopologyKey string
	// Exempt is true if something else places the pod: JobSet's node-selector strategy, or Kueue's topology-aware scheduling.
	Exempt   bool
	Priority int32

	// Node is empty until the pod is bound, which happens at BoundAt.
	Node    string
	BoundAt time.Time
	// Pin is the domain that its node selector demands, if Pinned.
	Pin    string
	Pinned bool

	Phase       corev1.PodPhase
	Terminating bool
	// IndexFailures is how many earlier pods with the same completion index have failed.
	IndexFailures int32

	// Tracked is true while the pod has the Job's finalizer, and so counts toward the Job's status.
	Tracked bool
	// Untracked is true while the pod has UntrackedAnnotation.
	Untracked bool
	// Disrupted is true if the pod's DisruptionTarget condition is true. Marked is true if the spoke set that condition.
	Disrupted, Marked bool

	// Trouble is nil for a pod that has no trouble, which keeps most Pods small in memory.
	Trouble *Trouble
}

// Trouble is why a pod does not run.
type Trouble struct {
	// Unschedulable is the scheduler's explanation of why the pod fits no node. The pod has been
	// unschedulable since UnschedulableAt.
	Unschedulable   string
	UnschedulableAt time.Time
	// BadImage is an image that cannot be pulled.
	BadImage string
	// Gate is a scheduling gate that holds the pod back.
	Gate string
	// Waiting is the first container that has yet to start, or to become ready.
	Waiting Waiting
	Stops   []cause.Stop
}

// Waiting is a container that is not ready.
type Waiting struct {
	// Reason is empty if the container is running.
	Container, Reason, Message string
	Since                      time.Time
}

// Finished reports whether the pod has succeeded or failed.
func (p *Pod) Finished() bool { return p.Phase == corev1.PodSucceeded || p.Phase == corev1.PodFailed }

// Live reports whether the pod runs, or is going to.
func (p *Pod) Live() bool { return !p.Terminating && !p.Finished() }

// Bound reports whether the pod has a node.
func (p *Pod) Bound() bool { return p.Node != "" }

// ReducePod keeps the fields that the spoke reads.
func ReducePod(pod *corev1.Pod) *Pod {
	reduced := &Pod{
		ObjectMeta:  model.Identity(&pod.ObjectMeta),
		JobSetUID:   types.UID(pod.Labels[jobset.JobSetUIDKey]),
		JobKey:      pod.Labels[jobset.JobKey],
		Restart:     pod.Labels[cause.RestartLabel],
		Workload:    kinds.WorkloadOfPod(pod),
		Container:   pod.Annotations["kubectl.kubernetes.io/default-container"],
		LeadsJob:    kinds.LeadsJob(pod),
		Leader:      pod.Annotations[batchv1.JobCompletionIndexAnnotation] == "0",
		TopologyKey: pod.Annotations[jobset.ExclusiveKey],
		Exempt:      placedByOthers(pod.Annotations, &pod.Spec),
		Node:        pod.Spec.NodeName,
		BoundAt:     pod.CreationTimestamp.Time,
		Phase:       pod.Status.Phase,
		Terminating: pod.DeletionTimestamp != nil,
		Tracked:     slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer),
		Untracked:   metav1.HasAnnotation(pod.ObjectMeta, UntrackedAnnotation),
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		reduced.JobUID = owner.UID
	}
	if containers := pod.Spec.Containers; len(containers) > 0 && !slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Name == reduced.Container }) {
		reduced.Container = containers[0].Name
	}
	if pod.Spec.Priority != nil {
		reduced.Priority = *pod.Spec.Priority
	}
	reduced.Pin, reduced.Pinned = pod.Spec.NodeSelector[reduced.TopologyKey]
	if failures, err := strconv.ParseInt(pod.Annotations[batchv1.JobIndexFailureCountAnnotation], 10, 32); err == nil {
		reduced.IndexFailures = int32(failures)
	}

	trouble := containerTrouble(pod)
	for _, condition := range pod.Status.Conditions {
		holds := condition.Status == corev1.ConditionTrue
		switch {
		case condition.Type == corev1.DisruptionTarget && holds:
			reduced.Disrupted, reduced.Marked = true, condition.Message == DisruptionMessage
		case condition.Type == corev1.PodScheduled && holds && !condition.LastTransitionTime.IsZero():
			reduced.BoundAt = condition.LastTransitionTime.Time
		case condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable:
			account, _, _ := strings.Cut(condition.Message, " preemption:")
			trouble.Unschedulable, trouble.UnschedulableAt = model.Clip(strings.TrimSuffix(account, "."), maxQuote), condition.LastTransitionTime.Time
		}
	}
	if trouble.Stops != nil || trouble.Unschedulable+trouble.BadImage+trouble.Gate+trouble.Waiting.Container != "" {
		reduced.Trouble = &trouble
	}
	return reduced
}

// placedByOthers reports whether JobSet's node-selector strategy or Kueue's topology-aware scheduling
// places a pod. It checks the annotations as well as the scheduling gate, since Kueue removes the gate.
func placedByOthers(annotations map[string]string, spec *corev1.PodSpec) bool {
	for _, key := range []string{
		jobset.NodeSelectorStrategyKey, kueue.PodSetRequiredTopologyAnnotation, kueue.PodSetPreferredTopologyAnnotation,
		kueue.PodSetUnconstrainedTopologyAnnotation, kueue.PodSetSliceRequiredTopologyAnnotation, kueue.PodSetSliceRequiredTopologyConstraintsAnnotation,
	} {
		if _, found := annotations[key]; found {
			return true
		}
	}
	return slices.Contains(spec.SchedulingGates, corev1.PodSchedulingGate{Name: kueue.TopologySchedulingGate})
}

func containerTrouble(pod *corev1.Pod) Trouble {
	trouble := Trouble{Stops: cause.StopsOf(pod)}
	if gates := pod.Spec.SchedulingGates; len(gates) > 0 {
		trouble.Gate = gates[0].Name
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, running := status.State.Waiting, status.State.Running
		if waiting != nil && trouble.BadImage == "" && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}, waiting.Reason) {
			trouble.BadImage = model.Clip(status.Image, maxQuote)
		}
		switch {
		case trouble.Waiting.Container != "":
		case waiting != nil:
			trouble.Waiting = Waiting{Container: status.Name, Reason: model.Clip(waiting.Reason, model.MaxReason), Message: model.Clip(waiting.Message, maxQuote)}
		case running != nil && !status.Ready:
			trouble.Waiting = Waiting{Container: status.Name, Since: running.StartedAt.Time}
		}
	}
	return trouble
}
