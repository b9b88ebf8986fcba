// Package search finds runs as a person asks for them: by a few words, in any order. The history does
// that in SQL, and Among does the same in memory.
package search

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/present"
)

// maxMessage is about what a row has room for.
const maxMessage = 240

// Summary is one row of a list.
type Summary struct {
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Kind      string          `json:"kind"`
	Job       string          `json:"job"`
	User      string          `json:"user,omitempty"`
	Phase     v1alpha1.Phase  `json:"phase"`
	Reason    v1alpha1.Reason `json:"reason,omitempty"`
	Message   string          `json:"message,omitempty"`
	// Cause is the cause of the run's last interruption.
	Cause v1alpha1.Cause `json:"cause,omitempty"`
	// Problem is the title of the run's first problem, if it has any.
	Problem  string `json:"problem,omitempty"`
	Cluster  string `json:"cluster,omitempty"`
	Attempts int32  `json:"attempts"`
	// Accelerators describes the run's devices, and AcceleratorCount counts its whole accelerators, without slices.
	Accelerators     string    `json:"accelerators,omitempty"`
	AcceleratorCount float64   `json:"acceleratorCount"`
	SubmittedAt      time.Time `json:"submittedAt"`
	StartedAt        time.Time `json:"startedAt,omitzero"`
	EndedAt          time.Time `json:"endedAt,omitzero"`
	// OpenOn has the workers on which the run has open attempts.
	OpenOn []string `json:"openOn,omitempty"`
}

// Duration is the time from the run's first start to its end, or to now.
func (s *Summary) Duration(now time.Time) time.Duration {
	if s.StartedAt.IsZero() {
		return 0
	}
	return max(0, cmp.Or(s.EndedAt, now).Sub(s.StartedAt))
}

// Card holds the fields and the text by which a search finds a run.
type Card struct {
	Summary
	Extent model.Span
	// Words has the text that the run's row shows, which matches anywhere. Tokens has terms such as IDs, which
	// match only from their start. Both are in lower case, and each token is between spaces.
	Words, Tokens string
}

// The words that select by a run's state.
const (
	HasProblem = "has:problem"
	IsLive     = "is:live"
)

// OpenOnToken returns the token that marks a run with an open attempt on the worker.
func OpenOnToken(worker string) string { return "on:" + strings.ToLower(worker) }

// CardOf returns a run's Card.
func CardOf(run *v1alpha1.MLRun) *Card {
	source, status := run.Spec.Source, &run.Status
	active := present.ActiveSpan(run, time.Time{})
	c := &Card{Extent: model.Extent(run), Summary: Summary{
		Namespace: run.Namespace, Name: run.Name, Kind: source.Kind, Job: source.Name, User: status.User, Phase: status.Phase, Reason: status.Reason,
		Message: model.Clip(status.Message, maxMessage), Cluster: present.Where(run), Attempts: status.Totals.Attempts, OpenOn: model.OpenOn(run),
		Accelerators: present.AcceleratorText(run, status.Canonical()), AcceleratorCount: model.DevicesOf(model.Given(status, status.Canonical())).Sum(v1alpha1.DeviceAccelerator),
		SubmittedAt: source.CreatedAt.UTC(), StartedAt: active.From.UTC(), EndedAt: active.To.UTC(),
	}}
	tokens := []string{"", run.Name, status.RunID}
	causes := sets.New[string]()
	c.Cause = present.LastCause(status)
	for i := range status.Attempts {
		a := &status.Attempts[i]
		for j := range a.Interruptions {
			causes.Insert(string(a.Interruptions[j].Cause))
		}
		if a.RunID != status.RunID {
			tokens = append(tokens, a.RunID)
		}
	}
	for _, worker := range c.OpenOn {
		tokens = append(tokens, OpenOnToken(worker))
	}
	if problems := present.Problems(run, nil); problems != nil {
		c.Problem, tokens = problems[0].Title, append(tokens, HasProblem)
	} else if status.Reason == v1alpha1.ReasonInadmissible {
		tokens = append(tokens, HasProblem)
	}
	if !status.Settled() {
		tokens = append(tokens, IsLive)
	}
	c.Tokens = strings.ToLower(strings.Join(tokens, " ")) + " "
	c.Words = present.Plain(strings.ToLower(strings.Join([]string{
		c.Job, c.Kind, c.Namespace, c.User, string(c.Phase), string(c.Reason), strings.Join(sets.List(causes), " "), c.Problem, c.Cluster, c.Accelerators, status.Queue,
	}, " ")))
	return c
}
