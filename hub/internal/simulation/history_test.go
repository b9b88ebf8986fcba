package simulation

import (
	"fmt"
	"runtime/debug"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
)

const (
	// settleTime outlasts every back-off and wait of the hub's, one after the other.
	settleTime = 15 * time.Minute
	// restTime is how long the hub has to keep still, each time that it is tempted to write.
	restTime         = 90 * time.Second
	defaultRetention = 35 * 24 * time.Hour
	// maxTurns is far more than any wait holds, unless something spins.
	maxTurns = 20_000
)

// history is one seed's fleet, hubs and cloud.
type history struct {
	scheduler
	seed  uint64
	began time.Time
	// plot decides what the fleet does, and luck what befalls the hubs. They are apart, so that no
	// fault changes the story.
	plot, luck dice

	manager *site
	workers []*site
	// finishesOrphans is true from Kueue v0.18.
	finishesOrphans bool
	jobs            []*job
	runs            *runServer
	cloud           *cloud
	hubs            []*hub
	faults          faults
	retention       time.Duration

	// survived has the facts that a hub was in a position to record.
	survived map[fact]bool
	atRest   bool
	// churnedAtRest is the kind whose watch goes and comes back last of all, with nothing else amiss.
	churnedAtRest kind
	breach        *violationError

	counts  map[string]int
	tracing bool
	trace   []string
}

// undecidable ends a history in which no hub could have been right.
const undecidable = "undecidable"

// violationError is a broken invariant.
type violationError struct{ invariant, detail string }

func (v *violationError) Error() string { return v.invariant + ": " + v.detail }

func newHistory(seed uint64, tracing bool) *history {
	began := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	h := &history{
		scheduler: scheduler{clock: clocktesting.NewFakeClock(began)}, seed: seed, began: began, retention: defaultRetention,
		plot: newDice(seed, 1), luck: newDice(seed, 2),
		survived: map[fact]bool{}, counts: map[string]int{"histories": 1}, tracing: tracing,
	}
	h.buildFleet()
	h.runs, h.cloud = newRunServer(h), newCloud(h)
	return h
}

// play tells the story under faults, lets the hubs settle, and judges the result.
func (h *history) play() (err error) {
	defer func() {
		if cause := recover(); h.breach != nil && h.breach.invariant == undecidable {
			h.counts["histories given up: "+h.breach.detail]++
		} else if h.breach != nil {
			err = h.breach
		} else if cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	h.startHubs()
	h.wait(time.Minute)
	h.tell()

	h.note("faults", "stop")
	h.faults.oneIn, h.faults.churns = 0, false
	for _, hub := range h.hubs {
		hub.process.mishaps = nil
	}
	h.wait(settleTime)
	h.checkOutcome()
	h.checkArchives()

	h.atRest = true
	h.wait(restTime)
	for _, hub := range h.hubs {
		hub.crash(time.Second)
	}
	h.wait(restTime)
	h.cutOff(pick(h.luck, h.hubs...), pick(h.luck, h.workers...), restTime/2, h.luck.oneIn(2))
	h.wait(restTime)
	h.churnedAtRest = pick(h.luck, jobSet, trainJob, batchJob, leaderWorkerSet)
	h.churn(h.churnedAtRest, restTime/2)
	h.wait(restTime)
	h.churnedAtRest = ""
	h.expireRuns()
	return nil
}

// wait lets the hubs work. It unwinds the history at the first violation.
func (h *history) wait(d time.Duration) {
	for until, turns := h.now().Add(d), 0; h.breach == nil && h.next(until); turns++ {
		h.require(turns < maxTurns, "I6", "the hub spins")
	}
	h.checkPromptness()
	if h.breach != nil {
		panic(h.breach)
	}
}

// require notes the first violation. It returns, since its caller may be deep in the hub's code.
func (h *history) require(holds bool, invariant, format string, args ...any) bool {
	if !holds && h.breach == nil {
		h.breach = &violationError{invariant, fmt.Sprintf(format, args...)}
	}
	return holds
}

// must stops at an error that no fault explains.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (h *history) note(actor, format string, args ...any) {
	if h.tracing {
		h.trace = append(h.trace, fmt.Sprintf("%9.3f  %-9s ", h.now().Sub(h.began).Seconds(), actor)+fmt.Sprintf(format, args...))
	}
}
