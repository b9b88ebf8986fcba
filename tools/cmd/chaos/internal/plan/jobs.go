package plan

import (
	"fmt"
	"math/rand/v2"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
)

// jobGap gives 375 JobSets in ten minutes, of which some are deleted before Kueue dispatches them.
const jobGap = 1600 * time.Millisecond

// Fate is what is done to a JobSet after it is submitted.
type Fate string

// The fates.
const (
	LeftAlone      Fate = "left alone"
	Evicted        Fate = "evicted"
	Interrupted    Fate = "interrupted"
	CopyDeleted    Fate = "copy deleted"
	DeletedAtOnce  Fate = "deleted at once"
	DeletedRunning Fate = "deleted while running"
	DeletedAtEnd   Fate = "deleted at its end"
)

// Job is one JobSet.
type Job struct {
	Name string
	At   time.Duration
	// Lasts is how long its pod runs, in each of Restarts+1 tries.
	Lasts    time.Duration
	Fails    bool
	Restarts int32
	// Cause is what it Fails by, or is Interrupted by.
	Cause v1alpha1.Cause
	// Fate strikes Delay after the moment that it waits for.
	Fate  Fate
	Delay time.Duration
	// Rival is nil if its pods make no cloud run of their own.
	Rival *Rival
}

// Rival is the producer in each copy's pods.
type Rival struct {
	Producer emulator.Producer
	// Delay is how long it takes to start, so that either it or the hub may be first.
	Delay time.Duration
	// Killed means that it never reports its end.
	Killed bool
}

func drawJobs(r *rand.Rand, duration time.Duration) (jobs []Job) {
	for at := time.Duration(0); at < duration; at += jobGap {
		job := Job{
			Name: fmt.Sprintf("job-%03d", len(jobs)), At: at, Lasts: between(r, time.Second, 20*time.Second), Fails: r.IntN(4) == 0,
			Fate:  oneOf(r, LeftAlone, LeftAlone, LeftAlone, Interrupted, Interrupted, Interrupted, Evicted, Evicted, CopyDeleted, DeletedAtOnce, DeletedRunning, DeletedAtEnd),
			Delay: between(r, 0, 3*time.Second),
		}
		switch {
		case job.Fate == Interrupted:
			job.Fails, job.Restarts, job.Lasts = false, r.Int32N(2), max(job.Lasts, 8*time.Second)
			job.Cause = oneOf(r, v1alpha1.CauseApplicationError, v1alpha1.CauseOutOfMemory, v1alpha1.CauseDeadlineExceeded, v1alpha1.CauseNodeLost, v1alpha1.CauseNodeShutdown,
				v1alpha1.CauseNodeDrained, v1alpha1.CauseNodePressure, v1alpha1.CauseHardwareFault, v1alpha1.CauseDeleted)
		case job.Fails:
			job.Restarts, job.Cause = r.Int32N(2), oneOf(r, v1alpha1.CauseApplicationError, v1alpha1.CauseOutOfMemory)
		}
		if r.IntN(3) == 0 {
			job.Rival = &Rival{
				Producer: oneOf(r, emulator.SDKNewest, emulator.SDKGetsFirst, emulator.SDKLate2025, emulator.SDKLegacyID, emulator.WorkloadMonitoring),
				Delay:    between(r, 0, 5*time.Second), Killed: r.IntN(2) == 0,
			}
		}
		jobs = append(jobs, job)
	}
	return jobs
}
