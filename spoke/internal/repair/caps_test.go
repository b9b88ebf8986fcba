package repair

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestCaps(t *testing.T) {
	type attempt struct {
		job       types.UID
		at, until int // In seconds. It is allowed if they are equal.
	}
	for name, attempts := range map[string][]attempt{
		"a Job has two an hour":              {{"x", 0, 0}, {"x", 100, 100}, {"x", 200, 3600}, {"y", 200, 200}, {"x", 3600, 3600}, {"x", 3610, 3700}},
		"the cluster has three a minute":     {{"x", 0, 0}, {"y", 1, 1}, {"z", 2, 2}, {"w", 5, 60}, {"w", 60, 60}, {"v", 60, 61}},
		"close passes are one repair":        {{"x", 0, 0}, {"x", 1, 1}, {"x", 2, 2}, {"x", 10, 10}, {"x", 11, 11}},
		"close passes cannot go on for ever": {{"x", 0, 0}, {"x", 2, 2}, {"x", 4, 4}, {"x", 6, 6}, {"x", 8, 3600}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCaps(2, 3)
			for _, a := range attempts {
				now := time.Unix(int64(a.at), 0)
				if until, taken := c.until(a.job, now).Unix(), c.take(a.job, now); until != int64(a.until) || taken != (a.at == a.until) {
					t.Fatalf("%+v: capped until %d, taken = %v", a, until, taken)
				}
			}
		})
	}
}

func TestCapsForgetOldJobs(t *testing.T) {
	c, start := newCaps(1, 1), time.Unix(0, 0)
	c.take("old", start)
	c.take("new", start.Add(2*jobWindow))
	if jobs, repairs := c.sizes(); jobs != 1 || repairs != 1 {
		t.Errorf("still holds %d Jobs and %d repairs", jobs, repairs)
	}
}

func (c *caps) sizes() (jobs, repairs int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.jobs), len(c.cluster)
}
