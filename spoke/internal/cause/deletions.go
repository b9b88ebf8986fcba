package cause

import (
	"slices"
	"time"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"

	"runhub.dev/runhub/internal/model"
)

// reactionTime is how long a job's status may take to show that it has lost a pod.
const reactionTime = 30 * time.Second

// Confirmed returns the entries that really interrupted a job. It leaves out the pods that controllers
// delete when a job shrinks, is suspended or has ended, and the pods that fail after the job's end.
func (l Log) Confirmed(job *model.Job, life model.Life, evictions []model.Eviction) Log {
	return slices.DeleteFunc(slices.Clone(l), func(e Entry) bool {
		at := e.First.At
		if job.Finished() && at.After(job.FinishedAt.Add(model.ClockSkew)) || !life.DeletedAt.IsZero() && at.After(life.DeletedAt) {
			return true
		}
		return e.First.How == Deleted && (model.EvictedAround(evictions, at, reactionTime) || toldToStop(job, life, at) || !lostPods(job, life, at))
	})
}

// toldToStop reports whether a job was suspended, or being deleted, at about a time.
func toldToStop(job *model.Job, life model.Life, at time.Time) bool {
	near := func(t time.Time) bool { return t.Sub(at).Abs() <= deadlineLag }
	latest := spoke.SuspendChange{}
	for _, change := range life.SuspendChanges {
		if change.Suspended && near(change.At.Time) {
			return true
		} else if !change.At.After(at) {
			latest = change
		}
	}
	return latest.Suspended || near(life.DeletedAt) || (job.Suspended || job.Terminating) && near(job.WrittenAt)
}

// lostPods reports whether a job began to recover, or failed, soon after a time.
func lostPods(job *model.Job, life model.Life, at time.Time) bool {
	soon := func(t time.Time) bool { return !t.Before(at.Add(-model.ClockSkew)) && t.Sub(at) <= reactionTime }
	for i := 1; i < len(life.Intervals); i++ {
		before, interval := life.Intervals[i-1], life.Intervals[i]
		if soon(interval.From.Time) && (interval.Restarts > before.Restarts || interval.Activity == hub.ActivityRecovering && slices.Equal(interval.Pods, before.Pods)) {
			return true
		}
	}
	return job.Result.Phase == hub.PhaseFailed && !job.FinishedAt.Before(at) && job.FinishedAt.Sub(at) <= 2*reactionTime
}
