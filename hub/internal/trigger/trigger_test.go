package trigger

import (
	"context"
	"errors"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"runhub.dev/runhub/hub/internal/lease"
)

// recorder is a queue that only notes what is added.
type recorder struct {
	priorityqueue.PriorityQueue[string]
	added []string
}

func (r *recorder) AddWithOpts(options priorityqueue.AddOpts, keys ...string) {
	for _, key := range keys {
		if priority := *options.Priority; priority <= handler.LowPriority {
			key += " last"
		} else if priority < 0 {
			key += " soon"
		}
		r.added = append(r.added, key)
	}
}

func TestSource(t *testing.T) {
	for name, tc := range map[string]struct {
		forLeader   bool
		steps, want []string
	}{
		"early keys are dropped, and made up for": {false, []string{"add", "start", "sync"}, []string{"initial"}},
		"priorities, on a standby too":            {false, []string{"start", "add", "add soon", "add last"}, []string{"key", "key soon", "key last"}},
		"a standby queues nothing":                {true, []string{"start", "sync", "add", "add last"}, nil},
		"a term that starts after the controller": {true, []string{"start", "sync", "acquire", "add"}, []string{"initial", "key"}},
		"a term that starts before it":            {true, []string{"acquire", "start", "sync"}, []string{"initial"}},
		"a second term":                           {true, []string{"start", "acquire", "lose", "add", "acquire"}, []string{"initial", "initial"}},
	} {
		t.Run(name, func(t *testing.T) {
			leader, queue, s := lease.New(nil, logr.Discard()), &recorder{}, &Source[string]{}
			if tc.forLeader {
				s = ForLeader[string](leader)
			}
			s.Initial, s.Ready = func() { s.Add("initial") }, func(context.Context) error { return nil }
			var endTerm context.CancelFunc
			steps := map[string]func() error{
				"start":    func() error { return s.Start(t.Context(), queue) },
				"sync":     func() error { return s.WaitForSync(t.Context()) },
				"add":      func() error { s.Add("key"); return nil },
				"add soon": func() error { s.AddSoon("key"); return nil },
				"add last": func() error { s.AddLast("key"); return nil },
				"lose":     func() error { endTerm(); return nil },
				"acquire": func() error { // Without a lock, a term lasts as long as its context.
					var term context.Context
					term, endTerm = context.WithCancel(t.Context())
					return leader.Start(term)
				},
			}
			for _, step := range tc.steps {
				if err := steps[step](); err != nil {
					t.Fatalf("%s: %v", step, err)
				}
			}
			if diff := cmp.Diff(tc.want, queue.added); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestNothingIsQueuedUnlessReady(t *testing.T) {
	notReady := errors.New("not ready")
	s := &Source[string]{Initial: func() { t.Error("Initial was called") }, Ready: func(context.Context) error { return notReady }}
	if err := s.WaitForSync(t.Context()); !errors.Is(err, notReady) {
		t.Errorf("got %v", err)
	}
}

func TestStartNeedsAPriorityQueue(t *testing.T) {
	var plain struct {
		workqueue.TypedRateLimitingInterface[string]
	}
	if err := (&Source[string]{}).Start(t.Context(), plain); err == nil {
		t.Error("a plain queue was accepted")
	}
}
