// Package cause works out why a job's pods stopped, and which of them went first. It is pure: pods,
// nodes and times go in, and interruptions come out.
package cause

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"runhub.dev/runhub/internal/model"
)

// RestartLabel says which of a JobSet's restarts a pod belongs to.
const RestartLabel = "jobset.sigs.k8s.io/restart-attempt"

// The exit codes of a process that got SIGKILL or SIGTERM.
const (
	exitKilled     = 137
	exitTerminated = 143
)

// How is the way in which a pod stopped.
type How int

const (
	// Crashed means that a container ended with an error, although nobody had told it to stop.
	Crashed How = iota
	// Disrupted means that Kubernetes ended the pod, and said why.
	Disrupted
	// Deleted means that the pod was deleted, and nobody said why. A restart and an eviction do that too.
	Deleted
	// Stranded means that the pod's node stopped answering, or is gone.
	Stranded
)

// Stop is the end of a pod, or of one life of a container.
type Stop struct {
	// ID is the same for every version of the pod that shows this stop.
	ID  string
	How How
	// Began is when the pod was made or, after a restart, when the container started.
	Began, At time.Time
	// Restart is the value of the pod's RestartLabel.
	Restart   string
	Pod, Node string

	Container string
	ExitCode  int32
	// Restarted is true if the container is running again, so that the log of this stop is the container's previous log.
	Restarted bool
	// Reason is the container's or the pod's reason. Disruption is the reason of the pod's DisruptionTarget condition.
	Reason, Disruption string
	Message            string
}

func (s *Stop) signalled() bool {
	return (s.ExitCode == exitKilled || s.ExitCode == exitTerminated) && s.Reason != reasonOOMKilled
}

// StopsOf returns what one version of a pod shows: the crash of a container, and the end of the pod as a whole.
func StopsOf(pod *corev1.Pod) (stops []Stop) {
	end := endOf(pod)
	if crash := crashOf(pod, end); crash != nil {
		stops = append(stops, *crash)
	}
	if end != nil {
		stops = append(stops, *end)
	}
	return stops
}

func newStop(pod *corev1.Pod, how How, at time.Time, identity ...string) *Stop {
	return &Stop{
		ID: model.Digest(append(identity, string(pod.UID))...), How: how, Began: pod.CreationTimestamp.Time, At: cmp.Or(at, model.WrittenAt(&pod.ObjectMeta)),
		Restart: pod.Labels[RestartLabel], Pod: pod.Name, Node: pod.Spec.NodeName,
	}
}

// endOf returns the end of a pod that was disrupted or deleted, and otherwise nil. A pod without a
// node has an end only if it has failed and is not being deleted.
func endOf(pod *corev1.Pod) *Stop {
	var end *Stop
	failed, first := pod.Status.Phase == corev1.PodFailed, firstFailed(pod)
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	})
	switch {
	case pod.Spec.NodeName == "" && (!failed || pod.DeletionTimestamp != nil):
		return nil
	// Until the pod ends, the condition may be withdrawn.
	case i >= 0 && (pod.DeletionTimestamp != nil || failed || pod.Status.Phase == corev1.PodSucceeded):
		condition := &pod.Status.Conditions[i]
		end = newStop(pod, Disrupted, condition.LastTransitionTime.Time)
		end.Disruption, end.Reason, end.Message = condition.Reason, cmp.Or(pod.Status.Reason, condition.Reason), cmp.Or(pod.Status.Message, condition.Message)
	case failed && pod.Status.Reason != "", failed && first == nil && pod.DeletionTimestamp == nil:
		end = newStop(pod, Disrupted, time.Time{})
		end.Reason, end.Message = pod.Status.Reason, pod.Status.Message
	case pod.DeletionTimestamp != nil && !endedBefore(pod, deletedAt(pod)):
		end = newStop(pod, Deleted, deletedAt(pod))
	default:
		return nil
	}
	end.Reason, end.Message = model.Clip(end.Reason, model.MaxReason), model.Clip(end.Message, model.MaxQuote)
	if first != nil && first.State.Terminated != nil {
		end.Container, end.ExitCode = first.Name, first.State.Terminated.ExitCode
		// The kubelet gives its reason only after it has stopped the containers, so their end is the truer time.
		if finishedAt := first.State.Terminated.FinishedAt.Time; end.How == Disrupted && !finishedAt.IsZero() && finishedAt.Before(end.At) {
			end.At = finishedAt
		}
	}
	return end
}

// deletedAt returns when the deletion was asked for. The deletionTimestamp is a grace period later.
func deletedAt(pod *corev1.Pod) time.Time {
	return pod.DeletionTimestamp.Add(-time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second)
}

// endedBefore reports whether a pod had finished by itself when it was deleted.
func endedBefore(pod *corev1.Pod, deletedAt time.Time) bool {
	finished := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	return finished && !slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		ended := status.State.Terminated
		return ended != nil && (ended.FinishedAt.After(deletedAt) || (&Stop{ExitCode: ended.ExitCode, Reason: ended.Reason}).signalled())
	})
}

// failureOf returns a container's latest failure, or nil. With restartPolicy OnFailure, which is
// JobSet's default, the failure shows only in the container's previous state.
func failureOf(status *corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil && ended.ExitCode != 0 {
		return ended
	}
	return nil
}

// firstFailed returns the container that failed first, or nil. A container that is running again counts only
// if no failed container is still down. Among such restarted containers, the one that failed last is chosen.
func firstFailed(pod *corev1.Pod) (first *corev1.ContainerStatus) {
	statuses := pod.Status.ContainerStatuses
	// Init containers are left out once all the main containers have succeeded, since the kubelet then kills the sidecars.
	if len(statuses) == 0 || slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool {
		return s.State.Terminated == nil || s.State.Terminated.ExitCode != 0
	}) {
		statuses = slices.Concat(statuses, pod.Status.InitContainerStatuses)
	}
	for i := range statuses {
		status := &statuses[i]
		switch failure := failureOf(status); {
		case failure == nil:
		case first == nil, status.State.Running == nil && first.State.Running != nil:
			first = status
		case status.State.Running == nil && failure.FinishedAt.Before(&failureOf(first).FinishedAt):
			first = status
		case first.State.Running != nil && failureOf(first).FinishedAt.Before(&failure.FinishedAt):
			first = status
		}
	}
	return first
}

// crashOf returns the failure of a container, or nil if there is none or the pod's end caused it. end may be nil.
func crashOf(pod *corev1.Pod, end *Stop) *Stop {
	status := firstFailed(pod)
	if status == nil || pod.Status.Phase == corev1.PodSucceeded {
		return nil
	}
	failure, life := failureOf(status), status.RestartCount
	restarted := status.State.Running != nil
	if restarted {
		life--
	}
	crash := newStop(pod, Crashed, failure.FinishedAt.Time, status.Name, strconv.Itoa(int(life)))
	crash.Container, crash.ExitCode, crash.Restarted = status.Name, failure.ExitCode, restarted
	crash.Reason, crash.Message = model.Clip(failure.Reason, model.MaxReason), model.ClipStart(strings.TrimSpace(failure.Message), model.MaxQuote)
	if life > 0 {
		crash.Began = model.Later(crash.Began, failure.StartedAt.Time)
	}
	if end != nil && (!crash.At.Before(end.At) || crash.signalled()) {
		return nil
	}
	return crash
}
