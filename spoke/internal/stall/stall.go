// Package stall finds the step at which a job of any kind is stuck, between its resumption and its pods being
// ready. It is pure. Package placement knows more about a JobSet's Jobs, so its findings take precedence.
package stall

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/placement"
)

const (
	// patience is how long a controller or the scheduler gets for its step.
	patience = 10 * time.Second
	// kubeletPatience allows for an ordinary image to be pulled, and a program to start.
	kubeletPatience = 2 * time.Minute
	// maxMessage is the limit of the report's schema.
	maxMessage = 768
)

// Situation is what is known of one job.
type Situation struct {
	Job  *model.Job
	Pods []*placement.Pod
	// Jobs is how many Jobs a JobSet has.
	Jobs int
	// Refusal is the latest Event in which the job's controller says that it could not create something.
	Refusal string
	Now     time.Time
}

// Verdict is the result of Explain.
type Verdict struct {
	// Finding has no reason if nothing is wrong. It is tentative until it has lasted.
	placement.Finding
	// LacksPods is true if the job has had too few pods for too long, so that it is worth looking for a Refusal.
	LacksPods bool
	// RecheckAfter, if positive, is when time alone may change the verdict.
	RecheckAfter time.Duration
}

// Explain returns the problem at the earliest step.
func Explain(s Situation) Verdict {
	if job := s.Job; job.Suspended || job.Suspension.Suspended || job.Terminating || job.Finished() || job.Finishing() || job.AllReady() {
		return Verdict{}
	}
	live := slices.DeleteFunc(slices.Clone(s.Pods), func(p *placement.Pod) bool { return !p.Live() })
	slices.SortFunc(live, func(a, b *placement.Pod) int { return cmp.Compare(a.Name, b.Name) })
	var first Verdict
	for _, step := range []func(*placement.Pod) Verdict{s.scheduling, s.containers} {
		for _, pod := range live {
			if pod.Trouble == nil {
				continue
			}
			switch verdict := step(pod); {
			case verdict.Reason != "" && !verdict.Tentative:
				return verdict
			case verdict.Reason != "" && (first.Reason == "" || verdict.RecheckAfter < first.RecheckAfter):
				first = verdict
			}
		}
	}
	return cmp.Or(first, s.creation(len(live)))
}

// after returns a verdict whose problem is tentative until due.
func (s Situation) after(due time.Time, reason v1alpha1.ProblemReason, format string, args ...any) Verdict {
	problem := v1alpha1.Problem{Reason: reason, Message: model.Clip(fmt.Sprintf(format, args...), maxMessage)}
	return Verdict{Finding: placement.Finding{Problem: problem, Tentative: s.Now.Before(due)}, RecheckAfter: max(0, due.Sub(s.Now))}
}

func (s Situation) creation(pods int) (verdict Verdict) {
	job, isJobSet := s.Job, s.Job.Kind == kinds.JobSet().GroupKind()
	var needed int64
	for _, set := range job.Pods {
		needed += set.Count
	}
	if pods > 0 && int64(pods) >= needed {
		return verdict
	}
	due := model.Later(job.Suspension.At.Time, job.CreationTimestamp.Time).Add(patience)
	switch {
	case isJobSet && s.Refusal != "":
		verdict = s.after(due, v1alpha1.JobsNotCreated, "The cluster refuses a Job of the JobSet (%s). Correct the Job's template, and submit it again.", s.Refusal)
	case isJobSet && s.Jobs == 0 && job.Restarts == 0:
		verdict = s.after(due, v1alpha1.JobsNotCreated, "The JobSet has no Jobs. Either its controller is down, or the cluster refuses them. "+
			"See: kubectl events -n %s --for jobset/%s", job.Namespace, job.Name)
	case s.Refusal != "":
		verdict = s.after(due, v1alpha1.PodsNotCreated, "The cluster refuses a pod of the %s (%s). Correct its template, or ask for the quota or policy to be changed.", job.Kind.Kind, s.Refusal)
	case !isJobSet && pods == 0 && !job.ShowsStart():
		verdict = s.after(due, v1alpha1.PodsNotCreated, "The %s has no pods. Either its controller is down, or something refuses them, such as a quota or an admission policy. "+
			"See: kubectl events -n %s", job.Kind.Kind, job.Namespace)
	}
	verdict.LacksPods, verdict.RecheckAfter = !s.Now.Before(due), max(0, due.Sub(s.Now))
	return verdict
}

func (s Situation) scheduling(pod *placement.Pod) Verdict {
	switch trouble := pod.Trouble; {
	case pod.Bound():
	case trouble.Gate != "":
		return s.after(pod.CreationTimestamp.Add(kubeletPatience), v1alpha1.PodsGated,
			"Pod %s is held back by the scheduling gate %s. Check the controller that is to lift it.", pod.Name, trouble.Gate)
	case trouble.Unschedulable != "":
		return s.after(trouble.UnschedulableAt.Add(patience), v1alpha1.PodsUnschedulable,
			"Pods cannot be scheduled (%s). Check their requests and selectors against the nodes.", trouble.Unschedulable)
	}
	return Verdict{}
}

func (s Situation) containers(pod *placement.Pod) Verdict {
	switch waiting := pod.Trouble.Waiting; {
	case pod.Trouble.BadImage != "":
		return s.after(time.Time{}, v1alpha1.ImagePullFailed, "The image %q cannot be pulled. Check its name and tag, and the nodes' access to its registry.", pod.Trouble.BadImage)
	case waiting.Container == "":
		return Verdict{}
	case waiting.Reason == "":
		return s.after(waiting.Since.Add(kubeletPatience), v1alpha1.PodsNotReady,
			"Container %s of pod %s runs, but is not done or ready. If it is no slow init container, check its probes and its log.", waiting.Container, pod.Name)
	case waiting.Reason == "ContainerCreating", waiting.Reason == "PodInitializing":
		return s.after(pod.BoundAt.Add(kubeletPatience), v1alpha1.ContainersNotStarted, "Node %s has yet to create the containers of pod %s. It may be pulling a large image, "+
			"or be unable to mount a volume. See: kubectl events -n %s --for pod/%[2]s", pod.Node, pod.Name, pod.Namespace)
	case waiting.Reason == "CrashLoopBackOff":
		return s.after(time.Time{}, v1alpha1.ContainersNotStarted, "Container %s of pod %s keeps failing, and the kubelet waits before it tries again. Check its log.", waiting.Container, pod.Name)
	default:
		return s.after(time.Time{}, v1alpha1.ContainersNotStarted, "Container %s of pod %s cannot start (%s: %s). Check that the Secrets, ConfigMaps and command "+
			"which it names exist on this cluster.", waiting.Container, pod.Name, waiting.Reason, waiting.Message)
	}
}
