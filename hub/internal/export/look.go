package export

import (
	"context"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
)

const (
	// snapshotLifetime is how long a look at the cloud serves a retry. Starting over after each
	// throttled request could keep a visit from ever reaching its write; the etag makes it safe.
	snapshotLifetime = 30 * time.Second
	// searchOverlap allows for a run that is listed some time after its createTime.
	searchOverlap = 5 * time.Minute
	// recordLag is how long an MLRun may go on showing a copy that has been replaced. It covers a hub
	// that has just started, and has yet to reach its workers.
	recordLag = time.Minute
)

// snapshot is a look at the cloud, which may have been interrupted.
type snapshot struct {
	name mldiag.Name
	at   time.Time
	// state is the attempt's export state at the time of the look. If another hub has changed it since, that hub has
	// seen something newer.
	state v1alpha1.CloudRunState
	read  bool
	// lineup is nil until the list has been searched.
	lineup *lineup
	// chosen is the ID that the search gave, until that run has been read.
	chosen string
	run    *mldiag.Run
}

// read gets the run of that name into the snapshot, unless it is there already.
func (v *cloudVisit) read(ctx context.Context, s subject, a *v1alpha1.Attempt, name mldiag.Name) error {
	seen := &v.snapshot
	known := seen.name == name || seen.run != nil && seen.run.ID() == name.ID
	if !known || seen.state != a.Export.State || s.now.Sub(seen.at) > snapshotLifetime {
		*seen = snapshot{name: name, at: s.now, state: a.Export.State}
	}
	if seen.read || name.ID == "" {
		return nil
	}
	run, err := v.cloud.Get(ctx, name)
	if err != nil && mldiag.CauseOf(err) != mldiag.NotFound {
		return err
	}
	seen.run, seen.read = run, true
	return nil
}

// look finds the attempt's run by its name or, until one is tracked, by its workload: older SDKs,
// launch scripts and other producers derive other IDs.
func (v *cloudVisit) look(ctx context.Context, s subject, a *v1alpha1.Attempt, g goal) error {
	seen := &v.snapshot
	if err := v.read(ctx, s, a, g.name); err != nil || seen.run != nil || seenToExist(&a.Export) {
		return err
	}
	if seen.lineup == nil {
		if err := v.search(ctx, s, a, g.name.Destination); err != nil {
			return err
		}
		seen.chosen = seen.lineup.chosen
	}
	if seen.chosen == "" {
		return nil
	}
	// Get the run again, because a list may leave out fields, and an update replaces the whole run.
	run, err := v.cloud.Get(ctx, mldiag.Name{Destination: g.name.Destination, ID: seen.chosen})
	if err != nil && mldiag.CauseOf(err) != mldiag.NotFound {
		return err
	}
	seen.run, seen.read, seen.chosen = run, true, ""
	return nil
}

// search gets the attempt's lineup into the snapshot.
func (v *cloudVisit) search(ctx context.Context, s subject, a *v1alpha1.Attempt, in mldiag.Destination) error {
	// An earlier copy of the job may have made the run that this one writes to.
	from, to := s.run.Spec.Source.CreatedAt.Time, time.Time{}
	// For an inferred attempt the match must be the only one, so the whole window is searched each time.
	if a.CreatedAt != nil && v.searchedAt.After(from) {
		from = v.searchedAt
	}
	if !a.Open() {
		to = a.EndedAt.Add(podShutdownTime + searchOverlap)
	}
	if !v.doubtedAt.IsZero() && s.now.Sub(v.doubtedAt) >= recordLag {
		v.confirmedAt, v.doubtedAt = v.doubtedAt, time.Time{}
	}
	s.confirmedAt = v.confirmedAt

	var fitting []*mldiag.Run
	for run, err := range v.cloud.List(ctx, in, from.Add(-searchOverlap), to) {
		if err != nil {
			return err
		}
		if s.kinshipOf(a, in, run) != foreign {
			fitting = append(fitting, run)
		}
	}
	found := s.lineUp(a, in, fitting)
	v.snapshot.lineup = &found
	if a.Open() && found.undecided(a) && v.doubtedAt.IsZero() {
		v.doubtedAt = s.now
	}
	// Later searches may skip the time up to now only if they need not find a candidate again. The run that is read by
	// name does not count.
	if !slices.ContainsFunc(found.candidates, func(id string) bool { return v.snapshot.run == nil || id != v.snapshot.run.ID() }) {
		v.searchedAt = s.now
	}
	return nil
}
