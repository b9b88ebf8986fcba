package verdict

import (
	"fmt"
	"io"
	"maps"
	"slices"
)

// Gap is a loss of knowledge that the design allows.
type Gap string

// The gaps.
const (
	UnseenJobSet  Gap = "JobSets that came and went with no hub able to record them"
	UnseenCopy    Gap = "Copies that came and went with neither hub nor spoke able to record them"
	UnseenOutcome Gap = "Deleted JobSets whose result no hub was able to record"
	UntrackedRun  Gap = "Cloud runs that a killed rival left ACTIVE, for a copy that no attempt names"
)

// Verdict is the result of Judge.
type Verdict struct {
	// Violations break a guarantee, or show that the hub has work left.
	Violations []string
	// Gaps names each case.
	Gaps map[Gap][]string
	// Counts describe the trial.
	Counts map[string]int
	// Dispatched is the number of JobSets of which a copy started.
	Dispatched int
}

// Judge expects a fleet at rest: every JobSet and copy is over, and the faults have stopped.
func Judge(e Evidence) Verdict {
	j := &judge{Evidence: e, Verdict: Verdict{Gaps: map[Gap][]string{}, Counts: map[string]int{}}}
	j.checkRecord()
	j.checkCloud()
	return j.Verdict
}

type judge struct {
	Evidence
	Verdict
}

func (j *judge) violate(format string, args ...any) {
	j.Violations = append(j.Violations, fmt.Sprintf(format, args...))
}

func (j *judge) allow(gap Gap, which string) { j.Gaps[gap] = append(j.Gaps[gap], which) }

// Print writes the counts, every gap and every violation.
func (v Verdict) Print(out io.Writer) {
	for _, name := range slices.Sorted(maps.Keys(v.Counts)) {
		fmt.Fprintf(out, "%5d  %s\n", v.Counts[name], name)
	}
	list := func(title string, cases []string) {
		fmt.Fprintf(out, "%5d  %s\n", len(cases), title)
		for _, which := range cases {
			fmt.Fprintln(out, "        ", which)
		}
	}
	fmt.Fprintln(out, "\nAllowed by the design:")
	for _, gap := range []Gap{UnseenJobSet, UnseenCopy, UnseenOutcome, UntrackedRun} {
		list(string(gap), v.Gaps[gap])
	}
	fmt.Fprintln(out)
	list("Violations", v.Violations)
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
