// Package plan draws the JobSets and the faults of one chaos trial from a seed.
package plan

import (
	"math/rand/v2"
	"time"
)

// MinDuration leaves room for a few faults.
const MinDuration = 30 * time.Second

// Plan is all that a trial does to the fleet. How the fleet reacts is not seeded.
type Plan struct {
	Duration time.Duration
	Jobs     []Job   // By time.
	Faults   []Fault // By time.
}

// New returns the same plan for the same arguments.
func New(seed uint64, duration time.Duration) Plan {
	// A stream for each, so that a shorter plan is the start of a longer one.
	return Plan{duration, drawJobs(rand.New(rand.NewPCG(seed, 1)), duration), drawFaults(seed, duration)}
}

// MinDispatched is how many JobSets must reach a worker for the trial to count: 300 in ten minutes.
func (p Plan) MinDispatched() int { return int(p.Duration / (2 * time.Second)) }

func between(r *rand.Rand, least, most time.Duration) time.Duration {
	return (least + time.Duration(r.Int64N(int64(most-least)))).Truncate(time.Millisecond)
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
