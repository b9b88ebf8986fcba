package correlate

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

// A run's job can be a parent, such as a TrainJob, whose controller creates a child job. The attempts are then the
// children, since those are what the pods see. This file has the special handling of parents.

// childPatience is how long a local parent's run waits for its child, which takes a moment to appear.
const childPatience = 5 * time.Second

// children returns the child jobs that the run's job has created on the manager.
func (v *view) children() (children []ledger.Sighting) {
	for _, s := range v.Seen.Jobs {
		if s.Cluster == ledger.Manager && s.ParentUID == v.Run.Spec.Source.UID {
			children = append(children, s)
		}
	}
	return children
}

// yieldsToChild reports whether a local parent gets no run, or none until some time, because its child may have one.
func (v *view) yieldsToChild() (yields bool, until time.Time) {
	if !v.Kind.Parent || !v.Run.Spec.Local || v.stored.Phase != "" {
		return false, until
	}
	children := v.children()
	if children == nil {
		until = v.Run.Spec.Source.CreatedAt.Add(childPatience)
		return !v.passed(until), until
	}
	return slices.ContainsFunc(children, func(s ledger.Sighting) bool { return dispatched(s.Job) }), until
}

// delivered returns the object that MultiKueue created on the worker: the copy itself, or the copy's parent. Only
// that object carries the origin and the Workload's name.
func (v *view) delivered(s ledger.Sighting) *model.Job {
	if i := slices.IndexFunc(v.Seen.Parents, func(p ledger.Sighting) bool { return p.Cluster == s.Cluster && p.UID == s.ParentUID }); i >= 0 && v.Kind.Parent {
		return v.Seen.Parents[i].Job
	}
	return s.Job
}

// finishedObject returns the copy or its parent, whichever has a result, or nil. At its deadline,
// Trainer fails a TrainJob and deletes its JobSet, which never gets a terminal condition
// (trainjob_controller.go in v2.2).
func (v *view) finishedObject(s ledger.Sighting) *model.Job {
	parent := v.delivered(s)
	if v.source != nil && v.source.UID == s.ParentUID {
		parent = v.source.Job
	}
	switch {
	case s.Finished():
		return s.Job
	case parent.Finished():
		return parent
	}
	return nil
}

// trailsParent reports whether a child may have changed unseen before its parent got a result.
func (v *view) trailsParent(child ledger.Sighting, parent *model.Job) bool {
	resumed := child.Suspended && string(parent.Result.Reason) != batchv1.JobReasonDeadlineExceeded
	return resumed || child.Presence == ledger.Missing && !child.OnlyAbsent() || child.Presence == ledger.Present && v.Clusters[child.Cluster].Lag > 0
}
