package trial

import (
	"fmt"
	"io"
	"maps"
	"sync"
	"time"

	"runhub.dev/runhub/tools/cmd/chaos/internal/verdict"
)

// journal keeps what the trial did, and what went wrong on the way.
type journal struct {
	mu         sync.Mutex
	out        io.Writer
	counts     map[string]int
	violations []string
}

func newJournal(out io.Writer) *journal {
	return &journal{out: out, counts: map[string]int{}}
}

// say prints a line with the time of day, as the logs have it.
func (j *journal) say(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	fmt.Fprintln(j.out, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

func (j *journal) count(what string) { j.add(what, 1) }

func (j *journal) add(what string, n int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.counts[what] += n
}

func (j *journal) violate(format string, args ...any) {
	j.say("VIOLATION: "+format, args...)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.violations = append(j.violations, fmt.Sprintf(format, args...))
}

func (j *journal) addTo(v *verdict.Verdict) {
	j.mu.Lock()
	defer j.mu.Unlock()
	maps.Copy(v.Counts, j.counts)
	v.Violations = append(v.Violations, j.violations...)
}
