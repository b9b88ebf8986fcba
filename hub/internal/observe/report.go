package observe

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// The limits of the MLRun's schema.
const (
	maxDomains        = 8
	maxProblemMessage = 1024
)

// Report is a spoke's JobSetReport.
type Report struct {
	metav1.ObjectMeta

	// Copy is the JobSet that it tells of, with no counts of Jobs.
	Copy *JobSet
	// The times are on the worker's clock, and zero until the thing has happened.
	StartedAt, ReadyAt, DeletedAt time.Time
	// DeletionUnseen is true if DeletedAt is only an upper bound.
	DeletionUnseen bool

	Placement    v1alpha1.Placement
	FirstFailure v1alpha1.PodFailure
}

// ReportSighting is a report in one worker's cache.
type ReportSighting struct {
	*Report
	Cluster string
}

// AsCopy returns the sighting that a watch in the spoke's place would have left.
func (r ReportSighting) AsCopy() Sighting {
	s := Sighting{JobSet: r.Copy, Cluster: r.Cluster, Presence: Deleted, StartedAt: r.StartedAt, ReadyAt: r.ReadyAt, EndSeenAt: r.DeletedAt}
	if r.DeletedAt.IsZero() {
		s.Presence = Unwatched
	} else if r.DeletionUnseen {
		s.Presence = Missing
	}
	return s
}

func report(full *spoke.JobSetReport) *Report {
	spec, status := &full.Spec, &full.Status
	timeOf := func(t *metav1.Time) time.Time { return ptr.Deref(t, metav1.Time{}).Time }
	reduced := &Report{
		ObjectMeta: identity(&full.ObjectMeta),
		Copy: &JobSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: full.Namespace, Name: spec.Name, UID: spec.UID, CreationTimestamp: spec.CreatedAt},
			Origin:     spec.Origin, PrebuiltWorkload: Clip(spec.PrebuiltWorkload, maxName), Restarts: status.Restarts,
		},
		StartedAt: timeOf(status.StartedAt), ReadyAt: timeOf(status.ReadyAt), DeletedAt: timeOf(status.DeletedAt),
		DeletionUnseen: status.DeletionUnseen,
		Placement:      placement(status),
		FirstFailure: v1alpha1.PodFailure{
			Pod: Clip(status.FirstFailure.Pod, maxName), Container: Clip(status.FirstFailure.Container, maxLabelValue),
			ExitCode: status.FirstFailure.ExitCode, Reason: Clip(status.FirstFailure.Reason, maxReason),
		},
	}
	// A result of another kind, from a later spoke, must not become a run's phase.
	if result := status.Result; (result.Phase == spoke.Succeeded || result.Phase == spoke.Failed) && !result.At.IsZero() {
		reduced.Copy.FinishedAt = result.At.Time
		reduced.Copy.Result = v1alpha1.Result{
			Phase: v1alpha1.Phase(result.Phase), Reason: v1alpha1.Reason(Clip(result.Reason, maxReason)), Message: Clip(result.Message, maxMessage),
		}
	}
	return reduced
}

func placement(status *spoke.JobSetReportStatus) v1alpha1.Placement {
	reduced := v1alpha1.Placement{Problems: max(status.Totals.Problems, int32(len(status.Problems))), Repairs: status.Totals.Repairs}
	if len(status.Problems) > 0 {
		first := status.Problems[0]
		reduced.Problem = v1alpha1.Reason(Clip(string(first.Reason), maxReason))
		reduced.Message = Clip(fmt.Sprintf("Job %s: %s", first.Job, first.Message), maxProblemMessage)
	}
	for _, job := range status.Domains {
		if domain := Clip(job.Domain, maxLabelValue); len(reduced.Domains) < maxDomains && !slices.Contains(reduced.Domains, domain) {
			reduced.Domains = append(reduced.Domains, domain)
		}
	}
	return reduced
}
