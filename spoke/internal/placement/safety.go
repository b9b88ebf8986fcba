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

// Losses are the pods that a Job has lost since one last succeeded, as far as the spoke has seen.
type Losses struct {
	Count  int
	LastAt time.Time
}

// replacedAt returns when the Job controller may replace the lost pods. Ignored failures delay it too.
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

// firstMatch returns the action for a disrupted pod that ends with an exit code. A rule for one
// container is taken to match, unless it would ignore the pod: that container may exit cleanly.
func firstMatch(rules []batchv1.PodFailurePolicyRule, code int32) batchv1.PodFailurePolicyAction {
	for _, rule := range rules {
		if codes := rule.OnExitCodes; codes != nil && code != noExitCode &&
			slices.Contains(codes.Values, code) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) &&
			(codes.ContainerName == nil || rule.Action != batchv1.PodFailurePolicyActionIgnore) {
			return rule.Action
		}
		if slices.ContainsFunc(rule.OnPodConditions, func(pattern batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			if pattern.Type == corev1.DisruptionTarget {
				return pattern.Status != corev1.ConditionFalse && pattern.Status != corev1.ConditionUnknown
			}
			// A pod that is stopped is not ready, either.
			return (pattern.Type == corev1.PodReady || pattern.Type == corev1.ContainersReady) && pattern.Status == corev1.ConditionFalse &&
				rule.Action != batchv1.PodFailurePolicyActionIgnore
		}) {
			return rule.Action
		}
	}
	return batchv1.PodFailurePolicyActionCount
}
