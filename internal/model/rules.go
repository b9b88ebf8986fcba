package model

import (
	"regexp"
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// MaxCauseRules is how many rules an operator can add. Together with the built-in rules, they must fit into the
// bits of Matches.
const MaxCauseRules = 50

// CauseRule adds advice to the failures of containers that meet all of its conditions.
type CauseRule struct {
	// ExitCodes are those that the rule matches.
	ExitCodes []int `json:"exitCodes,omitempty"`
	// Message is a regular expression for the termination message or the last lines. If both are set, both must match.
	Message string `json:"message,omitempty"`
	// Hint is the advice. It is required.
	Hint string `json:"hint"`
	// Cause replaces `ApplicationError`.
	Cause v1alpha1.Cause `json:"cause,omitempty"`
}

// builtInCauseRules leave the cause alone, since a program prints the same when a peer or its own bug is to blame.
// The more telling errors come first: a fault of one GPU is followed by errors of CUDA, and then of NCCL.
func builtInCauseRules() []CauseRule {
	return []CauseRule{
		{Message: `\bXid\b|\bXID\b|uncorrectable (ECC|NVLink) error|fallen off the bus`,
			Hint: "The GPU or its driver reported a fault. If other jobs fail on this node too, ask for it to be checked."},
		{Message: `CUDA (error: )?out of memory|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation`,
			Hint: "The GPU ran out of memory. Lower the batch size, or shard the model further. A higher memory limit on the pod does not help."},
		{Message: `(?i)RESOURCE_EXHAUSTED.*(hbm|tpu)|ran out of memory in memory space`,
			Hint: "The TPU ran out of memory. Lower the batch size, or shard the model over more chips."},
		{Message: `CUDA error|CUDA_ERROR_|CUBLAS_STATUS_|CUDNN_STATUS_`,
			Hint: "A CUDA call failed. Run with CUDA_LAUNCH_BLOCKING=1 to find which. If it fails only on one node, that GPU may be at fault."},
		{Message: `NCCL (error|timeout|communicator was aborted)|nccl[A-Z][A-Za-z]+Error|Watchdog caught collective operation timeout`,
			Hint: "A collective operation failed, often because another rank died or hung first. Look at the other pods' logs, and set NCCL_DEBUG=INFO."},
		{Message: `(?i)TPU (initialization|driver|is already in use).*(fail|error|process)|Unable to initialize backend 'tpu'|SLICE_FAILURE|TPU halted`,
			Hint: "The TPU slice failed or could not be opened. Check that every host of the slice has one pod, and that the topology fits the node pool."},
	}
}

// Matches has a bit for each rule whose expression a text matches. So the text itself need not be kept.
type Matches uint64

// CauseRules are an operator's rules, and then the built-in ones. The zero value has none.
type CauseRules struct {
	rules    []CauseRule
	patterns []*regexp.Regexp
}

// NewCauseRules compiles an operator's rules and the built-in ones. It panics on a bad pattern, which the
// configuration refuses.
func NewCauseRules(own []CauseRule) CauseRules {
	all := CauseRules{rules: slices.Concat(own, builtInCauseRules())}
	for _, rule := range all.rules {
		all.patterns = append(all.patterns, regexp.MustCompile(rule.Message))
	}
	return all
}

// Match finds the rules whose expression a text matches. A rule without one matches any.
func (r CauseRules) Match(text string) (matches Matches) {
	for i, pattern := range r.patterns {
		if pattern.MatchString(text) {
			matches |= 1 << i
		}
	}
	return matches
}

// Find returns the first rule for a container's failure, or nil. inLog is what its last lines matched.
func (r CauseRules) Find(i *v1alpha1.Interruption, inLog Matches) *CauseRule {
	matches := inLog | r.Match(i.Message)
	for n := range r.rules {
		if rule := &r.rules[n]; matches&(1<<n) != 0 && (len(rule.ExitCodes) == 0 || slices.Contains(rule.ExitCodes, int(i.ExitCode))) {
			return rule
		}
	}
	return nil
}
