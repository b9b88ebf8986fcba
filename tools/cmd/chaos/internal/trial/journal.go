package trial

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"runhub.dev/runhub/tools/cmd/chaos/internal/plan"
	"runhub.dev/runhub/tools/cmd/chaos/internal/verdict"
)

// journal keeps what the trial did, and what went wrong on the way.
type journal struct {
	mu         sync.Mutex
	out        io.Writer
	timeline   verdict.Timeline
	counts     map[string]int
	violations []string
}

func newJournal(out io.Writer) *journal {
	return &journal{out: out, counts: map[string]int{}, timeline: verdict.Timeline{Lives: spans{}, Outages: spans{}}}
}

type spans = map[plan.Target][]verdict.Span

// say prints a line with the time of day, as the logs have it.
func (j *journal) say(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	fmt.Fprintln(j.out, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

func (j *journal) count(what string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.counts[what]++
}

func (j *journal) violate(format string, args ...any) {
	j.say("VIOLATION: "+format, args...)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.violations = append(j.violations, fmt.Sprintf(format, args...))
}

func (j *journal) beginLife(of plan.Target) (end func()) { return j.begin(j.timeline.Lives, of) }

func (j *journal) beginOutage(of plan.Target) (end func()) { return j.begin(j.timeline.Outages, of) }

func (j *journal) begin(in spans, of plan.Target) (end func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	i := len(in[of])
	in[of] = append(in[of], verdict.Span{From: time.Now()})
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		in[of][i].To = time.Now()
	}
}

func (j *journal) copyTimeline() verdict.Timeline {
	j.mu.Lock()
	defer j.mu.Unlock()
	clone := func(from spans) spans {
		to := spans{}
		for target, list := range from {
			to[target] = slices.Clone(list)
		}
		return to
	}
	return verdict.Timeline{Lives: clone(j.timeline.Lives), Outages: clone(j.timeline.Outages)}
}

func (j *journal) addTo(v *verdict.Verdict) {
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.Copy(v.Counts, j.counts)
	v.Violations = append(v.Violations, j.violations...)
}
