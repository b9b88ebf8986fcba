package placement

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// The exit codes of a deleted pod. One that never ran has none.
const (
	noExitCode  = 0
	exitKilled  = 137
	exitStopped = 143
)

// The Job controller waits this long before it replaces pods, twice as long for each further one lost.
const (
	firstReplacementDelay = 10 * time.Second
	maxReplacementDelay   = 10 * time.Minute
)

// Losses are the pods that a Job has lost since one of its pods last succeeded, as far as the spoke has seen.
type Losses struct {
	Count  int
	LastAt time.Time
}

// replacedAt returns when the Job controller may replace the lost pods. Failures that a
// podFailurePolicy ignores add to the delay too.
func (l Losses) replacedAt() time.Time {
	if l.Count == 0 {
		return time.Time{}
	}
	return l.LastAt.Add(min(firstReplacementDelay<<min(l.Count-1, 10), maxReplacementDelay))
}

// danger says how deleting the batch, marked as disrupted, could fail the Job. It is empty if it cannot.
func danger(job *Job, pods, batch []*Pod) string {
	var counted []*Pod
	for _, pod := range batch {
		codes := []int32{exitKilled, exitStopped}
		if !pod.Bound() {
			codes = []int32{noExitCode}
		} else if pod.Phase != corev1.PodRunning {
			codes = append(codes, noExitCode)
		}
		ignored := true
		for _, code := range codes {
			switch action := firstMatch(job.FailureRules, code); action {
			case batchv1.PodFailurePolicyActionIgnore:
			case batchv1.PodFailurePolicyActionFailJob, batchv1.PodFailurePolicyActionFailIndex:
				return fmt.Sprintf("a %s rule of its podFailurePolicy would match", action)
			default:
				ignored = false
			}
		}
		if !ignored {
			counted = append(counted, pod)
		}
	}
	if len(counted) == 0 {
		return ""
	}
	if limit := job.BackoffLimitPerIndex; limit != nil && slices.ContainsFunc(counted, func(p *Pod) bool { return p.IndexFailures >= *limit }) {
		return fmt.Sprintf("it would exceed backoffLimitPerIndex %d", *limit)
	}
	// Pods that the Job controller has yet to count.
	pending := filter(pods, func(p *Pod) bool {
		return p.Tracked && !p.Live() && p.Phase != corev1.PodSucceeded && !slices.Contains(job.Uncounted, p.UID)
	})
	if int64(job.Failed)+int64(len(pending)+len(counted)) > int64(job.BackoffLimit) {
		return fmt.Sprintf("it would exceed backoffLimit %d", job.BackoffLimit)
	}
	return ""
}

// firstMatch returns the worst action that the rules may take on a disrupted pod that ends with an exit code. A rule that
// is not certain to match, such as one for a container that could exit cleanly, does not shield the pod from later rules.
func firstMatch(rules []batchv1.PodFailurePolicyRule, code int32) batchv1.PodFailurePolicyAction {
	mayCount := false
	for _, rule := range rules {
		may, must := matches(rule, code)
		switch {
		case !may:
		case rule.Action == batchv1.PodFailurePolicyActionIgnore:
			if must && mayCount {
				return batchv1.PodFailurePolicyActionCount
			} else if must {
				return rule.Action
			}
		case rule.Action == batchv1.PodFailurePolicyActionCount && !must:
			mayCount = true
		default:
			return rule.Action
		}
	}
	return batchv1.PodFailurePolicyActionCount
}

func matches(rule batchv1.PodFailurePolicyRule, code int32) (may, must bool) {
	if codes := rule.OnExitCodes; codes != nil {
		may = code != noExitCode && slices.Contains(codes.Values, code) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
		return may, may && codes.ContainerName == nil
	}
	for _, pattern := range rule.OnPodConditions {
		if pattern.Type == corev1.DisruptionTarget && pattern.Status != corev1.ConditionFalse && pattern.Status != corev1.ConditionUnknown {
			return true, true
		}
		// A pod that is stopped is not ready, either.
		may = may || (pattern.Type == corev1.PodReady || pattern.Type == corev1.ContainersReady) && pattern.Status == corev1.ConditionFalse
	}
	return may, false
}
