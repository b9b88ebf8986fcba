package simulation

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
)

// A move is one write to the fleet, by a user, Kueue or the JobSet controller.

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

func (h *history) change(j *jobSet, what string, apply func()) {
	h.beat()
	apply()
	h.note(j.site.String(), "%s %s", j, what)
	j.publish()
}

func (h *history) create(j *job, on *site, uid string) *jobSet {
	created := &jobSet{job: j, site: on, uid: types.UID(uid), suspended: true}
	h.change(created, "is created", func() {
		created.createdAt, created.paused, created.toggledAt, on.holder = h.second(), true, h.second(), created
		if j.source == nil {
			j.source, h.jobs = created, append(h.jobs, j)
		}
		if on != h.manager || j.local {
			j.copies = append(j.copies, created)
		}
	})
	return created
}

func (h *history) submit(local bool) *job {
	return h.create(&job{local: local}, h.manager, fmt.Sprint("job", len(h.jobs)+1)).job
}

// copyTo makes a suspended copy, in place of any that was left there.
func (h *history) copyTo(j *job, worker *site) *jobSet {
	if worker.holder != nil {
		h.remove(worker.holder)
	}
	return h.create(j, worker, fmt.Sprint(j.source, "-copy", len(j.copies)+1))
}

func (h *history) remove(j *jobSet) {
	h.change(j, "is deleted", func() { j.deletedAt, j.site.holder = h.second(), nil })
	h.cloud.exit(j, pick(h.plot, emulator.ExitSIGTERM, emulator.ExitKilled))
}

func (h *history) start(c *jobSet) {
	h.change(c, "is unsuspended", func() { c.suspended, c.paused, c.toggledAt = false, false, h.second() })
	h.change(c, "has an active Job", func() {
		if c.active = 1; !c.started() {
			c.startedAt = h.second()
		}
	})
}

func (h *history) becomeReady(c *jobSet) {
	h.change(c, "has a ready Job", func() {
		if c.active, c.ready = 1, 1; c.readyAt.IsZero() {
			c.readyAt = h.second()
		}
	})
	h.cloud.launch(c)
}

func (h *history) suspend(c *jobSet) {
	h.change(c, "is suspended", func() { c.suspended, c.paused, c.toggledAt, c.active, c.ready = true, true, h.second(), 0, 0 })
	h.cloud.exit(c, emulator.ExitSIGTERM)
}

func (h *history) restart(c *jobSet) {
	h.cloud.exit(c, emulator.ExitException)
	h.change(c, "restarts", func() { c.active, c.ready, c.restarts = 0, 0, c.restarts+1 })
}

func (h *history) finish(c *jobSet) {
	result, exit := v1alpha1.PhaseSucceeded, emulator.ExitClean
	if h.plot.oneIn(3) {
		result, exit = v1alpha1.PhaseFailed, pick(h.plot, emulator.ExitException, emulator.ExitKilled, emulator.ExitNonZero)
	}
	h.cloud.exit(c, exit)
	h.change(c, "has "+string(result), func() {
		c.active, c.ready, c.done, c.result, c.finishedAt = 0, 0, 1, result, h.second()
		if c.job.local {
			c.job.decider = c
		}
	})
}

// mirror is Kueue copying a copy's status to the original.
func (h *history) mirror(c *jobSet) {
	source := c.job.source
	h.change(source, "mirrors "+c.String(), func() {
		if source.progress, source.suspended = c.progress, c.suspended; c.result != "" {
			c.job.decider = c
		}
	})
}

func (h *history) changeWorkload(j *job, what string, apply func(*workload)) {
	h.beat()
	if j.workload == nil {
		j.workload = &workload{createdAt: h.second()}
	}
	apply(j.workload)
	h.note("manager", "%s's Workload %s", j.source, what)
	j.publishWorkload(false)
}

func (h *history) reserve(j *job) {
	h.changeWorkload(j, "has quota", func(wl *workload) {
		wl.reservedAt, wl.eviction, wl.deactivated, wl.nominated = h.second(), "", false, []string{h.workers[0].name, h.workers[1].name}
	})
}

func (h *history) admit(c *jobSet) {
	h.changeWorkload(c.job, "is admitted to "+c.site.name, func(wl *workload) { wl.admittedAt, wl.placedOn, wl.nominated = h.second(), c.site.name, nil })
}

func (h *history) evict(j *job, reason string) {
	h.changeWorkload(j, "is evicted: "+reason, func(wl *workload) {
		*wl = workload{createdAt: wl.createdAt, eviction: reason, evictedAt: h.second(), evictions: wl.evictions + 1, deactivated: reason == "Deactivated"}
	})
	source := j.source
	h.change(source, "is suspended", func() { source.suspended, source.progress = true, progress{paused: true, toggledAt: h.second()} })
}

// withdraw deletes the original, and its Workload after it.
func (h *history) withdraw(j *job) {
	h.remove(j.source)
	if j.workload != nil {
		h.beat()
		h.note("manager", "%s's Workload is deleted", j.source)
		j.publishWorkload(true)
	}
}
