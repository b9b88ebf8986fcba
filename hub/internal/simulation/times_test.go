package simulation

import (
	"cmp"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// The books must be true to the model: what they count as certain happened, and what happened is
// either counted or marked unknown.

// rounding allows for timestamps in whole seconds, and for two watchers' times that differ by less.
const rounding = 3 * time.Second

func (h *history) checkTimes(j *job, run *v1alpha1.MLRun) {
	now := h.second()
	account := model.AccountOf(run, now, func(string) time.Time { return now })
	for _, a := range account.Attempts {
		if c := j.attempt(a.UID); c != nil {
			h.checkAttemptTimes(c, a, now)
			h.checkHours(c, run, now)
		}
	}
	source := j.source
	if ended := latest(source.finishedAt, source.orphanedAt, source.deletedAt); !ended.IsZero() {
		h.requireShort(account.Waiting.Within(model.Between(ended, now)), source.slack(false), "%s is said to have waited after its end", source)
	}
	if h.missedNothing(j) {
		h.requireShort(account.Unseen, 0, "%s has unknown time, although the hub missed nothing", source)
	}
}

func (h *history) checkAttemptTimes(c *instance, a model.AttemptAccount, now time.Time) {
	var unsuspended model.Spans
	toggles := slices.Clone(c.toggles)
	if c.job.kind == leaderWorkerSet {
		toggles = []time.Time{c.createdAt}
	}
	for stretch := range slices.Chunk(append(toggles, cmp.Or(c.finishedAt, c.deletedAt, now)), 2) {
		unsuspended = unsuspended.With(model.Between(stretch[0], stretch[len(stretch)-1]))
	}
	// If its start is missed, the record says so from when it was unsuspended.
	held := unsuspended.Within(model.Between(c.startedAt, now))
	for i, truth := range c.holdings {
		if c.job.kind == leaderWorkerSet && len(truth.gpus) == 0 { // Its pods are gated.
			window := c.windowOf(i, now)
			held = held.Without(model.Between(window.From, window.To))
		}
	}
	h.requireShort(a.Held.Without(unsuspended), c.slack(c.reported()), "%s is billed for time in which it held nothing", c)
	h.requireShort(held.Without(a.Held).Without(a.Unknown), rounding, "%s held its pods, and that is neither billed nor unknown", c)
	// Only its Workloads tell whether a LeaderWorkerSet paused, so that is in doubt if they were missed.
	evicted := slices.ContainsFunc(c.workloads, func(wl *workload) bool { return wl.evictions > 0 })
	inDoubt := c.job.kind == leaderWorkerSet && !h.missedNothing(c.job) && (evicted || !slices.ContainsFunc(a.Pauses, func(p v1alpha1.Pause) bool { return !p.Partial }))
	h.require(len(a.Pauses) == 0 || len(c.toggles) > 1 || inDoubt, "I2", "%s has a pause that never happened: %v", c, a.Pauses)
	if a.ReadyAt != nil {
		h.require(!a.ReadyAt.Time.Before(c.readyAt) && !a.ReadyAt.After(latest(c.writtenAt, a.StartedAt.Time)), "I2", "%s has readyAt %v, which is no time of its own", c, a.ReadyAt)
	}
	if c.reported() || h.missedNothing(c.job) {
		h.requireShort(a.Unknown, 0, "%s has unknown time, although all of it was seen", c)
	}
	h.counts["seconds billed"] += int(a.Held.Hours() * 3600)
	h.counts["seconds unknown"] += int(a.Unknown.Hours() * 3600)
}

// slack is how late its deletion may be dated. Only a spoke corrects a delay that was too short to show.
func (j *instance) slack(corrected bool) time.Duration {
	if corrected {
		return rounding
	}
	return rounding + min(j.misdated, hangShows)
}

func (h *history) requireShort(spans model.Spans, allowed time.Duration, format string, about *instance) {
	for _, span := range spans {
		h.require(span.To.Sub(span.From) <= allowed, "I2", format+", from %.0f to %.0f s", about, span.From.Sub(h.began).Seconds(), span.To.Sub(h.began).Seconds())
	}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
