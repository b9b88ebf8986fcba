package observe

import (
	"cmp"
	"slices"

	clone "github.com/huandu/go-clone/generic"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// maxDomains is the limit of the MLRun's schema.
const maxDomains = 8

// Report is a spoke's JobSetReport.
type Report struct {
	metav1.ObjectMeta

	// Copy is the job that the report is about, with no counts of pods.
	Copy *model.Job
	// Delivered is true if MultiKueue is known to have created the job directly, rather than the job's parent.
	Delivered bool
	// Life is on the worker's clock.
	model.Life
	Allocations []v1alpha1.Allocation

	Placement    v1alpha1.Placement
	FirstFailure v1alpha1.PodFailure
	// Interruptions are what the copy's pods showed, and Evictions are the copy's evictions on its worker.
	Interruptions []v1alpha1.Interruption
	Evictions     []model.Eviction
	Nodes         []spoke.NodeUse
}

// Reports is the watch of a worker's JobSetReports.
func Reports() watch.Kind {
	return watch.Reducing("JobSetReport", spokeResource("jobsetreports"), ReduceReport)
}

// ReduceReport keeps what the hub reads of a report.
func ReduceReport(full *spoke.JobSetReport) *Report {
	spec, status := &full.Spec, &full.Status
	kind := cmp.Or(schema.GroupKind{Group: spec.APIGroup, Kind: spec.Kind}, kinds.JobSet().GroupKind())
	reduced := &Report{
		ObjectMeta: model.Identity(&full.ObjectMeta),
		Copy: &model.Job{
			ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: spec.Name, UID: spec.UID, CreationTimestamp: spec.CreatedAt}, Kind: kind, RunsAs: kind,
			Origin: spec.Origin, OriginUID: spec.OriginUID, PrebuiltWorkload: model.Clip(spec.PrebuiltWorkload, model.MaxName),
			Progress: model.Progress{Restarts: status.Restarts, ReadinessUnknown: status.ReadinessUnknown},
		},
		Life: model.Life{
			StartedAt: model.TimeOf(status.StartedAt), ReadyAt: model.TimeOf(status.ReadyAt), SuspendChanges: status.SuspendChanges, Intervals: status.Intervals,
			DeletedAt: model.TimeOf(status.DeletedAt), LastSeenAt: model.TimeOf(status.LastSeenAt), DeletionUnseen: status.DeletionUnseen,
		},
		// The first release's spoke names no kind, and does not say who made a job.
		Delivered:   spec.Kind != "" && !spec.Controlled,
		Allocations: status.Allocations, Interruptions: interruptions(status), Nodes: status.Nodes,
		Placement: placement(status),
		FirstFailure: v1alpha1.PodFailure{
			Pod: model.Clip(status.FirstFailure.Pod, model.MaxName), Container: model.Clip(status.FirstFailure.Container, model.MaxLabelValue),
			ExitCode: status.FirstFailure.ExitCode, Reason: model.Clip(status.FirstFailure.Reason, model.MaxReason),
		},
	}
	reduced.Copy.Labels, reduced.Copy.Queue, reduced.Copy.Diagnostics = spec.Labels, spec.Queue, spec.Diagnostics
	reduced.Copy.CheckpointInterval = spec.CheckpointInterval
	for _, eviction := range status.Evictions {
		reduced.Evictions = append(reduced.Evictions, model.Eviction{Condition: model.Condition{Reason: eviction.Reason, Message: eviction.Message, At: eviction.At.Time}})
	}
	// A newer spoke may report a phase that this hub does not know, which must not become a run's phase.
	if result := status.Result; (result.Phase == spoke.Succeeded || result.Phase == spoke.Failed) && !result.At.IsZero() {
		reduced.Copy.FinishedAt = result.At.Time
		reduced.Copy.Result = v1alpha1.Result{
			Phase: v1alpha1.Phase(result.Phase), Reason: v1alpha1.Reason(model.Clip(result.Reason, model.MaxReason)), Message: model.Clip(result.Message, model.MaxQuote),
		}
	}
	return reduced
}

// interruptions returns a report's interruptions. A cause that this release does not know becomes Unknown, which
// keeps it out of the metrics' labels.
func interruptions(status *spoke.JobSetReportStatus) []v1alpha1.Interruption {
	if failure := status.FirstFailure; status.Interruptions == nil && failure.Pod != "" && !failure.At.IsZero() {
		return []v1alpha1.Interruption{fromFirstFailure(failure)}
	}
	for i := range status.Interruptions {
		reported := &status.Interruptions[i]
		if reported.Witness = v1alpha1.WitnessPod; !slices.Contains(v1alpha1.Causes(), reported.Cause) {
			reported.Cause = v1alpha1.CauseUnknown
		}
	}
	return status.Interruptions
}

// fromFirstFailure makes an interruption from the first failure, which is all that a spoke of the first release
// reports. Such a spoke does not say whether a pod that was killed by a signal had been disrupted.
func fromFirstFailure(failure spoke.PodFailure) v1alpha1.Interruption {
	const firstSignal = 128
	cause := v1alpha1.CauseUnknown
	if failure.Reason == "OOMKilled" {
		cause = v1alpha1.CauseOutOfMemory
	} else if failure.Container != "" && failure.ExitCode <= firstSignal {
		cause = v1alpha1.CauseApplicationError
	}
	return v1alpha1.Interruption{
		ID: model.Digest(failure.Pod), At: failure.At, Cause: cause, Witness: v1alpha1.WitnessPod,
		Reason: v1alpha1.Reason(failure.Reason), Pod: failure.Pod, Container: failure.Container, ExitCode: failure.ExitCode,
	}
}

func placement(status *spoke.JobSetReportStatus) v1alpha1.Placement {
	reduced := v1alpha1.Placement{Problems: max(status.Totals.Problems, int32(len(status.Problems))), Repairs: status.Totals.Repairs}
	if len(status.Problems) > 0 {
		first := status.Problems[0]
		reduced.Problem = v1alpha1.Reason(model.Clip(string(first.Reason), model.MaxReason))
		reduced.Message = model.Clip(first.String(), model.MaxMessage)
	}
	for _, job := range status.Domains {
		if domain := model.Clip(job.Domain, model.MaxLabelValue); len(reduced.Domains) < maxDomains && !slices.Contains(reduced.Domains, domain) {
			reduced.Domains = append(reduced.Domains, domain)
		}
	}
	return reduced
}

// GetObjectKind implements runtime.Object.
func (*Report) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (r *Report) DeepCopyObject() runtime.Object { return clone.Clone(r) }
