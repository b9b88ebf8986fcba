package correlate

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

// nameHashBytes is how many bytes of the job UID's hash go into an MLRun's name, to tell apart jobs that reuse a name.
const nameHashBytes = 5

// Tracked reports whether a job on the manager matters to any MLRun. A job that a third controller manages does
// not, and neither does a copy from another manager, whose MLRun is on that manager.
func Tracked(job *model.Job) bool {
	return dispatched(job) || job.ManagedBy == model.ManagedHere && job.Origin == ""
}

func dispatched(job *model.Job) bool { return job.ManagedBy == model.ManagedByMultiKueue }

// HasOwnRun reports whether a tracked job on the manager gets an MLRun. isChild says that its controller
// is a job too.
func HasOwnRun(job *model.Job, kind model.Traits, seen ledger.Entry, isChild bool) bool {
	if job.ParentUID != "" { // A child belongs to its parent's run, unless MultiKueue dispatches the child and not the parent.
		return dispatched(job) && slices.ContainsFunc(seen.Jobs, func(s ledger.Sighting) bool {
			return s.Cluster == ledger.Manager && s.UID == job.ParentUID && !dispatched(s.Job)
		})
	}
	return kind.AlwaysRecorded && !isChild || slices.ContainsFunc(seen.Workloads, func(wl ledger.WorkloadSighting) bool { return wl.Owner.UID == job.JobUID() })
}

// NewRun returns the MLRun for a tracked job, with no status. Its name depends on the job alone, so
// the API server refuses a second one.
func NewRun(job *model.Job, kind model.Traits) *v1alpha1.MLRun {
	digest := sha256.Sum256([]byte(job.JobUID()))
	suffix := "-" + hex.EncodeToString(digest[:nameHashBytes])
	return &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: job.Namespace,
			Name:      model.ShortName(job.Name, model.MaxLabelValue-len(suffix)) + suffix, // Short enough for a label's value.
			Labels: map[string]string{
				v1alpha1.SourceUIDLabel:  string(job.JobUID()),
				v1alpha1.SourceNameLabel: model.ShortName(job.Name, model.MaxLabelValue),
			},
		},
		Spec: v1alpha1.MLRunSpec{
			Source: v1alpha1.Source{APIGroup: job.Kind.Group, Kind: job.Kind.Kind, Name: job.Name, UID: job.JobUID(), CreatedAt: job.CreationTimestamp},
			Local:  !dispatched(job) && !kind.Gated,
		},
	}
}

// TurnsOutLocal reports whether a run that is stored as dispatched runs on the manager. A gated kind
// has no managedBy, so that shows only when its Workload is admitted without a worker.
func TurnsOutLocal(input Input) bool {
	if !input.Kind.Gated || input.Run.Spec.Local || input.Run.Status.Totals.Attempts > 0 {
		return false
	}
	v := match(input)
	return len(v.known) == 0 && slices.ContainsFunc(v.workloads, func(wl ledger.WorkloadSighting) bool {
		// After an eviction, MultiKueue too can leave clusterName empty. A worker then has the copy.
		noCopyAnywhere := !slices.ContainsFunc(v.workers(), func(name string) bool { return v.Clusters[name].Link != Up })
		return !wl.HasChecks && !admittedBy(wl).IsZero() || admittedNowhere(wl) && (wl.Evictions == 0 || noCopyAnywhere)
	})
}

func admittedNowhere(wl ledger.WorkloadSighting) bool {
	return !wl.AdmittedAt.IsZero() && wl.Eviction == nil && wl.Clusters() == nil
}

// ClustersToConsult returns the workers whose state bears on a run. If all is true, every worker does.
func ClustersToConsult(run *v1alpha1.MLRun, seen ledger.Entry) (names []string, all bool) {
	for _, attempt := range run.Status.Attempts {
		names = append(names, attempt.Cluster)
	}
	for _, s := range seen.Jobs {
		names = append(names, s.Cluster)
		all = all || s.JobUID() == run.Spec.Source.UID && !s.EndSeenAt.IsZero()
	}
	for _, report := range seen.Reports {
		names = append(names, report.Cluster)
	}
	for _, wl := range seen.Workloads {
		names = append(names, wl.Clusters()...)
		all = all || wl.Owner.UID == run.Spec.Source.UID && (wl.Finish != nil || admittedNowhere(wl) && len(run.Status.Attempts) == 0)
	}
	return names, !run.Spec.Local && ((all || run.FromReport()) && !run.Status.Phase.Final() || run.Status.Reason == v1alpha1.ReasonOutcomeUnknown)
}

// describeSource records what the manager's objects say about the run as a whole.
func describeSource(v *view, status *v1alpha1.MLRunStatus) {
	if v.source != nil && !v.source.OnlyAbsent() {
		status.Queue, status.Diagnostics = cmp.Or(v.source.Queue, status.Queue), v.source.Diagnostics
		status.CheckpointInterval, status.Notify = v.source.CheckpointInterval, v.source.Notify
		if len(v.stored.Attempts) > 0 {
			// The run group can no longer change, since the pods of the first attempt have read it.
			status.Diagnostics.RunGroup = v.stored.Diagnostics.RunGroup
		}
	}
	if sets := requestedPodSets(v); sets != nil && !status.Phase.Final() {
		status.PodSets = model.Classify(sets, v.Accelerators)
	}
	switch {
	case v.workload != nil:
		status.WorkloadName = v.workload.Name
	case status.WorkloadName == "" && !v.Run.Spec.Local && len(v.copies) > 0:
		status.WorkloadName = v.delivered(v.copies[0]).PrebuiltWorkload
	}
	status.Totals.Evictions = max(status.Totals.Evictions, v.workloadState().Evictions)
}

// requestedPodSets returns what the job asks for, or nil if the stored ones stand. It prefers the
// Workload, since Kueue writes the node labels of the manager's flavor into the job itself.
func requestedPodSets(v *view) []v1alpha1.PodSet {
	switch wl := v.workloadState(); {
	case wl.PodSets != nil && wl.Group != "":
		if v.workload.Gone || v.source == nil || v.source.Gone() || v.source.Terminating {
			return nil
		}
		sets, replicas := slices.Clone(wl.PodSets), int64(0)
		for _, other := range v.workloads {
			if !other.Gone {
				replicas++
			}
		}
		for i := range sets {
			sets[i].Pods *= replicas
		}
		return sets
	case wl.PodSets != nil:
		return wl.PodSets
	case v.stored.WorkloadName != "" && v.stored.PodSets != nil, v.source == nil:
		return nil
	case v.Kind.Parent && v.Run.Spec.Local && len(v.copies) > 0:
		return v.copies[len(v.copies)-1].PodSets
	}
	return v.source.PodSets
}
