package export

import (
	"cmp"
	"iter"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/internal/model"
)

// attempts yields every attempt of every incarnation.
func (s subject) attempts() iter.Seq2[*v1alpha1.MLRun, *v1alpha1.Attempt] {
	return func(yield func(*v1alpha1.MLRun, *v1alpha1.Attempt) bool) {
		for _, run := range s.siblings {
			if run.UID == s.run.UID {
				run = s.run // s.run may have been written since the siblings were read.
			}
			for i := range run.Status.Attempts {
				if !yield(run, &run.Status.Attempts[i]) {
					return
				}
			}
		}
	}
}

// nameOf returns the run that an attempt has, or would have. It is zero if there is none.
func (s subject) nameOf(run *v1alpha1.MLRun, a *v1alpha1.Attempt) mldiag.Name {
	if a.Export.ID != "" {
		return storedName(&a.Export)
	}
	if a.RunID == "" || !s.policy.selects(run, s.namespaceLabels) {
		return mldiag.Name{}
	}
	return mldiag.Name{Destination: s.policy.Destination(a.Cluster, a.Identity), ID: a.RunID}
}

// ownedByLater reports whether a later attempt has the same cloud run. That can happen because an ID derives from a
// time in whole seconds. The hub cannot salt the IDs, since they have to match the SDK's.
func (s subject) ownedByLater(a *v1alpha1.Attempt, name mldiag.Name) bool {
	for run, other := range s.attempts() {
		// Skip an attempt that will never take the run on, since yielding to it would leave the run active.
		if other.Export.ID == "" && (run.DeletionTimestamp != nil || !s.policy.Allows(name.Destination)) {
			continue
		}
		if name.ID != "" && other.Export.State != v1alpha1.CloudRunShared && s.nameOf(run, other) == name && startOrder(run, other, s.run, a) > 0 {
			return true
		}
	}
	return false
}

// passedOn reports whether a later attempt's pods write to the run too, and that attempt is going to
// close it. It may not have stored the run's name yet, or may have stored another's.
func (s subject) passedOn(a *v1alpha1.Attempt, in mldiag.Destination, cloudRun *mldiag.Run) bool {
	for run, later := range s.attempts() {
		heir := s
		heir.run = run
		name := storedName(&later.Export)
		if later.Export.State == "" {
			if admission := heir.admit(later); admission.intent == visit {
				name = admission.name
			}
		} else if !later.Export.Unclosed() {
			continue
		}
		if name.Destination == in && startOrder(run, later, s.run, a) > 0 && heir.kinshipOf(later, in, cloudRun) >= own {
			return true
		}
	}
	return false
}

// startOrder orders attempts by their start. Within one second, the copy that was deleted to make
// room for the other comes first.
func startOrder(runA *v1alpha1.MLRun, a *v1alpha1.Attempt, runB *v1alpha1.MLRun, b *v1alpha1.Attempt) int {
	if runA.UID == runB.UID {
		return cmp.Compare(a.Number, b.Number)
	}
	survived := func(a *v1alpha1.Attempt) int {
		if a.Open() || a.Result.Phase != "" {
			return 1
		}
		return 0
	}
	return cmp.Or(
		runA.Spec.Source.CreatedAt.Compare(runB.Spec.Source.CreatedAt.Time),
		model.TimeOf(a.StartedAt).Compare(model.TimeOf(b.StartedAt)),
		survived(a)-survived(b),
		cmp.Compare(runA.Name, runB.Name),
	)
}
