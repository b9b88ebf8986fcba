package verdict

import (
	"fmt"
	"io"
	"maps"
	"slices"
)

// The counts that have to be zero, and so are printed even then.
const (
	lost    = "JobSets lost"
	doubled = "JobSets doubled"
	missed  = "Copies missed"
	active  = "Cloud runs ACTIVE"
)

// Verdict is the result of Judge.
type Verdict struct {
	// Violations break a guarantee, or show that the hub has work left.
	Violations []string
	// Counts describe the trial.
	Counts map[string]int
	// Dispatched is the number of JobSets of which a copy started.
	Dispatched int
}

// Judge expects a fleet at rest: every JobSet and copy is over, and the faults have stopped.
func Judge(e Evidence) Verdict {
	j := &judge{Evidence: e, Verdict: Verdict{Counts: map[string]int{lost: 0, doubled: 0, missed: 0, active: 0}}}
	j.checkRecord()
	j.checkHistory()
	j.checkCloud()
	j.checkCauses()
	return j.Verdict
}

type judge struct {
	Evidence
	Verdict
}

func (j *judge) violate(format string, args ...any) {
	j.Violations = append(j.Violations, fmt.Sprintf(format, args...))
}

// Print writes the counts and every violation.
func (v Verdict) Print(out io.Writer) {
	for _, name := range slices.Sorted(maps.Keys(v.Counts)) {
		fmt.Fprintf(out, "%5d  %s\n", v.Counts[name], name)
	}
	fmt.Fprintf(out, "\n%5d  Violations\n", len(v.Violations))
	for _, violation := range v.Violations {
		fmt.Fprintln(out, "        ", violation)
	}
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
