package observe

import (
	"cmp"
	"fmt"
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

	// Copy is the job that it tells of, with no counts of pods.
	Copy *model.Job
	// Delivered is true if the job is known to be what MultiKueue made, and no child of that.
	Delivered bool
	// Life is on the worker's clock.
	model.Life
	Allocations []v1alpha1.Allocation

	Placement    v1alpha1.Placement
	FirstFailure v1alpha1.PodFailure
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
		Allocations: status.Allocations,
		Placement:   placement(status),
		FirstFailure: v1alpha1.PodFailure{
			Pod: model.Clip(status.FirstFailure.Pod, model.MaxName), Container: model.Clip(status.FirstFailure.Container, model.MaxLabelValue),
			ExitCode: status.FirstFailure.ExitCode, Reason: model.Clip(status.FirstFailure.Reason, model.MaxReason),
		},
	}
	reduced.Copy.Labels, reduced.Copy.Queue, reduced.Copy.Diagnostics = spec.Labels, spec.Queue, spec.Diagnostics
	// A result of another kind, from a later spoke, must not become a run's phase.
	if result := status.Result; (result.Phase == spoke.Succeeded || result.Phase == spoke.Failed) && !result.At.IsZero() {
		reduced.Copy.FinishedAt = result.At.Time
		reduced.Copy.Result = v1alpha1.Result{
			Phase: v1alpha1.Phase(result.Phase), Reason: v1alpha1.Reason(model.Clip(result.Reason, model.MaxReason)), Message: model.Clip(result.Message, model.MaxQuote),
		}
	}
	return reduced
}

func placement(status *spoke.JobSetReportStatus) v1alpha1.Placement {
	reduced := v1alpha1.Placement{Problems: max(status.Totals.Problems, int32(len(status.Problems))), Repairs: status.Totals.Repairs}
	if len(status.Problems) > 0 {
		first := status.Problems[0]
		reduced.Problem = v1alpha1.Reason(model.Clip(string(first.Reason), model.MaxReason))
		reduced.Message = model.Clip(fmt.Sprintf("Job %s: %s", first.Job, first.Message), model.MaxMessage)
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
