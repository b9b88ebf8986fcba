package export

import (
	"cmp"
	"regexp"
	"strings"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
)

// The labels that the hub sets. The hub knows its cloud runs from the MLRuns and not from these labels, since the SDK
// may replace them all.
const (
	creatorLabel   = "created_by"
	sourceUIDLabel = "runhub_source_uid"
	namespaceLabel = "runhub_namespace"
	jobSetLabel    = "runhub_jobset"
	outcomeLabel   = "runhub_outcome"
	// scanLabel makes the service look for profiles in the bucket. On a create it would also
	// complete the run, so it is only ever added by an update.
	scanLabel = "list_existing_sessions_only"
)

// Google's usual limits.
const (
	maxLabels     = 64
	maxLabelValue = 63
	maxGCSPath    = 1024
)

var (
	notInLabel = regexp.MustCompile(`[^a-z0-9_-]`)
	gcsPath    = regexp.MustCompile(`^gs://[a-z0-9][a-z0-9._-]{1,220}[a-z0-9](/[^\p{Cc}]*)?$`)
)

func labelValue(text string) string {
	value := notInLabel.ReplaceAllString(strings.ToLower(text), "-")
	return value[:min(len(value), maxLabelValue)]
}

// bucketPath returns the run's path if the service can be expected to accept it.
func (s subject) bucketPath() string {
	if path := s.run.Status.Diagnostics.GCSPath; len(path) <= maxGCSPath && gcsPath.MatchString(path) {
		return path
	}
	return ""
}

// newRun returns the run to create for an attempt.
func (s subject) newRun(a *v1alpha1.Attempt) *mldiag.Run {
	asked := s.run.Status.Diagnostics
	run := mldiag.NewRun(a.RunID, s.workloadOf(a))
	run.SetDisplayName(cmp.Or(asked.DisplayName, s.run.Spec.Source.Name))
	run.SetRunGroup(cmp.Or(asked.RunGroup, s.run.Name))
	run.SetLabel(creatorLabel, "runhub")
	s.fillIn(run)
	return run
}

// withOurFields returns an active run with what the hub adds to it, or nil if it has all that.
func (s subject) withOurFields(run *mldiag.Run) *mldiag.Run {
	if run.Phase().Closed() {
		return nil
	}
	run = run.Clone()
	changed := s.fillIn(run)
	if s.bucketPath() != "" {
		changed = addLabel(run, scanLabel, "true") || changed
	}
	if !changed {
		return nil
	}
	return run
}

// fillIn sets only what is empty, so that nothing of another producer's is lost.
func (s subject) fillIn(run *mldiag.Run) (changed bool) {
	fill := func(current, value string, set func(string)) {
		if current == "" && value != "" && value != run.ID() {
			set(value)
			changed = true
		}
	}
	asked, source := s.run.Status.Diagnostics, s.run.Spec.Source
	fill(run.DisplayName(), asked.DisplayName, run.SetDisplayName)
	fill(run.RunGroup(), asked.RunGroup, run.SetRunGroup)
	fill(run.GCSPath(), s.bucketPath(), run.SetGCSPath)
	for _, label := range [][2]string{{sourceUIDLabel, string(source.UID)}, {namespaceLabel, s.run.Namespace}, {jobSetLabel, source.Name}} {
		changed = addLabel(run, label[0], labelValue(label[1])) || changed
	}
	return changed
}

func addLabel(run *mldiag.Run, key, value string) (added bool) {
	labels := run.Labels()
	if _, taken := labels[key]; taken || len(labels) >= maxLabels {
		return false
	}
	run.SetLabel(key, value)
	return true
}

// closed returns the run as it should end, or nil if it is right as it is. A result overrides the
// SDK's phase, which says COMPLETED after sys.exit(1) and FAILED after an eviction. Any other
// outcome only closes a run that is still active.
func (s subject) closed(a *v1alpha1.Attempt, run *mldiag.Run, outcome v1alpha1.Outcome) *mldiag.Run {
	phase, details := mldiag.Completed, run.ErrorDetails()
	switch outcome {
	case v1alpha1.OutcomeFailed:
		phase = mldiag.Failed
		if cause := s.causeOfFailure(a); !strings.Contains(details, cause) {
			details = strings.TrimPrefix(details+"\n"+cause, "\n")
		}
	case v1alpha1.OutcomeSucceeded:
	default:
		if run.Phase().Closed() {
			return nil
		}
	}
	label, labelled := run.Labels()[outcomeLabel]
	outdated := labelled && label != string(outcome) && a.Export.Outcome != outcome // A frozen run is not tried again.
	if run.Phase() == phase && run.ErrorDetails() == details && !outdated {
		return nil
	}
	run = run.Clone()
	run.SetPhase(phase)
	if details != "" {
		run.SetErrorDetails(details)
	}
	if labelled || len(run.Labels()) < maxLabels {
		run.SetLabel(outcomeLabel, string(outcome))
	}
	return run
}

func (s subject) causeOfFailure(a *v1alpha1.Attempt) string {
	reason, message := a.Result.Reason, a.Result.Message
	if a.Result.Phase == "" {
		reason, message = s.run.Status.Reason, s.run.Status.Message
	}
	return strings.TrimSuffix(string(reason)+": "+message, ": ")
}
