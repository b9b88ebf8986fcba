package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

const (
	// maxWholeInterruptions is how many interruptions of one attempt the history lists. Any more are only counted.
	maxWholeInterruptions = 1000
	// maxLastLine is how much of a message a sentence quotes.
	maxLastLine = 200
)

// CountOf returns how many interruptions some entries stand for.
func CountOf(interruptions []v1alpha1.Interruption) (count int32) {
	for i := range interruptions {
		count += 1 + interruptions[i].Repeats
	}
	return count
}

// TrimInterruptions drops an attempt's oldest n interruptions, and any that began in the same second as the last of those.
func TrimInterruptions(a *v1alpha1.Attempt, n int) {
	if n <= 0 {
		return
	}
	through := a.Interruptions[n-1].At
	for n < len(a.Interruptions) && a.Interruptions[n].At.Equal(&through) {
		n++
	}
	a.TrimmedInterruptions = v1alpha1.TrimmedInterruptions{Count: a.TrimmedInterruptions.Count + CountOf(a.Interruptions[:n]), Through: through}
	a.Interruptions = slices.Clone(a.Interruptions[n:])
}

// restoreInterruptions puts back the interruptions that an earlier version of an attempt lists, and that a has trimmed.
func restoreInterruptions(earlier, a *v1alpha1.Attempt) {
	trimmed := a.TrimmedInterruptions
	if trimmed.Count == 0 {
		return
	}
	restored := slices.DeleteFunc(slices.Clone(earlier.Interruptions), func(i v1alpha1.Interruption) bool { return trimmed.Through.Before(&i.At) })
	a.Interruptions = append(restored, a.Interruptions...)
	if a.TrimmedInterruptions.Count -= CountOf(restored); a.TrimmedInterruptions.Count <= 0 {
		a.TrimmedInterruptions = v1alpha1.TrimmedInterruptions{}
	} else if a.TrimmedInterruptions.Count == earlier.TrimmedInterruptions.Count {
		a.TrimmedInterruptions = earlier.TrimmedInterruptions
	}
	TrimInterruptions(a, len(a.Interruptions)-maxWholeInterruptions)
}

// Describe words an interruption in one line, which leads with its cause and has no full stop.
func Describe(i *v1alpha1.Interruption) string {
	text := string(i.Cause)
	if p := i.Preemptor; p.Name != "" {
		text += " by " + p.Kind + " " + strings.TrimPrefix(p.Namespace+"/"+p.Name, "/")
	} else if i.Cause == v1alpha1.CausePreempted && i.Witness == v1alpha1.WitnessWorkload {
		text += " by another job"
	}
	if i.EvictedBy != "" {
		text += " on " + i.EvictedBy
	}
	var facts []string
	if i.Pod != "" {
		facts = append(facts, describePod(i))
	}
	if i.NodeProblem != "" {
		facts = append(facts, "the node: "+i.NodeProblem)
	}
	if line := lastLine(i.Message); line != "" {
		facts = append(facts, line)
	}
	if facts != nil {
		text += ": " + strings.Join(facts, "; ")
	}
	return text
}

func describePod(i *v1alpha1.Interruption) string {
	text := "pod " + i.Pod
	if i.Node != "" {
		text += " on node " + i.Node
	}
	if i.Container != "" {
		text += fmt.Sprintf(", container %s, exit code %d", i.Container, i.ExitCode)
	}
	if reason := cmp.Or(i.Reason, "Error"); reason != "Error" {
		text += " (" + string(reason) + ")"
	}
	return text
}

// lastLine returns the last line of a message, which in a stack trace names the error.
func lastLine(message string) string {
	message = strings.TrimSpace(message)
	return Clip(strings.TrimRight(strings.TrimSpace(message[strings.LastIndexAny(message, "\r\n")+1:]), "."), maxLastLine)
}
