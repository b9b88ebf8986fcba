package repair

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	jobWindow     = time.Hour
	clusterWindow = time.Minute
	// sameRepair is how long further passes count as part of the same repair. One repair can take several
	// passes, since the Job controller creates followers in batches, and a pod may change during a pass.
	sameRepair = 3 * time.Second
)

// caps limit the harm of a spoke that is wrong, or that fights something else. They count in memory.
type caps struct {
	perJob, perCluster int

	mu      sync.Mutex
	jobs    map[types.UID][]time.Time // Each oldest first.
	cluster []time.Time
}

func newCaps(perJob, perCluster int) *caps {
	return &caps{perJob: perJob, perCluster: perCluster, jobs: map[types.UID][]time.Time{}}
}

// until returns when the Job may next be repaired. The result is no later than now if a repair is allowed now.
func (c *caps) until(job types.UID, now time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.next(job, now)
}

// take counts a repair, unless a cap forbids it.
func (c *caps) take(job types.UID, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next(job, now).After(now) {
		return false
	}
	if !c.continues(job, now) {
		maps.DeleteFunc(c.jobs, func(_ types.UID, times []time.Time) bool { return now.Sub(times[len(times)-1]) > jobWindow })
		c.jobs[job], c.cluster = latest(append(c.jobs[job], now), c.perJob), latest(append(c.cluster, now), c.perCluster)
	}
	return true
}

func (c *caps) continues(job types.UID, now time.Time) bool {
	times := c.jobs[job]
	return len(times) > 0 && now.Sub(times[len(times)-1]) < sameRepair
}

func (c *caps) next(job types.UID, now time.Time) time.Time {
	if c.continues(job, now) {
		return now
	}
	candidates := []time.Time{now}
	if times := c.jobs[job]; len(times) >= c.perJob {
		candidates = append(candidates, times[0].Add(jobWindow))
	}
	if len(c.cluster) >= c.perCluster {
		candidates = append(candidates, c.cluster[0].Add(clusterWindow))
	}
	return slices.MaxFunc(candidates, time.Time.Compare)
}

func latest(times []time.Time, n int) []time.Time { return times[max(0, len(times)-n):] }
