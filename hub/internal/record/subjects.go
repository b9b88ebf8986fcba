package record

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// This file finds the runs of a key. A new run is made only for a job, or a report, that has no run in an MLRun, in
// memory or in the history.

// subject is one run in a reconcile.
type subject struct {
	// run is all that is on record. It has no phase if it is new.
	run *v1alpha1.MLRun
	// stored is the run's MLRun, or nil. It is the same as run, unless the MLRun has just been created and has no status yet.
	stored *v1alpha1.MLRun
	// inFlux is true if the run's MLRun is gone, and the event with that MLRun's last state has yet to arrive.
	inFlux bool
}

type subjects []subject

// with adds a run that has no MLRun, or only a blank one.
func (all subjects) with(run *v1alpha1.MLRun) subjects {
	i := slices.IndexFunc(all, func(s subject) bool { return s.run.Name == run.Name })
	if i < 0 {
		return append(all, subject{run: run})
	}
	if s := &all[i]; s.stored == s.run && s.stored.Status.Phase == "" {
		filled := *s.stored
		filled.Status = run.Status
		s.run = &filled
	}
	return all
}

// replacedAt returns when the job that next had a run's kind and name was created, or zero.
func (all subjects) replacedAt(run *v1alpha1.MLRun) (at time.Time) {
	for _, other := range all {
		if next := other.run.Spec.Source; next.Kind == run.Spec.Source.Kind && run.Spec.Source.CreatedAt.Before(&next.CreatedAt) && (at.IsZero() || next.CreatedAt.Time.Before(at)) {
			at = next.CreatedAt.Time
		}
	}
	return at
}

// subjectsOf returns the runs of every job that has had a key, as far as anything in the ledger bears on
// them. With history.ErrNotYet, it returns only those that are certain.
func (r *reconciler) subjectsOf(ctx context.Context, key model.Key) (all subjects, err error) {
	stored, err := r.Runs.OfSource(ctx, key)
	if err != nil {
		return nil, err
	}
	for _, run := range stored {
		all = append(all, subject{run: run, stored: run})
	}
	for _, known := range r.watches.memory.of(key) {
		if !known.listed() {
			all = all.with(known.Run())
		} else if !slices.ContainsFunc(stored, func(run *v1alpha1.MLRun) bool { return run.UID == known.UID }) {
			all = append(slices.DeleteFunc(all, func(s subject) bool { return s.run.Name == known.Name }), subject{run: known.Run(), inFlux: true})
		}
	}

	seen := r.seen.Get(key)
	found, err := r.withNewRuns(ctx, slices.Clone(all), seen)
	if err != nil {
		return all, err
	}
	if slices.ContainsFunc(found, func(s subject) bool { return mayHaveTwin(s, seen) }) && r.Runs.CatchUp(ctx, key) {
		return r.subjectsOf(ctx, key)
	}
	since := r.mayBeFiledSince(found)
	if since.IsZero() {
		return found, nil
	}
	recalled, err := r.History.Recall(ctx, key.Namespace, key.Name, since)
	if errors.Is(err, history.ErrNotYet) {
		return slices.DeleteFunc(all, func(s subject) bool { return s.run.Status.Phase == "" }), err
	} else if len(recalled) == 0 {
		// If the history is down, MLRuns are written without it, and the history resolves any duplicate run later.
		return found, nil
	}
	for _, run := range recalled {
		if kinds.KeyOf(run) == key {
			all = all.with(run)
		}
	}
	return r.withNewRuns(ctx, all, seen)
}

// mayHaveTwin reports whether a new run may be a duplicate, because its job is gone. Another hub may have recorded
// that job under another MLRun name, from the job or from a report, and the cache may not show that MLRun yet.
func mayHaveTwin(s subject, seen ledger.Entry) bool {
	return s.stored == nil && s.run.Status.Phase == "" && (s.run.FromReport() || slices.ContainsFunc(seen.Jobs, func(job ledger.Sighting) bool {
		return job.Cluster == ledger.Manager && job.Gone() && job.JobUID() == s.run.Spec.Source.UID
	}))
}

