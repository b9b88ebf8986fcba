package correlate

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

func findCopies(v *view) (copies []ledger.Sighting) {
	local := v.Run.Spec.Local
	for _, s := range v.Seen.Jobs {
		if (s.Cluster == ledger.Manager) != local {
			continue
		}
		runsHere := local && (v.isSource(s) && !v.Kind.Parent || s.ParentUID == v.Run.Spec.Source.UID && !dispatched(s.Job))
		if runsHere || attemptOf(v.stored, s.UID) != nil || !local && v.isCopy(s) {
			copies = append(copies, s)
		}
	}
	v.sortCopies(copies)
	return copies
}

// sortCopies puts the oldest first.
func (v *view) sortCopies(copies []ledger.Sighting) {
	// Two MultiKueueClusters can lead to one cluster. The name that Kueue used then comes first.
	named := func(s ledger.Sighting) int {
		if s.Cluster == v.workloadState().ClusterName {
			return 0
		}
		return 1
	}
	slices.SortFunc(copies, func(a, b ledger.Sighting) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), named(a)-named(b), cmp.Compare(a.Cluster, b.Cluster))
	})
}

// isCopy reports whether a worker's job is a copy of this run's job, and not of another job with the same name.
// Most copies do not carry the UID of their original, so the name of the Workload is the only link.
func (v *view) isCopy(s ledger.Sighting) bool {
	delivered := v.delivered(s)
	name := delivered.PrebuiltWorkload
	switch {
	case delivered.Origin != v.Origin:
		return false
	case delivered.OriginUID != "" && v.Kind.Gated:
		return delivered.OriginUID == v.Run.Spec.Source.UID
	case name == "":
		return false
	case isGeneratedWorkloadName(name, v.Run.Spec.Source):
		return true
	case v.fromReport && looksGenerated(name, v.Run.Spec.Source.Kind, v.Run.Spec.Source.Name):
		return name == v.stored.WorkloadName
	}
	owned := slices.ContainsFunc(v.workloads, func(wl ledger.WorkloadSighting) bool { return wl.Name == name })
	if owned && v.source != nil && !v.source.Gone() && v.source.PrebuiltWorkload == "" {
		return true // Kueue chose the name, by a rule that may have changed.
	}
	// A Workload name that the user chose can be reused by one job after another, so the copy's creation time decides.
	named := owned || name == v.stored.WorkloadName || v.source != nil && name == v.source.PrebuiltWorkload ||
		v.Kind.FromWorkloads && name == v.Run.Spec.Source.Name
	return named && v.existedAt(delivered.CreationTimestamp.Time)
}

// existedAt reports whether a copy that was created at t can be of this run's job, and not of another job with its name.
func (v *view) existedAt(t time.Time) bool {
	source := v.Run.Spec.Source
	switch {
	case t.Add(model.ClockSkew).Before(source.CreatedAt.Time), !v.ReplacedAt.IsZero() && !t.Before(v.ReplacedAt):
		return false
	case v.source != nil && !v.source.Gone() && (!v.Kind.FromWorkloads || v.stored.EndedAt == nil):
		// A stale cache can still hold the Workload of a run that has ended.
		return true
	case v.stored.EndedAt != nil && t.After(v.stored.EndedAt.Time):
		return false
	}
	return !slices.ContainsFunc(v.Seen.Jobs, func(s ledger.Sighting) bool {
		successor := s.Cluster == ledger.Manager && s.JobUID() != source.UID && s.ParentUID == "" && !s.CreationTimestamp.Before(&source.CreatedAt)
		return successor && !t.Before(s.CreationTimestamp.Time)
	})
}

// isGeneratedWorkloadName reports whether Kueue would give that name to the source's Workload, with
// its ShortWorkloadNames gate on or off (jobframework/workload_names.go).
func isGeneratedWorkloadName(name string, source v1alpha1.Source) bool {
	digest := sha1.Sum([]byte(strings.Join([]string{source.Kind, source.APIGroup, source.Name, string(source.UID)}, "\n")))
	prefix, suffix := strings.ToLower(source.Kind)+"-"+source.Name, "-"+hex.EncodeToString(digest[:])[:5]
	for _, limit := range []int{validation.DNS1123SubdomainMaxLength, validation.LabelValueMaxLength} {
		if name == prefix[:min(len(prefix), limit-len(suffix))]+suffix {
			return true
		}
	}
	return false
}

func attemptOf(status *v1alpha1.MLRunStatus, uid types.UID) *v1alpha1.Attempt {
	return lastAttempt(status, func(a *v1alpha1.Attempt) bool { return a.UID == uid })
}

// lastAttempt returns the newest attempt that fits, or nil.
func lastAttempt(status *v1alpha1.MLRunStatus, fits func(*v1alpha1.Attempt) bool) *v1alpha1.Attempt {
	for i := range slices.Backward(status.Attempts) {
		if fits(&status.Attempts[i]) {
			return &status.Attempts[i]
		}
	}
	return nil
}

func latestAttempt(status *v1alpha1.MLRunStatus) *v1alpha1.Attempt {
	return lastAttempt(status, func(*v1alpha1.Attempt) bool { return true })
}

// inSight reports whether the hub can see the attempt's copy right now.
func (v *view) inSight(a *v1alpha1.Attempt) bool {
	return v.Clusters[a.Cluster].Link == Up && slices.ContainsFunc(v.copies, func(s ledger.Sighting) bool {
		return s.Cluster == a.Cluster && s.UID == a.UID && s.Presence == ledger.Present
	})
}

// outOfSight reports whether the attempt is open only as far as the hub knows.
func (v *view) outOfSight(a *v1alpha1.Attempt) bool { return a.Open() && !v.inSight(a) }

// nameHolder returns the job that holds the source's name on a worker, whoever it belongs to, if
// the hub can see one.
func (v *view) nameHolder(cluster string) *ledger.Sighting {
	i := slices.IndexFunc(v.Seen.Jobs, func(s ledger.Sighting) bool { return s.Cluster == cluster && s.Presence == ledger.Present })
	if i < 0 || cluster == ledger.Manager || v.Clusters[cluster].Link != Up {
		return nil
	}
	return &v.Seen.Jobs[i]
}

func (v *view) owns(s *ledger.Sighting) bool {
	return s != nil && slices.ContainsFunc(v.copies, s.Same)
}
