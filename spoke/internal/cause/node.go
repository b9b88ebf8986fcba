package cause

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

const (
	// signalLead is how long before a failure a node's signal may begin and still be blamed for it. The
	// window, from 10 minutes before the failure to 5 minutes after, is that of arXiv 2410.21680.
	signalLead = 10 * time.Minute
	// SignalLag is how long after a failure a node's signal may begin and still be blamed for it.
	SignalLag = 5 * time.Minute
	// detectionTime is how long Kubernetes takes to find that a node is silent.
	detectionTime = time.Minute
)

// Signal is one thing that is wrong with a node.
type Signal struct {
	// Cause is the cause of interruption that the signal suggests.
	Cause hub.Cause
	Text  string
	// Since is zero if the node does not say when the signal began. Until is zero while the signal lasts.
	Since, Until time.Time
}

func taintCauses() map[string]hub.Cause {
	return map[string]hub.Cause{
		corev1.TaintNodeUnreachable:                          hub.CauseNodeLost,
		corev1.TaintNodeOutOfService:                         hub.CauseNodeLost,
		"node.cloudprovider.kubernetes.io/shutdown":          hub.CauseNodeShutdown,
		"cloud.google.com/impending-node-termination":        hub.CauseNodeShutdown,
		"aws-node-termination-handler/spot-itn":              hub.CauseNodeShutdown,
		"aws-node-termination-handler/scheduled-maintenance": hub.CauseNodeShutdown,
		"karpenter.sh/disrupted":                             hub.CauseNodeDrained,
		"ToBeDeletedByClusterAutoscaler":                     hub.CauseNodeDrained,
	}
}

// conditionCause returns what a node's condition suggests, or nothing if that is healthy or unknown.
func conditionCause(condition *corev1.NodeCondition) hub.Cause {
	holds := condition.Status == corev1.ConditionTrue
	switch condition.Type {
	case corev1.NodeReady:
		if !holds {
			return hub.CauseNodeLost
		}
	case corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure:
		if holds {
			return hub.CauseNodePressure
		}
	// GKE's GPU plugin and the node problem detector set these.
	case "XidCriticalError", "KernelDeadlock", "ReadonlyFilesystem", "XfsShutdown", "CperHardwareErrorFatal":
		if holds {
			return hub.CauseHardwareFault
		}
	// EKS's monitoring agent sets these.
	case "AcceleratedHardwareReady", "KernelReady", "NetworkingReady", "StorageReady":
		if condition.Status == corev1.ConditionFalse {
			return hub.CauseHardwareFault
		}
	default:
	}
	return ""
}

// SignalsOf returns what is wrong with a node now.
func SignalsOf(node *corev1.Node) (signals []Signal) {
	for i := range node.Status.Conditions {
		condition := &node.Status.Conditions[i]
		cause := conditionCause(condition)
		if cause == "" {
			continue
		}
		text := fmt.Sprintf("%s is %s", condition.Type, condition.Status)
		if condition.Reason != "" {
			text += " (" + model.Clip(condition.Reason, model.MaxLabelValue) + ")"
		}
		signals = append(signals, Signal{Cause: cause, Text: text, Since: condition.LastTransitionTime.Time})
		// The kubelet tells of a shutdown only in the condition's message, not in its reason.
		if cause == hub.CauseNodeLost && strings.Contains(condition.Message, "node is shutting down") {
			signals = append(signals, Signal{Cause: hub.CauseNodeShutdown, Text: "shutting down", Since: condition.LastTransitionTime.Time})
		}
	}
	for _, taint := range node.Spec.Taints {
		if cause := taintCauses()[taint.Key]; cause != "" {
			signals = append(signals, Signal{Cause: cause, Text: "tainted " + taint.Key, Since: model.TimeOf(taint.TimeAdded)})
		}
	}
	if node.Spec.Unschedulable {
		signals = append(signals, Signal{Cause: hub.CauseNodeDrained, Text: "cordoned"})
	}
	return signals
}

// IsSpot reports whether a node's labels say that its cloud may take it back at any time.
func IsSpot(labels map[string]string) bool {
	return labels["cloud.google.com/gke-spot"] == "true" || labels["cloud.google.com/gke-preemptible"] == "true" ||
		labels["karpenter.sh/capacity-type"] == "spot" || labels["eks.amazonaws.com/capacityType"] == "SPOT" ||
		labels["kubernetes.azure.com/scalesetpriority"] == "spot"
}

// Vanished returns the signals of a node that has been deleted. A Spot VM can go before its pods are told.
func Vanished(spot bool) []Signal {
	if spot {
		return []Signal{{Cause: hub.CauseNodeLost, Text: "deleted"}, {Cause: hub.CauseNodeShutdown, Text: "a Spot VM"}}
	}
	return []Signal{{Cause: hub.CauseNodeLost, Text: "deleted"}}
}

// Health is what is wrong with one node now, and what was wrong with it recently.
type Health []Signal

// After returns the health once the node shows these signals. It does not modify h.
func (h Health) After(current []Signal, now time.Time) Health {
	next := slices.Clone(h)
	for i := range next {
		if signal := &next[i]; signal.Until.IsZero() && !slices.ContainsFunc(current, func(s Signal) bool { return s.Text == signal.Text }) {
			signal.Until = now
		}
	}
	for _, signal := range current {
		if !slices.ContainsFunc(next, func(s Signal) bool { return s.Text == signal.Text && s.Until.IsZero() }) {
			signal.Since = cmp.Or(signal.Since, now.Truncate(time.Second))
			next = append(next, signal)
		}
	}
	return next.Recent(now)
}

// Recent returns the signals that can still explain a stop. It modifies h.
func (h Health) Recent(now time.Time) Health {
	return slices.DeleteFunc(h, func(s Signal) bool { return !s.Until.IsZero() && now.Sub(s.Until) > signalLead })
}

// LostSince returns since when the node has been silent, or zero if it is not.
func (h Health) LostSince() time.Time {
	if i := slices.IndexFunc(h, func(s Signal) bool { return s.Cause == hub.CauseNodeLost && s.Until.IsZero() }); i >= 0 {
		return h[i].Since
	}
	return time.Time{}
}

// around returns the signals that were present at t, or began so soon after t that they may only have been reported late.
func (h Health) around(t time.Time) Health {
	return slices.DeleteFunc(slices.Clone(h), func(s Signal) bool {
		lag := detectionTime
		if s.Cause == hub.CauseHardwareFault || s.Cause == hub.CauseNodeShutdown {
			lag = SignalLag
		}
		return s.Since.After(t.Add(lag)) || !s.Until.IsZero() && s.Until.Before(t)
	})
}

func (h Health) suggests(cause hub.Cause) bool {
	return slices.ContainsFunc(h, func(s Signal) bool { return s.Cause == cause })
}

// brokeAround reports whether a hardware fault appeared near t. A fault that appeared long before t is not blamed for a stop.
func (h Health) brokeAround(t time.Time) bool {
	return slices.ContainsFunc(h, func(s Signal) bool { return s.Cause == hub.CauseHardwareFault && !s.Since.Before(t.Add(-signalLead)) })
}

func (h Health) String() string {
	var texts []string
	for _, signal := range h {
		if !slices.Contains(texts, signal.Text) {
			texts = append(texts, signal.Text)
		}
	}
	return model.Clip(strings.Join(texts, ", "), model.MaxRemark)
}
