package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
)

// A move is one write to the fleet, by a user, Kueue or the job's controller.

// beat comes before each move. Many fall into one second, so that timestamps and run IDs collide.
func (h *history) beat() {
	h.counts["moves"]++
	h.tempt()
	h.wait(h.plot.between(time.Millisecond, pick(h.plot, 100*time.Millisecond, 100*time.Millisecond, time.Second, 5*time.Second)))
}

// linger is a time in which the fleet does nothing.
func (h *history) linger() {
	h.tempt()
	h.wait(h.plot.between(0, pick(h.plot, time.Second, 10*time.Second, time.Minute)))
}

func (h *history) change(j *instance, what string, apply func()) {
	h.beat()
	apply()
	if !j.deleted() {
		j.writtenAt = h.second()
	}
	h.note(j.site.String(), "%s %s", j, what)
	j.track(h.second())
	j.publish(h.now())
}

func (h *history) create(created *instance) {
	j := created.job
	h.change(created, "is created, a "+string(j.kind), func() {
		created.suspended = j.kind != leaderWorkerSet
		created.createdAt, created.paused, created.toggledAt, created.site.holders[j.kind.runsAs()] = h.second(), true, h.second(), created
		if created == j.source {
			h.jobs = append(h.jobs, j)
		}
		if created.runsHere() {
			j.copies = append(j.copies, created)
		}
		if j.kind == podGroup {
			h.newWorkload(created)
		}
	})
}

func (h *history) submit(k kind, local bool) *job {
	if h.counts["jobs of kind "+string(k)]++; k == podGroup {
		h.wait(2 * rounding) // Only their time ties its Workloads on the workers to it.
	}
	j := &job{kind: k, local: local, waitsForPods: h.plot.oneIn(2)}
	j.source = &instance{job: j, site: h.manager, uid: types.UID(fmt.Sprint("job", len(h.jobs)+1)), size: pick[int32](h.plot, 1, maxSize, maxSize)}
	h.create(j.source)
	return j
}

// copyTo makes a copy that has no pods yet, in place of any that was left there. Its Workloads come first.
func (h *history) copyTo(j *job, worker *site) *instance {
	if left := worker.holders[j.kind.runsAs()]; left != nil {
		h.remove(left)
	}
	c := &instance{job: j, site: worker, uid: types.UID(fmt.Sprint(j.source, "-copy", len(j.copies)+1)), size: j.source.size}
	if j.kind != podGroup {
		h.createWorkloads(c)
		h.grant(c)
	}
	h.create(c)
	return c
}

func (h *history) remove(j *instance) {
	h.change(j, "is deleted", func() { j.deletedAt, j.site.holders[j.job.kind.runsAs()] = h.second(), nil })
	h.cloud.exit(j, pick(h.plot, emulator.ExitSIGTERM, emulator.ExitKilled))
	if j != j.job.source {
		h.deleteWorkloads(j)
	}
}

func (h *history) start(c *instance) {
	unsuspend := func() {
		c.suspended, c.paused, c.toggledAt, c.toggles = false, false, h.second(), append(c.toggles, h.second())
	}
	if c.job.kind == podGroup {
		h.change(c, "is admitted", func() {
			h.give(c.workloads[0])
			unsuspend()
		})
	} else if h.grant(c); !c.workloadsOwned() {
		h.changeWorkloads(c, "gets an owner", func(wl *workload) { wl.adopted = true })
	}
	if !c.job.kind.gated() {
		h.change(c, "is unsuspended", unsuspend)
	}
	h.change(c, "has pods", func() {
		if c.active, c.startedAt = c.size-c.done, cmp.Or(c.startedAt, h.second()); c.job.kind == podGroup {
			c.workloads[0].adopted = true
		}
	})
}

func (j *instance) workloadsOwned() bool {
	return !slices.ContainsFunc(j.liveWorkloads(), func(wl *workload) bool { return !wl.owned() })
}

func (h *history) becomeReady(c *instance) {
	h.change(c, "is ready", func() { c.active, c.ready, c.readyAt = c.size-c.done, c.size-c.done, cmp.Or(c.readyAt, h.second()) })
	h.cloud.launch(c)
}

// suspend is an eviction on the cluster where it runs.
func (h *history) suspend(c *instance) {
	release := func(wl *workload) { wl.release("Preempted", h.second()) }
	if c.job.kind == leaderWorkerSet {
		h.changeWorkloads(c, "is evicted", release)
		h.change(c, "has its pods gated", func() { c.ready = 0 })
		return
	}
	h.change(c, "is suspended", func() {
		c.suspended, c.paused, c.toggledAt, c.toggles, c.active, c.ready = true, true, h.second(), append(c.toggles, h.second()), 0, 0
		if c.job.kind == podGroup {
			release(c.workloads[0])
		}
	})
	if h.cloud.exit(c, emulator.ExitSIGTERM); c.job.kind != podGroup {
		h.changeWorkloads(c, "is evicted", release)
	}
}

func (h *history) restart(c *instance) {
	h.cloud.exit(c, emulator.ExitException)
	h.change(c, "restarts", func() {
		if c.ready = 0; !c.job.kind.gated() {
			c.active, c.restarts = 0, c.restarts+1
		}
		if c.job.kind.runsAs() == jobSet {
			c.done = 0
		}
	})
}

// shrink lets one of two Jobs or pods succeed before the other.
func (h *history) shrink(c *instance) {
	h.change(c, "is half done", func() { c.active, c.ready, c.done = 1, 1, 1 })
}

func (h *history) finish(c *instance) {
	result, exit := v1alpha1.PhaseSucceeded, emulator.ExitClean
	if h.plot.oneIn(3) {
		result, exit = v1alpha1.PhaseFailed, pick(h.plot, emulator.ExitException, emulator.ExitKilled, emulator.ExitNonZero)
	}
	h.cloud.exit(c, exit)
	finish := func(wl *workload) { wl.finish, wl.finishedAt = string(result), h.second() }
	h.change(c, "has "+string(result), func() {
		if c.active, c.ready, c.result, c.finishedAt = 0, 0, result, h.second(); result == v1alpha1.PhaseSucceeded {
			c.done = c.size
		}
		if c.job.local {
			c.job.decider = c
		}
		if c.job.kind == podGroup {
			finish(c.workloads[0])
		}
	})
	if c.job.kind != podGroup {
		h.changeWorkloads(c, "is finished", finish)
	}
}

// mirror is Kueue copying a copy's status to the original.
func (h *history) mirror(c *instance) {
	if source := c.job.source; !c.job.kind.gated() {
		h.change(source, "mirrors "+c.String(), func() {
			if source.progress, source.suspended = c.progress, c.suspended; c.result != "" {
				c.job.decider = c
			}
		})
	}
}

// withdraw deletes the original, and its Workloads after it.
func (h *history) withdraw(j *job) {
	orphans := h.finishesOrphans && !j.local && j.kind != podGroup && len(j.source.workloads) > 0 && j.source.workloads[0].finish == ""
	if orphans && h.plot.oneIn(3) {
		h.episode("held by a finalizer")
		h.change(j.source, "gets a deletionTimestamp", func() { j.source.terminatingAt = h.second() })
		h.orphan(j)
		h.linger()
		orphans = false
	}
	if h.remove(j.source); orphans && !h.plot.oneIn(4) { // Otherwise the garbage collector is quicker.
		h.orphan(j)
	}
	h.deleteWorkloads(j.source)
}