// mayBeFiledSince returns the earliest start of a new run that may be in the history after all, or zero.
// One that began while this process was watching would be in its memory.
func (r *reconciler) mayBeFiledSince(all subjects) (since time.Time) {
	rememberedSince := model.Later(r.startedAt, r.Clock.Now().Add(-remnantLifetime))
	for _, s := range all {
		createdAt := s.run.Spec.Source.CreatedAt.Add(-model.ClockSkew)
		if s.run.Status.Phase == "" && (s.run.FromReport() || createdAt.Before(rememberedSince)) && (since.IsZero() || createdAt.Before(since)) {
			since = createdAt
		}
	}
	return since
}

// withNewRuns adds a blank run for each job that should have one, and then for each copy whose job nobody saw.
func (r *reconciler) withNewRuns(ctx context.Context, all subjects, seen ledger.Entry) (subjects, error) {
	reports := slices.DeleteFunc(slices.Clone(seen.Reports), func(report ledger.ReportSighting) bool {
		return !report.Started() || slices.ContainsFunc(all, func(s subject) bool { return r.claims(all, s.run, seen, report) })
	})
	for _, s := range seen.Jobs {
		if s.Cluster != ledger.Manager || s.OnlyAbsent() || slices.ContainsFunc(all, func(known subject) bool { return correlate.IsRunOf(known.run, s.Job) }) {
			continue
		}
		run, unclaimed := correlate.NewRun(s.Job, kinds.For(s.Kind).Traits), len(reports)
		reports = slices.DeleteFunc(reports, func(report ledger.ReportSighting) bool { return r.claims(all, run, seen, report) })
		if due, err := r.getsRun(ctx, s.Job, seen, len(reports) < unclaimed); err != nil {
			return nil, err
		} else if due {
			all = all.with(run)
		}
	}

	slices.SortFunc(reports, func(a, b ledger.ReportSighting) int {
		return cmp.Or(a.Copy.CreationTimestamp.Compare(b.Copy.CreationTimestamp.Time), cmp.Compare(a.Copy.UID, b.Copy.UID))
	})
	for _, report := range reports {
		run := correlate.RunOfReport(report, kindsThatRunAs(report.Copy.Kind), r.Origin)
		if run != nil && !r.Excluded.Has(kinds.Of(run).GroupKind()) && !slices.ContainsFunc(all, func(s subject) bool { return r.claims(all, s.run, seen, report) }) {
			all = all.with(run)
		}
	}
	return all, nil
}

func (r *reconciler) claims(all subjects, run *v1alpha1.MLRun, seen ledger.Entry, report ledger.ReportSighting) bool {
	return correlate.Claims(correlate.Input{Run: run, Kind: kinds.Of(run).Traits, Seen: seen, ReplacedAt: all.replacedAt(run), Origin: r.Origin}, report)
}

// getsRun reports whether a job on the manager has a run of its own. A report on a copy proves that Kueue
// managed it, even if its Workload is gone by now.
func (r *reconciler) getsRun(ctx context.Context, job *model.Job, seen ledger.Entry, reported bool) (bool, error) {
	if r.Excluded.Has(job.Kind) {
		return false, nil
	}
	isChild, err := r.isChild(ctx, job)
	if err != nil || !correlate.HasOwnRun(job, kinds.For(job.Kind).Traits, seen, isChild) && (!reported || isChild) {
		return false, err
	}
	recorded, err := r.recordedAsChild(ctx, job)
	return !recorded, err
}

func kindsThatRunAs(copied schema.GroupKind) []schema.GroupKind {
	submitted := []schema.GroupKind{copied}
	for _, kind := range kinds.All() {
		if kind.Parent && kind.RunsAs == copied {
			submitted = append(submitted, kind.GroupKind())
		}
	}
	return submitted
}
