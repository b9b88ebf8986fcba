package cause

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
)

// The kubelet's reasons, which no API package exports.
const (
	reasonOOMKilled        = "OOMKilled"
	reasonContainerUnknown = "ContainerStatusUnknown"
	reasonEvicted          = "Evicted"
	// ReasonDeadlineExceeded is also the reason that a Job gives when it passes its deadline.
	ReasonDeadlineExceeded = "DeadlineExceeded"
)

// RepairReason is the reason of the DisruptionTarget condition that the spoke sets on a pod before
// deleting it in a repair. JobSet uses the same reason.
const RepairReason = "ExclusivePlacementViolation"

// classify names the cause of a stop, given what was wrong with its node at the time.
func classify(stop *Stop, node Health) hub.Cause {
	cause := ownAccount(stop, node)
	switch cause {
	case hub.CauseApplicationError, hub.CauseNodeLost, hub.CauseNodeDrained, hub.CauseDeleted:
		// These causes may be mere symptoms: a node that is broken or about to shut down is drained or goes
		// silent, and its processes fail.
		if node.brokeAround(stop.At) && stop.How != Deleted {
			return hub.CauseHardwareFault
		}
		if node.suggests(hub.CauseNodeShutdown) && (stop.How == Crashed && stop.signalled() || cause == hub.CauseNodeLost || cause == hub.CauseNodeDrained) {
			return hub.CauseNodeShutdown
		}
	default:
	}
	return cause
}

// ownAccount returns the cause that the pod's own status points to, before classify considers blaming the node.
func ownAccount(stop *Stop, node Health) hub.Cause {
	switch {
	case stop.How == Deleted:
		return hub.CauseDeleted
	case stop.How == Stranded, stop.Reason == reasonContainerUnknown, stop.Reason == "NodeLost":
		return hub.CauseNodeLost
	case stop.Reason == reasonOOMKilled:
		return hub.CauseOutOfMemory
	case stop.How == Crashed:
		return hub.CauseApplicationError
	}
	switch stop.Disruption {
	case RepairReason:
		return hub.CausePlacementRepair
	case corev1.PodReasonPreemptionByScheduler:
		return hub.CausePreempted
	case "EvictionByEvictionAPI":
		return hub.CauseNodeDrained
	case "DeletionByPodGC":
		return hub.CauseNodeLost
	case "DeletionByTaintManager":
		if node.suggests(hub.CauseNodeDrained) && !node.suggests(hub.CauseNodeLost) {
			return hub.CauseNodeDrained
		}
		return hub.CauseNodeLost
	}
	return kubeletsAccount(stop)
}

func kubeletsAccount(stop *Stop) hub.Cause {
	switch reason := stop.Reason; {
	case reason == ReasonDeadlineExceeded:
		return hub.CauseDeadlineExceeded
	case reason == "Terminated", reason == "NodeShutdown", reason == "Shutdown":
		return hub.CauseNodeShutdown
	// A pod that passes its own limit on storage is evicted too, but gets no DisruptionTarget.
	case reason == reasonEvicted && stop.Disruption == "" && strings.Contains(stop.Message, "exceed") && strings.Contains(stop.Message, "limit"):
		return hub.CauseApplicationError
	case reason == reasonEvicted, reason == "Preempting", strings.HasPrefix(reason, "OutOf"):
		return hub.CauseNodePressure
	case reason == "UnexpectedAdmissionError": // A device plugin could not give what the node had promised.
		return hub.CauseHardwareFault
	case stop.Disruption == corev1.PodReasonTerminationByKubelet && strings.Contains(stop.Message, "shutdown"):
		return hub.CauseNodeShutdown
	case stop.Disruption == corev1.PodReasonTerminationByKubelet:
		return hub.CauseNodePressure
	}
	return hub.CauseUnknown
}
