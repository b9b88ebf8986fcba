package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/internal/model"
)

// This file has the Workloads, on the manager and on the workers, and Kueue's moves with them.

type workload struct {
	// of may be a copy that has yet to be created.
	of                              *instance
	uid                             types.UID
	group                           int
	createdAt, writtenAt, deletedAt time.Time
	adopted                         bool
	standing
	// life is what a spoke has seen of it.
	life model.WorkloadLife
}

// standing is a Workload's status.
type standing struct {
	reservedAt, admittedAt, evictedAt, finishedAt time.Time

	flavor      int
	placedOn    string
	nominated   []string
	eviction    string
	evictions   int32
	deactivated bool
	finish      string
}

func (wl *workload) owned() bool { return wl.adopted || wl.of == wl.of.job.source }

func (wl *workload) model() string { return wl.of.site.models[wl.flavor] }

func (wl *workload) pods() int32 {
	if wl.of.job.kind == leaderWorkerSet {
		return 1
	}
	return wl.of.size
}

func (wl *workload) groupName() string {
	if wl.of.job.kind == leaderWorkerSet {
		return strconv.Itoa(wl.group)
	}
	return ""
}

func (j *instance) liveWorkloads() []*workload {
	return slices.DeleteFunc(slices.Clone(j.workloads), func(wl *workload) bool { return !wl.deletedAt.IsZero() })
}

func (j *instance) workloadsNeeded() int {
	if j.job.kind == leaderWorkerSet {
		return int(j.size)
	}
	return 1
}

// newWorkload adds one for the next replica, or the only one. The caller publishes it.
func (h *history) newWorkload(of *instance) *workload {
	wl := &workload{of: of, uid: types.UID(fmt.Sprint(of, "-workload", len(of.workloads)+1)), group: len(of.liveWorkloads()), createdAt: h.second()}
	if of.job.kind == podGroup {
		wl.uid = of.uid
	}
	of.workloads = append(of.workloads, wl)
	return wl
}

func (h *history) createWorkloads(of *instance) {
	h.beat()
	h.note(of.site.String(), "%s gets its Workloads", of)
	h.fillWorkloads(of)
}

func (h *history) fillWorkloads(of *instance) {
	for len(of.liveWorkloads()) < of.workloadsNeeded() {
		h.write(h.newWorkload(of))
	}
}

func (h *history) write(wl *workload) {
	if wl.deletedAt.IsZero() {
		wl.writtenAt = h.second()
	}
	wl.of.track(h.second())
	wl.publish(h.now())
}

// changeWorkloads changes all that an original or a copy has, if it has any.
func (h *history) changeWorkloads(of *instance, what string, apply func(*workload)) {
	if live := of.liveWorkloads(); len(live) > 0 {
		h.beat()
		h.note(of.site.String(), "%s's Workload %s", of, what)
		for _, wl := range live {
			apply(wl)
			h.write(wl)
		}
	}
}

func (h *history) reserve(j *job) {
	h.changeWorkloads(j.source, "has quota", func(wl *workload) {
		wl.reservedAt, wl.eviction, wl.deactivated, wl.nominated = h.second(), "", false, []string{h.workers[0].name, h.workers[1].name}
	})
}

func (h *history) admit(c *instance) {
	h.changeWorkloads(c.job.source, "is admitted to "+c.site.name, func(wl *workload) {
		wl.admittedAt, wl.placedOn, wl.nominated = h.second(), c.site.name, nil
	})
}

func (h *history) evict(j *job, reason string) {
	source := j.source
	h.changeWorkloads(source, "is evicted: "+reason, func(wl *workload) { wl.release(reason, h.second()) })
	if !j.kind.gated() {
		h.change(source, "is suspended", func() { source.suspended, source.progress = true, progress{paused: true, toggledAt: h.second()} })
	}
}

func (wl *workload) release(reason string, now time.Time) {
	wl.standing = standing{eviction: reason, evictedAt: now, evictions: wl.evictions + 1, deactivated: reason == "Deactivated"}
}

func (h *history) orphan(j *job) {
	h.changeWorkloads(j.source, "is finished: OwnerNotFound", func(wl *workload) {
		wl.finish, wl.finishedAt, j.source.orphanedAt = "OwnerNotFound", h.second(), h.second()
	})
}

// grant is the admission on the cluster where a copy runs, of those of its Workloads that wait for one.
func (h *history) grant(c *instance) {
	waiting := slices.DeleteFunc(c.liveWorkloads(), func(wl *workload) bool { return !wl.admittedAt.IsZero() })
	if len(waiting) == 0 {
		return
	}
	h.beat()
	for _, wl := range waiting {
		h.give(wl)
		h.write(wl)
	}
}

func (h *history) give(wl *workload) {
	wl.reservedAt, wl.admittedAt, wl.eviction, wl.flavor = h.second(), h.second(), "", h.plot.IntN(len(wl.of.site.models))
	wl.of.grants = append(wl.of.grants, grant{group: wl.groupName(), at: wl.admittedAt, model: wl.model()})
	h.note(wl.of.site.String(), "%s is given %s", wl.uid, wl.model())
}

func (h *history) deleteWorkloads(of *instance) {
	h.changeWorkloads(of, "is deleted", func(wl *workload) { wl.deletedAt = h.second() })
}

// race has another worker get the Workload too, and perhaps admit it, just too late to get the job.
func (h *history) race(j *job, loser *site) {
	if loser.holders[j.kind.runsAs()] != nil {
		return
	}
	h.episode("second worker")
	j.races++
	twin := &instance{job: j, site: loser, uid: types.UID(fmt.Sprint(j.source, "-loser", j.races)), size: j.source.size}
	if h.createWorkloads(twin); h.plot.oneIn(2) {
		h.grant(twin)
	}
	h.deleteWorkloads(twin)
}

// scale adds a replica to a LeaderWorkerSet, or takes the last one away.
func (h *history) scale(c *instance) {
	source, size := c.job.source, 3-c.size
	for _, scaled := range []*instance{source, c} {
		live := scaled.liveWorkloads()
		last := live[len(live)-1]
		if len(live) < int(size) {
			h.beat()
			added := h.newWorkload(scaled)
			if scaled != c {
				added.standing = last.standing
			}
			h.write(added)
		}
		h.change(scaled, fmt.Sprint("is scaled to ", size), func() {
			scaled.size, scaled.scalings = size, scaled.scalings+1
			scaled.active, scaled.ready = min(scaled.active, size), min(scaled.ready, size)
		})
		if len(live) > int(size) {
			last.deletedAt = h.second()
			h.write(last)
		}
	}
	h.start(c)
	h.becomeReady(c)
}
