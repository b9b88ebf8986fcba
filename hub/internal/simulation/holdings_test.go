package simulation

import (
	"maps"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// What an attempt is said to have held must be what its own cluster gave it.

type grant struct {
	group, model string
	at           time.Time
}

// holding is what a copy held until its next one. With no Workload, its GPUs are of no model.
type holding struct {
	from time.Time
	gpus map[string]float64
	// shrunk is true if half of its pods had succeeded.
	shrunk bool
}

func (h holding) total() (sum float64) {
	for _, count := range h.gpus {
		sum += count
	}
	return sum
}

// track notes what it holds, after a move.
func (j *instance) track(now time.Time) {
	gpus := map[string]float64{}
	if !j.createdAt.IsZero() && !j.suspended && !j.deleted() && j.result == "" {
		if len(j.workloads) == 0 {
			gpus[gpu] = float64(j.size-j.done) * gpusPerPod
		}
		for _, wl := range j.liveWorkloads() {
			if !wl.admittedAt.IsZero() {
				gpus[wl.model()] += float64(wl.pods()-j.done) * gpusPerPod
			}
		}
	}
	if n := len(j.holdings); n == 0 || !maps.Equal(gpus, j.holdings[n-1].gpus) {
		j.holdings = append(j.holdings, holding{now, gpus, j.done > 0})
	}
}

// windowOf returns for how long one of its holdings lasted.
func (j *instance) windowOf(i int, now time.Time) model.Span {
	if i+1 < len(j.holdings) {
		return model.Span{From: j.holdings[i].from, To: j.holdings[i+1].from}
	}
	return model.Span{From: j.holdings[i].from, To: now}
}

// checkAllocations runs on every write.
func (h *history) checkAllocations(c *instance, a *v1alpha1.Attempt) {
	for _, allocation := range a.Allocations {
		if !h.require(len(allocation.PodSets) == 1 && allocation.PodSets[0].Accelerator.PerPod == gpusPerPod, "I2", "%s has the pod sets %+v", c, allocation.PodSets) {
			return
		}
		set := allocation.PodSets[0]
		h.require(len(allocation.Admissions) > 0 || set.Accelerator.Type == "", "I2", "%s is said to have %s, by no admission", c, set.Accelerator.Type)
		for _, admission := range allocation.Admissions {
			h.require(slices.ContainsFunc(c.grants, func(g grant) bool { return g.is(set, admission) }) && set.Pods == int64(c.workloads[0].pods()),
				"I2", "%s was not given %d pods with %q at %.0f s", c, set.Pods, set.Accelerator.Type, admission.From.Sub(h.began).Seconds())
		}
	}
}

func (g grant) is(set v1alpha1.PodSet, admission v1alpha1.Admission) bool {
	return g.model == set.Accelerator.Type && g.group == admission.Group && g.at.Equal(admission.From.Time)
}

func (g grant) in(a *v1alpha1.Attempt) bool {
	return slices.ContainsFunc(a.Allocations, func(allocation v1alpha1.Allocation) bool {
		return slices.ContainsFunc(allocation.Admissions, func(admission v1alpha1.Admission) bool { return g.is(allocation.PodSets[0], admission) })
	})
}

// checkHours compares the accelerator-hours of each stretch in which a copy held the same.
func (h *history) checkHours(c *instance, run *v1alpha1.MLRun, now time.Time) {
	a, seenWhole := attemptOf(run, c), c.site.spoke == newSpoke || h.missedNothing(c.job)
	for _, g := range c.grants {
		h.require(!seenWhole || g.in(a), outcome, "the admission of %s at %.0f s is not recorded", c, g.at.Sub(h.began).Seconds())
	}
	if !seenWhole && len(a.Allocations)+len(run.Status.PodSets) == 0 {
		h.counts["attempts of unknown size"]++ // The job was gone before a hub wrote its status, and an old spoke tells no size.
		return
	}
	allowed := c.slack(c.reported()).Seconds() * maxSize * gpusPerPod
	for i, truth := range c.holdings {
		window := c.windowOf(i, now)
		usages := model.Measure(run, window, now, func(string) time.Time { return now }).Attempts
		usage := usages[slices.IndexFunc(usages, func(u model.AttemptUsage) bool { return u.Attempt == a })]
		certain, unknown := usage.Held.Devices.Sum(v1alpha1.DeviceAccelerator)*3600, usage.Unknown.Devices.Sum(v1alpha1.DeviceAccelerator)*3600
		seconds, started := window.To.Sub(window.From).Seconds(), max(0, window.To.Sub(latest(window.From, c.startedAt)).Seconds())
		// If nobody saw that some pods ended before the others, all count until the copy's own end.
		most := seconds
		if truth.shrunk && !seenWhole {
			most *= maxSize
		}
		// A replica that came and went unseen leaves no trace.
		least := truth.total()
		if c.scalings > 0 && !seenWhole {
			least = min(least, gpusPerPod)
		}
		require := func(holds bool, what string, said float64) {
			h.require(holds, "I9", "%s %s: %.0f GPU-seconds from %.0f to %.0f s, when it had %v", c, what, said, window.From.Sub(h.began).Seconds(), window.To.Sub(h.began).Seconds(), truth.gpus)
		}
		require(certain <= truth.total()*most+allowed, "is billed for too much", certain)
		require(certain+unknown >= least*started-rounding.Seconds()*maxSize*gpusPerPod, "has too little billed or unknown", certain+unknown)
		for _, device := range usage.Held.Devices.Sorted() {
			billed := usage.Held.Devices[device] * 3600
			require(device.Name == gpu || billed <= truth.gpus[device.Name]*most+allowed, "is billed for the wrong model, "+device.Name, billed)
		}
		if seenWhole {
			require(unknown <= allowed, "has unknown hours, although all of it was seen", unknown)
		}
		h.counts["GPU-seconds billed"] += int(certain)
		h.counts["GPU-seconds unknown"] += int(unknown)
	}
}
