package ui

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/cmd/runhub/internal/present"
	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

// messageLength is about what a row has room for.
const messageLength = 160

// position is a run's place in the list, which never changes.
type position struct {
	// Submitted is in Unix seconds.
	Submitted int64
	UID       types.UID
}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(other.Submitted, p.Submitted), cmp.Compare(p.UID, other.UID))
}

// summary is all that is kept of a run.
type summary struct {
	position
	Namespace, Name, Kind, Source  string
	Phase                          v1alpha1.Phase
	Reason                         v1alpha1.Reason
	Message, Cluster, Accelerators string
	Attempts                       int32
	// Problem is the title of the first, if there is any.
	Problem string

	// openOn has the workers of its open attempts.
	openOn []string
	// text is what a search looks through, in lower case.
	text string
}

func summarize(run *v1alpha1.MLRun) summary {
	source, status := run.Spec.Source, &run.Status
	s := summary{
		position:  position{source.CreatedAt.Unix(), run.UID},
		Namespace: run.Namespace, Name: run.Name, Kind: source.Kind, Source: source.Name,
		Phase: status.Phase, Reason: status.Reason, Message: status.Message, Attempts: status.Totals.Attempts,
		Cluster: present.Where(run), Accelerators: present.AcceleratorText(run, status.Canonical()), openOn: query.OpenOn(run),
	}
	if runes := []rune(s.Message); len(runes) > messageLength {
		s.Message = string(runes[:messageLength]) + "…"
	}
	if problems := present.Problems(run, nil); problems != nil {
		s.Problem = problems[0].Title
	}
	s.text = strings.ToLower(strings.Join([]string{
		s.Name, s.Source, s.Kind, s.Namespace, string(s.Phase), string(s.Reason), s.Problem, s.Cluster, s.Accelerators, status.Queue, status.RunID,
	}, " "))
	if s.Problem != "" {
		s.text += " has:problem"
	}
	return s
}

// SubmittedAt is when the source was created.
func (s summary) SubmittedAt() time.Time { return time.Unix(s.Submitted, 0) }

// feed is how the reading of runs stands.
type feed struct {
	// Synced is true once the index has had every run.
	Synced bool
	// Interruption is a failure that should pass. Refusal is one that needs the user.
	Interruption, Refusal error
}

// index holds a summary of each run. Its zero value is empty, and it is safe for concurrent use.
type index struct {
	mu    sync.Mutex
	feed  feed
	byUID map[types.UID]*summary
	// order is newest first unless untidy. Tidying waits for a reader, so that a first list of
	// 100,000 runs is not sorted as often.
	order  []*summary
	untidy bool
}

func (x *index) apply(event query.Event) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch event.Kind {
	case query.Changed:
		s := summarize(event.Run)
		if known := x.byUID[s.UID]; known != nil {
			*known = s
			return
		}
		if x.byUID == nil {
			x.byUID = map[types.UID]*summary{}
		}
		x.byUID[s.UID], x.order, x.untidy = &s, append(x.order, &s), true
	case query.Left, query.Deleted:
		delete(x.byUID, event.Run.UID)
		if x.untidy = true; len(x.order) > 2*len(x.byUID) { // Nobody may be reading.
			x.tidy()
		}
	case query.Synced:
		x.feed = feed{Synced: true}
	case query.Interrupted:
		x.feed.Interruption, x.feed.Refusal = event.Err, nil
	}
}

// refuse forgets every run, since the next Follow would not tell of those deleted meanwhile. It
// reports whether the cause is a new one.
func (x *index) refuse(cause error) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	before := x.feed.Refusal
	x.feed, x.byUID, x.order = feed{Refusal: cause}, nil, nil
	return before == nil || before.Error() != cause.Error()
}

func (x *index) tidy() {
	x.order = slices.DeleteFunc(x.order, func(s *summary) bool { return x.byUID[s.UID] != s })
	slices.SortFunc(x.order, func(a, b *summary) int { return a.compare(b.position) })
	x.untidy = false
}

func (x *index) state() feed {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.feed
}

// read lends use the runs, newest first. It must copy what it keeps.
func (x *index) read(use func(runs []*summary)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.untidy {
		x.tidy()
	}
	use(x.order)
}
