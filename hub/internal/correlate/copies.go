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
	"runhub.dev/runhub/hub/internal/observe"
)

// clockSkew allows for the clocks of two clusters, and for timestamps in whole seconds.
const clockSkew = 2 * time.Second

func (e *evaluation) findCopies() {
	source := e.Run.Spec.Source.UID
	for _, s := range e.Seen.JobSets {
		if (s.Cluster == observe.Manager) != e.Run.Spec.Local {
			continue
		}
		local := e.Run.Spec.Local && (s.UID == source && !e.sourceIsParent() || s.ParentUID == source && !dispatched(s.JobSet))
		if local || e.attemptOf(s.UID) != nil || !e.Run.Spec.Local && e.isCopy(s) {
			e.copies = append(e.copies, s)
		}
	}
	e.sortCopies(e.copies)
}

// sortCopies puts the oldest first.
func (e *evaluation) sortCopies(copies []observe.Sighting) {
	// Two MultiKueueClusters can lead to one cluster. The name that Kueue used then comes first.
	named := func(s observe.Sighting) int {
		if s.Cluster == e.placement().ClusterName {
			return 0
		}
		return 1
	}
	slices.SortFunc(copies, func(a, b observe.Sighting) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), named(a)-named(b), cmp.Compare(a.Cluster, b.Cluster))
	})
}

// isCopy reports whether a worker's JobSet of the right name was made for this incarnation. A copy
// holds no UID of its original; the name of its Workload is the only tie.
func (e *evaluation) isCopy(s observe.Sighting) bool {
	delivered := e.delivered(s)
	name := delivered.PrebuiltWorkload
	if delivered.Origin != e.Origin || name == "" {
		return false
	}
	if isGeneratedWorkloadName(name, e.Run.Spec.Source) {
		return true
	}
	owned := slices.ContainsFunc(e.Seen.Workloads, func(wl observe.WorkloadSighting) bool {
		return wl.Name == name && wl.OwnerUID == e.Run.Spec.Source.UID
	})
	if owned && e.source != nil && !e.source.Gone() && e.source.PrebuiltWorkload == "" {
		return true // Kueue chose the name, by a rule that may have changed.
	}
	// A name that the user chose can serve one incarnation after another, so time has to decide.
	named := owned || name == e.status.WorkloadName || e.source != nil && name == e.source.PrebuiltWorkload
	return named && e.existedAt(delivered.CreationTimestamp.Time)
}

// existedAt reports whether the source, and not another incarnation, can have been copied then.
func (e *evaluation) existedAt(t time.Time) bool {
	source := e.Run.Spec.Source
	switch {
	case t.Add(clockSkew).Before(source.CreatedAt.Time):
		return false
	case e.source != nil && !e.source.Gone():
		return true
	case e.status.EndedAt != nil && t.After(e.status.EndedAt.Time):
		return false
	}
	return !slices.ContainsFunc(e.Seen.JobSets, func(s observe.Sighting) bool {
		successor := s.Cluster == observe.Manager && s.UID != source.UID && s.ParentUID == "" && !s.CreationTimestamp.Before(&source.CreatedAt)
		return successor && !t.Before(s.CreationTimestamp.Time)
	})
}

// isGeneratedWorkloadName reports whether Kueue would give that name to the source's Workload, with
// its ShortWorkloadNames gate on or off.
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

func (e *evaluation) attemptOf(uid types.UID) *v1alpha1.Attempt {
	return e.lastAttempt(func(a *v1alpha1.Attempt) bool { return a.UID == uid })
}

// lastAttempt returns the newest attempt that fits, or nil.
func (e *evaluation) lastAttempt(fits func(*v1alpha1.Attempt) bool) *v1alpha1.Attempt {
	for i := range slices.Backward(e.status.Attempts) {
		if fits(&e.status.Attempts[i]) {
			return &e.status.Attempts[i]
		}
	}
	return nil
}

func (e *evaluation) latestAttempt() *v1alpha1.Attempt {
	return e.lastAttempt(func(*v1alpha1.Attempt) bool { return true })
}

// inSight reports whether the hub can see the attempt's copy right now.
func (e *evaluation) inSight(a *v1alpha1.Attempt) bool {
	return e.Clusters[a.Cluster].Link == Up && slices.ContainsFunc(e.copies, func(s observe.Sighting) bool {
		return s.Cluster == a.Cluster && s.UID == a.UID && s.Presence == observe.Present
	})
}

// outOfSight reports whether the attempt is open only as far as the hub knows.
func (e *evaluation) outOfSight(a *v1alpha1.Attempt) bool { return a.Open() && !e.inSight(a) }

// occupant returns the JobSet that holds the source's name on a worker, whoever it belongs to, if
// the hub can see one.
func (e *evaluation) occupant(cluster string) *observe.Sighting {
	i := slices.IndexFunc(e.Seen.JobSets, func(s observe.Sighting) bool { return s.Cluster == cluster && s.Presence == observe.Present })
	if i < 0 || cluster == observe.Manager || e.Clusters[cluster].Link != Up {
		return nil
	}
	return &e.Seen.JobSets[i]
}

func (e *evaluation) owns(s *observe.Sighting) bool {
	return s != nil && slices.Contains(e.copies, *s)
}
