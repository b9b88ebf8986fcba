package simulation

import "slices"

// The episodes follow what Kueue v0.17 was seen to do on a real fleet.

// maxEpisodes bounds the life of one JobSet.
const maxEpisodes = 4

// tell submits the name once or more. The last JobSet may be left running.
func (h *history) tell() {
	for left := pick(h.plot, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3); left > 0; left-- {
		j := h.submit(h.plot.oneIn(8))
		if j.local {
			h.runLocally(j)
		} else {
			h.runOnWorkers(j)
		}
		if h.linger(); !j.source.deleted() && (left > 1 || h.plot.oneIn(3)) {
			h.withdraw(j)
		}
		if j.source.ended() && !h.plot.oneIn(8) { // Otherwise Kueue cannot reach them, and they stay.
			h.sweep(j)
		}
	}
}

func (h *history) episode(what string) {
	h.counts["episode: "+what]++
	h.note("story", "%s", what)
}

func (h *history) runLocally(j *job) {
	h.episode("local")
	h.start(j.source)
	h.becomeReady(j.source)
	if h.linger(); h.plot.oneIn(2) {
		h.suspend(j.source)
		h.linger()
		h.start(j.source)
		h.becomeReady(j.source)
	}
	if !h.plot.oneIn(3) {
		h.finish(j.source)
	}
}

func (h *history) runOnWorkers(j *job) {
	if h.plot.oneIn(30) {
		return
	}
	h.changeWorkload(j, "is created", func(*workload) {})
	if h.plot.oneIn(30) {
		return
	}
	// An episode takes the running copy, and returns the next, or nil if the run is over.
	episodes := []func(*jobSet) *jobSet{
		h.completion, h.completion, h.completion, h.deletion, h.preemption, h.pause, h.crashLoop, h.copyDeletion, h.rerun, h.workerLoss, h.workerLoss,
	}
	running := h.dispatch(j, pick(h.plot, h.workers...))
	for n := 0; running != nil && n < maxEpisodes; n++ {
		h.linger()
		running = pick(h.plot, episodes...)(running)
	}
}

func (h *history) dispatch(j *job, worker *site) *jobSet {
	h.reserve(j)
	c := h.copyTo(j, worker)
	if h.plot.oneIn(5) { // The copy can start before the manager names its worker.
		h.start(c)
		h.admit(c)
	} else {
		h.admit(c)
		h.start(c)
	}
	h.mirror(c)
	h.becomeReady(c)
	h.mirror(c)
	return c
}

// redispatch follows an eviction, in which Kueue may make a copy that never starts.
func (h *history) redispatch(j *job, workers ...*site) *jobSet {
	if h.plot.oneIn(2) {
		h.episode("extra copy")
		h.remove(h.copyTo(j, pick(h.plot, workers...)))
	}
	return h.dispatch(j, pick(h.plot, workers...))
}

// collect is Kueue taking a finished copy's result, and removing the copy.
func (h *history) collect(c *jobSet) {
	h.mirror(c)
	h.changeWorkload(c.job, "is finished", func(wl *workload) { wl.finish, wl.finishedAt = string(c.result), h.second() })
	h.remove(c)
}

func (h *history) sweep(j *job) {
	for _, c := range j.copies {
		if !c.deleted() && !j.local {
			h.remove(c)
		}
	}
}

func (h *history) completion(c *jobSet) *jobSet {
	h.episode("completion")
	h.finish(c)
	h.collect(c)
	return nil
}

func (h *history) deletion(c *jobSet) *jobSet {
	h.episode("deletion")
	if h.plot.oneIn(3) { // The manager never takes this result.
		h.finish(c)
	}
	h.withdraw(c.job)
	h.remove(c)
	return nil
}

func (h *history) preemption(c *jobSet) *jobSet {
	h.episode("eviction")
	h.evict(c.job, pick(h.plot, "Preempted", "Deactivated"))
	h.suspend(c)
	h.remove(c)
	if h.linger(); h.plot.oneIn(8) {
		return nil
	}
	return h.redispatch(c.job, h.workers...)
}

// pause is a preemption on the worker, after which the same copy resumes.
func (h *history) pause(c *jobSet) *jobSet {
	h.episode("suspension")
	h.suspend(c)
	h.evict(c.job, "AdmissionCheck")
	h.linger()
	h.reserve(c.job)
	c.resumes++
	h.start(c)
	if h.becomeReady(c); !h.plot.oneIn(4) { // Otherwise it runs on with no clusterName.
		h.admit(c)
		h.mirror(c)
	}
	return c
}

func (h *history) crashLoop(c *jobSet) *jobSet {
	h.episode("restart")
	h.restart(c)
	h.mirror(c)
	h.becomeReady(c)
	h.mirror(c)
	return c
}

func (h *history) copyDeletion(c *jobSet) *jobSet {
	h.episode("copy deleted")
	h.remove(c)
	h.evict(c.job, "AdmissionCheck")
	return h.redispatch(c.job, h.workers...)
}

// rerun follows a TTL that removes the copy before Kueue reads its result.
func (h *history) rerun(c *jobSet) *jobSet {
	h.episode("TTL rerun")
	h.finish(c)
	h.remove(c)
	h.evict(c.job, "AdmissionCheck")
	return h.redispatch(c.job, h.workers...)
}

// workerLoss has two copies run at once. It is Kueue that loses the worker: the hub has its own link.
func (h *history) workerLoss(old *jobSet) *jobSet {
	h.episode("lost worker")
	h.evict(old.job, "AdmissionCheck")
	replacement := h.redispatch(old.job, h.workers[1-slices.Index(h.workers, old.site)])
	h.linger()
	switch h.plot.IntN(4) {
	case 0: // Kueue reconnects, and keeps the old copy. clusterName stays wrong.
		h.remove(replacement)
		h.mirror(old)
		return old
	case 1: // It reconnects, and takes the old copy's result.
		h.finish(old)
		h.collect(old)
		h.remove(replacement)
	case 2: // The new copy's result stands, whatever the old one does.
		h.completion(replacement)
		if h.linger(); h.plot.oneIn(2) {
			h.finish(old)
		}
	default:
		h.deletion(replacement)
	}
	return nil
}
