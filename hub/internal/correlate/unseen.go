package correlate

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

// A job can come and go while no hub watches the manager. Its run is then made from a spoke's report on a copy, and
// does not know the job's UID. This file has the special handling of such runs.

// unknownUID stands in for the job's UID, so that the stages can treat the job as missing.
const unknownUID = "(unknown)"

// Claims reports whether a report is about one of a run's copies. The caller need not fill in input.Clusters.
func Claims(input Input, report ledger.ReportSighting) bool {
	return attemptOf(&input.Run.Status, report.Copy.UID) != nil || !input.Run.Spec.Local && match(input).isCopy(report.AsCopy())
}

// RunOfReport returns the run for a copy that no run claims, or nil if the copy needs none. submitted lists the
// kinds that the user may have submitted: the copy's own kind, and the parent kinds that create it.
func RunOfReport(report ledger.ReportSighting, submitted []schema.GroupKind, origin string) *v1alpha1.MLRun {
	copied := report.Copy
	if copied.Origin != origin || !report.Started() || copied.PrebuiltWorkload == "" && copied.OriginUID == "" {
		return nil
	}
	job := &model.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: copied.Namespace, Name: copied.Name, CreationTimestamp: copied.CreationTimestamp},
		Kind:       copied.Kind, ManagedBy: model.ManagedByMultiKueue,
	}
	// The run's name must not depend on which hub makes it, nor on which of its copies that hub hears of first.
	identity := strings.Join([]string{origin, copied.Namespace, copied.PrebuiltWorkload}, "/")
	i := slices.IndexFunc(submitted, func(kind schema.GroupKind) bool {
		return looksGenerated(copied.PrebuiltWorkload, kind.Kind, copied.Name)
	})
	switch {
	case i >= 0:
		job.Kind = submitted[i]
	case !report.Delivered:
		return nil
	case copied.OriginUID == "":
		identity += "/" + string(copied.UID) // A name that the user chose can serve one job after another.
	}
	job.UID = cmp.Or(copied.OriginUID, types.UID(identity))
	run := NewRun(job, model.Traits{})
	if run.Spec.Source.UID, run.Labels[v1alpha1.SourceUIDLabel] = "", string(copied.OriginUID); copied.OriginUID == "" {
		delete(run.Labels, v1alpha1.SourceUIDLabel)
	}
	run.Status = v1alpha1.MLRunStatus{WorkloadName: copied.PrebuiltWorkload, Queue: copied.Queue, Labels: maps.Clone(copied.Labels), Diagnostics: copied.Diagnostics}
	run.Status.CheckpointInterval = copied.CheckpointInterval
	return run
}

// looksGenerated reports whether Kueue would give that name to the Workload of such a job, for some UID.
func looksGenerated(workload, kind, name string) bool {
	const suffixLength = len("-12345")
	prefix := strings.ToLower(kind) + "-" + name
	if len(workload) == validation.LabelValueMaxLength || len(workload) == validation.DNS1123SubdomainMaxLength {
		prefix = prefix[:min(len(prefix), len(workload)-suffixLength)]
	}
	return strings.HasPrefix(workload, prefix+"-") && len(workload) == len(prefix)+suffixLength
}

// IsRunOf reports whether a run records the given job on the manager. A run that was made from a report can match
// too, since another hub may have seen the job, or this hub may hear of the job late.
func IsRunOf(run *v1alpha1.MLRun, job *model.Job) bool {
	if !run.FromReport() {
		return run.Spec.Source.UID == job.JobUID()
	}
	if original := run.Labels[v1alpha1.SourceUIDLabel]; original != "" {
		return types.UID(original) == job.JobUID()
	}
	source, workload := run.Spec.Source, run.Status.WorkloadName
	if job.Kind != (schema.GroupKind{Group: source.APIGroup, Kind: source.Kind}) {
		return false
	}
	if source.UID = job.JobUID(); isGeneratedWorkloadName(workload, source) {
		return true
	}
	return workload != "" && workload == job.PrebuiltWorkload && !job.CreationTimestamp.After(source.CreatedAt.Time)
}

// withSourceUID fills in an assumed job UID for a run that was made from a report, since the stages match by UID.
func withSourceUID(run *v1alpha1.MLRun, seen ledger.Entry) *v1alpha1.MLRun {
	if !run.FromReport() {
		return run
	}
	assumed := *run
	assumed.Spec.Source.UID = types.UID(cmp.Or(run.Labels[v1alpha1.SourceUIDLabel], unknownUID+run.Name))
	for _, s := range seen.Jobs {
		if s.Cluster == ledger.Manager && !s.OnlyAbsent() && IsRunOf(run, s.Job) && existedFor(s, run) && !finishedBefore(s, run, seen) {
			assumed.Spec.Source.UID = s.JobUID()
		}
	}
	return &assumed
}

// existedFor reports whether a job can still have existed when the run's first copy was made.
func existedFor(s ledger.Sighting, run *v1alpha1.MLRun) bool {
	return s.DeletedAt.IsZero() || !s.DeletedAt.Add(model.ClockSkew).Before(run.Spec.Source.CreatedAt.Time)
}

// finishedBefore reports whether a job's Workload had finished when the run's first copy was made. The run is
// then of a later job of that name, of which a stale cache shows nothing.
func finishedBefore(s ledger.Sighting, run *v1alpha1.MLRun, seen ledger.Entry) bool {
	return run.Labels[v1alpha1.SourceUIDLabel] == "" && slices.ContainsFunc(seen.Workloads, func(wl ledger.WorkloadSighting) bool {
		return wl.UID == s.UID && wl.Finish != nil && wl.Finish.At.Add(model.ClockSkew).Before(run.Spec.Source.CreatedAt.Time)
	})
}

// jobUnseen reports whether nothing at all was seen of the run's job.
func (v *view) jobUnseen() bool { return v.fromReport && (v.source == nil || v.source.OnlyAbsent()) }

// describeUnseenJob fills in the pod sets and the end time of a job that the hub never saw, from the job's copies.
func describeUnseenJob(v *view, status *v1alpha1.MLRunStatus) {
	if !v.jobUnseen() || len(status.Attempts) == 0 {
		return
	}
	if status.PodSets == nil {
		for _, set := range model.Given(status, &status.Attempts[0]) {
			// These fields are specific to the first copy's worker, and say nothing about other copies.
			set.Flavors, set.NodeLabels, set.Accelerator.Type = nil, nil, ""
			status.PodSets = append(status.PodSets, set)
		}
	}
	// Nothing tells for how long the job outlived its copies, so the run ends with the last of them.
	if status.Reason == v1alpha1.ReasonOutcomeUnknown && status.Settled() {
		var last time.Time
		for _, a := range status.Attempts {
			last = model.Later(last, a.EndedAt.Time)
		}
		status.EndedAt, status.EndUnseen, status.LastSeenAt = model.Stamp(last), false, nil
	}
}
