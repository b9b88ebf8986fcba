package correlate

import (
	"slices"
	"time"

	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
)

// A run's source can be a JobSet's parent, such as a TrainJob. Its attempts are still JobSets, since
// those are what its pods see. This file has all that differs.

// childPatience is how long a local parent's run waits for its JobSet, which takes a moment to appear.
const childPatience = 5 * time.Second

func (e *evaluation) sourceIsParent() bool { return e.Run.Spec.Source.Kind != observe.JobSetKind }

// HasOwnRun reports whether a tracked object on the manager gets an MLRun. A parent's JobSet leaves
// that to the parent, unless it is the JobSet that MultiKueue dispatches.
func HasOwnRun(js *observe.JobSet, seen ledger.Entry) bool {
	return js.ParentUID == "" || dispatched(js) && slices.ContainsFunc(seen.JobSets, func(s observe.Sighting) bool {
		return s.Cluster == observe.Manager && s.UID == js.ParentUID && !dispatched(s.JobSet)
	})
}

// children returns the JobSets that the source has made on the manager.
func (e *evaluation) children() (children []observe.Sighting) {
	for _, s := range e.Seen.JobSets {
		if s.Cluster == observe.Manager && s.ParentUID == e.Run.Spec.Source.UID {
			children = append(children, s)
		}
	}
	return children
}

// yieldsToChild reports whether a local parent gets no run, or none yet, because its JobSet may have one.
func (e *evaluation) yieldsToChild() bool {
	if !e.sourceIsParent() || !e.Run.Spec.Local || e.stored.Phase != "" {
		return false
	}
	children := e.children()
	if children == nil {
		return !e.reached(e.Run.Spec.Source.CreatedAt.Add(childPatience))
	}
	return slices.ContainsFunc(children, func(s observe.Sighting) bool { return dispatched(s.JobSet) })
}

// delivered returns what MultiKueue made on a worker to bring a JobSet about: that JobSet, or its
// parent. Only that has the origin and the Workload's name.
func (e *evaluation) delivered(s observe.Sighting) *observe.JobSet {
	if i := slices.IndexFunc(e.Seen.Parents, func(p observe.Sighting) bool { return p.Cluster == s.Cluster && p.UID == s.ParentUID }); i >= 0 && e.sourceIsParent() {
		return e.Seen.Parents[i].JobSet
	}
	return s.JobSet
}

// describeParent takes the pod sets from where the parent's controller has worked them out.
func (e *evaluation) describeParent() {
	if sets := e.placement().PodSets; sets != nil {
		e.status.PodSets = slices.Clone(sets)
	} else if e.Run.Spec.Local && len(e.copies) > 0 && e.copies[len(e.copies)-1].PodSets != nil {
		e.status.PodSets = slices.Clone(e.copies[len(e.copies)-1].PodSets)
	}
}
