package placement

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/internal/cause"
)

// defaultBackoffLimit is the API server's default for a Job's backoffLimit.
const defaultBackoffLimit = 6

// Job is what the spoke keeps of a JobSet's Job. It is shared, and never modified.
type Job struct {
	metav1.ObjectMeta

	JobKey     string
	JobSetName string
	JobSetUID  types.UID
	// TopologyKey and Exempt mean the same as in Pod, and come from the Job's pod template.
	TopologyKey string
	Exempt      bool
	// TemplatePin is the domain that its pod template itself demands, if any.
	TemplatePin string
	Indexed     bool

	// Running is false if the Job is suspended, finished, about to finish, or being deleted.
	Running   bool
	StartedAt time.Time
	// TimedOut is set once the Job has passed its activeDeadlineSeconds. Its pods are then deleted, and do not say why.
	TimedOut *cause.Stop
	// WantedPods is how many pods the Job should have now.
	WantedPods int32

	BackoffLimit         int32
	BackoffLimitPerIndex *int32
	FailureRules         []batchv1.PodFailurePolicyRule
	// Failed counts the failed pods in the Job's status, including Uncounted. Uncounted are the failed
	// pods in status.uncountedTerminatedPods, which may still have their finalizer.
	Failed    int32
	Uncounted []types.UID
}

// ReduceJob keeps the fields that the spoke reads.
func ReduceJob(job *batchv1.Job) *Job {
	template := &job.Spec.Template
	reduced := &Job{
		ObjectMeta:           model.Identity(&job.ObjectMeta),
		JobKey:               job.Labels[jobset.JobKey],
		JobSetName:           job.Labels[jobset.JobSetNameKey],
		JobSetUID:            types.UID(job.Labels[jobset.JobSetUIDKey]),
		TopologyKey:          template.Annotations[jobset.ExclusiveKey],
		Exempt:               placedByOthers(template.Annotations, &template.Spec),
		Indexed:              ptr.Deref(job.Spec.CompletionMode, batchv1.NonIndexedCompletion) == batchv1.IndexedCompletion,
		Running:              !ptr.Deref(job.Spec.Suspend, false) && job.DeletionTimestamp == nil && !slices.ContainsFunc(job.Status.Conditions, endsJob),
		StartedAt:            ptr.Deref(job.Status.StartTime, job.CreationTimestamp).Time,
		WantedPods:           wantedPods(job),
		BackoffLimit:         ptr.Deref(job.Spec.BackoffLimit, defaultBackoffLimit),
		BackoffLimitPerIndex: job.Spec.BackoffLimitPerIndex,
		Failed:               job.Status.Failed,
	}
	reduced.TemplatePin = template.Spec.NodeSelector[reduced.TopologyKey]
	if i := slices.IndexFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return endsJob(c) && c.Reason == batchv1.JobReasonDeadlineExceeded }); i >= 0 {
		reduced.TimedOut = &cause.Stop{
			ID: model.Digest(string(job.UID)), How: cause.Disrupted, Began: job.CreationTimestamp.Time, At: job.Status.Conditions[i].LastTransitionTime.Time,
			Reason: cause.ReasonDeadlineExceeded, Message: "Job " + job.Name + " was active for longer than its activeDeadlineSeconds.",
		}
	}
	if policy := job.Spec.PodFailurePolicy; policy != nil {
		reduced.FailureRules = policy.Rules
	}
	if uncounted := job.Status.UncountedTerminatedPods; uncounted != nil {
		reduced.Uncounted = uncounted.Failed
		reduced.Failed += int32(len(uncounted.Failed))
	}
	return reduced
}

func endsJob(condition batchv1.JobCondition) bool {
	return condition.Status == corev1.ConditionTrue && slices.Contains(
		[]batchv1.JobConditionType{batchv1.JobComplete, batchv1.JobFailed, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet}, condition.Type)
}

// wantedPods returns how many pods a Job should have now, or zero if the counts in its status cannot tell.
func wantedPods(job *batchv1.Job) int32 {
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	switch {
	case ptr.Deref(job.Status.FailedIndexes, "") != "", job.Spec.Completions == nil && job.Status.Succeeded > 0:
		return 0
	case job.Spec.Completions == nil:
		return parallelism
	}
	return min(parallelism, *job.Spec.Completions-job.Status.Succeeded)
}
