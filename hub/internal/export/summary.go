package export

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/internal/model"
)

const (
	// deletionDeadline is the longest that a cloud outage can hold up the deletion of an MLRun, and
	// so of its namespace.
	deletionDeadline = 15 * time.Minute
	// maxQuote leaves room for the fix after what the service said.
	maxQuote = 400
)

// summarized returns the run's status with the link and the Exported condition that follow from its
// attempts. Those two, and each attempt's export, are the only fields that this package writes.
func (s subject) summarized() *v1alpha1.MLRunStatus {
	status := s.run.Status.DeepCopy()
	a := status.Canonical()
	if a == nil || !s.policy.Enabled() {
		return status
	}
	status.Links.Diagnostics = ""
	if seenToExist(&a.Export) || a.Export.State == v1alpha1.CloudRunShared {
		status.Links.Diagnostics = storedName(&a.Export).ConsoleLink()
	}
	exported, why := s.verdict(a)
	if why == (problem{}) {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionExported)
		return status
	}
	condition := metav1.Condition{
		Type: v1alpha1.ConditionExported, Status: metav1.ConditionFalse, Reason: why.reason,
		Message: model.Clip(why.message, model.MaxMessage), LastTransitionTime: *model.Stamp(s.now),
	}
	if exported {
		condition.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, condition)
	return status
}

// verdict explains the export of a run by its canonical attempt. It gives no explanation for a run
// that export leaves alone.
func (s subject) verdict(a *v1alpha1.Attempt) (exported bool, why problem) {
	ref := &a.Export
	if ref.State == "" || ref.State == v1alpha1.CloudRunNotFound {
		switch admission := s.admit(a); {
		case admission.intent == blocked:
			return false, admission.problem
		case admission.intent == rest && ref.State == "":
			return false, problem{}
		}
	}
	if ref.Reason != "" {
		return false, problem{ref.Reason, ref.Message}
	}
	for _, other := range slices.Backward(s.run.Status.Attempts) {
		if other.Export.Reason != "" && other.Export.Unclosed() {
			return false, problem{other.Export.Reason, fmt.Sprintf("Attempt %d: %s", other.Number, other.Export.Message)}
		}
	}
	switch ref.State {
	case v1alpha1.CloudRunTracked, v1alpha1.CloudRunClosed:
		return s.verdictOnExisting(ref)
	case v1alpha1.CloudRunShared:
		return false, problem{"SharedRunID", "A later copy has the same run ID, and owns that run. It was created in the same second, or a launch script gave both one timestamp."}
	case v1alpha1.CloudRunDeleted:
		return false, problem{"RunDeleted", "Somebody deleted the run in ML Diagnostics. The hub does not make it again."}
	default:
		return false, s.whyNoRun(a)
	}
}

func (s subject) verdictOnExisting(ref *v1alpha1.CloudRun) (exported bool, why problem) {
	where := storedName(ref).Destination
	switch path := s.run.Status.Diagnostics.GCSPath; {
	case path != s.bucketPath():
		return false, problem{"InvalidGCSPath", fmt.Sprintf("The run is in %s, but without its bucket path: %q is not of the form gs://BUCKET/FOLDER. Correct the annotation %s.",
			where, model.Clip(path, maxQuote/4), v1alpha1.GCSPathAnnotation)}
	case ref.Frozen:
		return true, problem{"ClosedByWorkload", fmt.Sprintf("The run in %s does not show that the attempt %s. The workload closed it first, and the service refuses a change.", where, ref.Outcome)}
	case ref.State == v1alpha1.CloudRunClosed:
		return true, problem{"Closed", fmt.Sprintf("The run in %s is closed.", where)}
	}
	return true, problem{"Tracked", fmt.Sprintf("The run is in %s, and will be closed when the attempt ends.", where)}
}

func (s subject) whyNoRun(a *v1alpha1.Attempt) problem {
	switch {
	case a.CreatedAt == nil && a.Export.State != v1alpha1.CloudRunClaimed:
		return timestampUnknown()
	case a.Export.State == v1alpha1.CloudRunNotFound:
		return problem{"NoRunFound", "The workload made no run. The hub makes one only if export.mode is Create, and only for the current or deciding attempt."}
	case s.policy.Mode == config.ExportAdopt:
		return problem{v1alpha1.ExportPending, "Waiting for the workload to make its run."}
	}
	return problem{v1alpha1.ExportPending, "Waiting for the workload to make its run. Otherwise the hub makes it, after export.createAfter or when the job ends."}
}

// holdsFinalizer reports whether the MLRun has to keep its finalizer because a cloud run is still open, and until when
// at the latest.
func (s subject) holdsFinalizer() (holds bool, until time.Time) {
	if !s.policy.Enabled() {
		return false, until
	}
	if deleted := s.run.DeletionTimestamp; deleted != nil {
		until = deleted.Add(min(deletionDeadline, s.policy.CloseDeadline.Duration))
		return s.now.Before(until) && slices.ContainsFunc(s.run.Status.Attempts, func(a v1alpha1.Attempt) bool { return a.Export.Unclosed() }), until
	}
	for i := range s.run.Status.Attempts {
		a := &s.run.Status.Attempts[i]
		if !a.Export.Unclosed() {
			continue
		} else if a.Open() {
			return true, time.Time{}
		}
		for _, from := range []*metav1.Time{a.EndedAt, a.Export.Since} {
			if deadline := model.TimeOf(from).Add(s.policy.CloseDeadline.Duration); deadline.After(until) {
				until = deadline
			}
		}
	}
	return s.now.Before(until), until
}

// explain gives the cause of a failed request, and its fix.
func explain(failure *mldiag.Error, in mldiag.Destination) problem {
	return problem{string(failure.Cause), model.Clip(fmt.Sprintf("%s (%s)", Advice(failure.Cause, in), model.Clip(failure.Message, maxQuote)), model.MaxMessage)}
}

// Advice says what to do about a failed request.
func Advice(cause mldiag.Cause, in mldiag.Destination) (text string) {
	switch cause {
	case mldiag.APIDisabled:
		text = fmt.Sprintf("The API is not enabled. Run: gcloud services enable hypercomputecluster.googleapis.com --project %s", in.Project)
	case mldiag.PermissionDenied:
		text = fmt.Sprintf("The hub lacks a permission in project %s. Grant its Google identity roles/hypercomputecluster.editor there.", in.Project)
	case mldiag.RegionUnsupported:
		text = fmt.Sprintf("ML Diagnostics is not available in %s. Redirect that region with export.destinations in the hub's configuration.", in.Region)
	case mldiag.NoCredentials:
		text = "The hub has no working Google credentials. Give it Application Default Credentials or a valid google.credentialsFile and, to impersonate, roles/iam.serviceAccountTokenCreator on that account."
	case mldiag.AlreadyExists:
		text = fmt.Sprintf("%s already has a run for this workload, which the hub cannot find. Look for it with `runhub plan`.", in)
	case mldiag.Unavailable, mldiag.RateLimited:
		text = fmt.Sprintf("ML Diagnostics in %s is not taking requests. The hub keeps trying.", in)
	default:
		text = fmt.Sprintf("ML Diagnostics in %s refuses the run. Check the job's runhub.dev annotations, and export.destinations.", in)
	}
	return text
}
