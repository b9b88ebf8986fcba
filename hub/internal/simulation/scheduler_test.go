package simulation

import (
	"math/rand/v2"
	"slices"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
)

// scheduler is the only scheduler: whatever happens in a history is an entry in its agenda.
type scheduler struct {
	clock *clocktesting.FakeClock
	// agenda has the next entry last.
	agenda []appointment
}

type appointment struct {
	at time.Time
	do func()
}

func (t *scheduler) now() time.Time { return t.clock.Now() }

// after schedules do, behind all that is already scheduled for that moment.
func (t *scheduler) after(d time.Duration, do func()) {
	at := t.now().Add(d)
	i, _ := slices.BinarySearchFunc(t.agenda, at, func(a appointment, at time.Time) int { return at.Compare(a.at) })
	t.agenda = slices.Insert(t.agenda, i, appointment{at, do})
}

// next does the next thing that is due by then. If there is none, it moves the clock there.
func (t *scheduler) next(by time.Time) (did bool) {
	last := len(t.agenda) - 1
	if last < 0 || t.agenda[last].at.After(by) {
		t.clock.SetTime(by)
		return false
	}
	due := t.agenda[last]
	if t.agenda = t.agenda[:last]; due.at.After(t.now()) {
		t.clock.SetTime(due.at)
	}
	due.do()
	return true
}

// dice is one stream of a seed's random numbers.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)))
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }
