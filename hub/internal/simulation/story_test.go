package simulation

import "slices"

// The episodes follow what Kueue v0.17 and v0.19 were seen to do on a real fleet.

// maxEpisodes bounds the life of one job.
const maxEpisodes = 4

// tell submits the name once or more. The last job of each kind may be left running.
func (h *history) tell() {
	var plan []kind
	for range pick(h.plot, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3) {
		if len(plan) == 0 || h.plot.oneIn(2) {
			plan = append(plan, pick(h.plot, jobSet, jobSet, trainJob, batchJob, leaderWorkerSet, podGroup))
		} else {
			plan = append(plan, plan[0])
		}
	}
	for i, k := range plan {
		needsName := slices.ContainsFunc(plan[i+1:], func(later kind) bool { return later.runsAs() == k.runsAs() })
		j := h.submit(k, h.plot.oneIn(8))
		if j.local {
			h.runLocally(j)
		} else {
			h.runOnWorkers(j)
		}
		if h.linger(); !j.source.deleted() && (needsName || h.plot.oneIn(3)) {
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
	if j.kind != podGroup && (j.kind.runsAs() != jobSet || h.plot.oneIn(2)) {
		h.createWorkloads(j.source)
	}
	h.start(j.source)
	h.becomeReady(j.source)
	if h.linger(); h.plot.oneIn(2) {
		h.suspend(j.source)
		h.linger()
		h.start(j.source)
		h.becomeReady(j.source)
	}
	if j.kind != leaderWorkerSet && !h.plot.oneIn(3) {
		h.finish(j.source)
	}
}

func (h *history) runOnWorkers(j *job) {
	if h.plot.oneIn(30) {
		return
	}
	if j.kind != podGroup {
		h.createWorkloads(j.source)
	}
	if h.plot.oneIn(30) {
		return
	}
	// An episode takes the running copy, and returns the next, or nil if the run is over.
	episodes := []func(*instance) *instance{
		h.completion, h.completion, h.completion, h.deletion, h.preemption, h.pause, h.crashLoop, h.copyDeletion, h.rerun, h.workerLoss, h.workerLoss,
	}
	if j.kind == leaderWorkerSet {
		episodes = append(episodes[3:8:8], h.workerLoss, h.scaling, h.scaling)
	} else if j.kind != podGroup {
		episodes = append(episodes, h.halfDone)
	}
	running := h.dispatch(j, pick(h.plot, h.workers...))
	for n := 0; running != nil && n < maxEpisodes; n++ {
		h.linger()
		running = pick(h.plot, episodes...)(running)
	}
}

func (h *history) dispatch(j *job, worker *site) *instance {
	if h.reserve(j); h.plot.oneIn(4) {
		h.race(j, h.otherWorker(worker))
	}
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
func (h *history) redispatch(j *job, workers ...*site) *instance {
	if h.plot.oneIn(2) {
		h.episode("extra copy")
		h.remove(h.copyTo(j, pick(h.plot, workers...)))
	}
	return h.dispatch(j, pick(h.plot, workers...))
}

// collect is Kueue taking a finished copy's result, and removing the copy.
func (h *history) collect(c *instance) {
	h.mirror(c)
	source := c.job.source
	h.changeWorkloads(source, "is finished", func(wl *workload) {
		if wl.finish, wl.finishedAt = string(c.result), h.second(); c.job.kind == podGroup {
			source.result, source.finishedAt, source.writtenAt, c.job.decider = c.result, h.second(), h.second(), c
		}
	})
	h.remove(c)
}

func (h *history) sweep(j *job) {
	for _, c := range j.copies {
		if !c.deleted() && !j.local {
			h.remove(c)
		}
	}
}

func (h *history) completion(c *instance) *instance {
	h.episode("completion")
	h.finish(c)
	h.collect(c)
	return nil
}

func (h *history) deletion(c *instance) *instance {
	h.episode("deletion")
	if c.job.kind != leaderWorkerSet && h.plot.oneIn(3) { // The manager never takes this result.
		h.finish(c)
	}
	h.withdraw(c.job)
	h.remove(c)
	return nil
}

func (h *history) preemption(c *instance) *instance {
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
func (h *history) pause(c *instance) *instance {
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

func (h *history) crashLoop(c *instance) *instance {
	h.episode("restart")
	h.restart(c)
	h.mirror(c)
	h.becomeReady(c)
	h.mirror(c)
	return c
}

func (h *history) halfDone(c *instance) *instance {
	if c.size-c.done > 1 {
		h.episode("half done")
		h.shrink(c)
		h.mirror(c)
	}
	return c
}

func (h *history) scaling(c *instance) *instance {
	h.episode("scaling")
	h.scale(c)
	return c
}

func (h *history) copyDeletion(c *instance) *instance {
	h.episode("copy deleted")
	if h.remove(c); h.finishesOrphans && h.plot.oneIn(3) { // The worker's Workload is finished, and Kueue mirrors that.
		h.orphan(c.job)
		return nil
	}
	h.evict(c.job, "AdmissionCheck")
	return h.redispatch(c.job, h.workers...)
}

// rerun follows a TTL that removes the copy before Kueue reads its result.
func (h *history) rerun(c *instance) *instance {
	h.episode("TTL rerun")
	h.finish(c)
	h.remove(c)
	h.evict(c.job, "AdmissionCheck")
	return h.redispatch(c.job, h.workers...)
}

// workerLoss has two copies run at once. It is Kueue that loses the worker: the hub has its own link.
func (h *history) workerLoss(old *instance) *instance {
	h.episode("lost worker")
	h.evict(old.job, "AdmissionCheck")
	replacement := h.redispatch(old.job, h.otherWorker(old.site))
	h.linger()
	turn := h.plot.IntN(4)
	if old.job.kind == leaderWorkerSet { // It has no result.
		turn = pick(h.plot, 0, 3)
	}
	switch turn {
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

func (h *history) otherWorker(than *site) *site { return h.workers[1-slices.Index(h.workers, than)] }
