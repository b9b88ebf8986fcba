package ui

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// strayContexts remembers which of the user's contexts reaches each stray copy that was looked at.
// It asks once, and in the background, because a stray's worker is often the one that does not answer.
type strayContexts struct {
	find func(context.Context, *v1alpha1.MLRun) map[int32]string
	mu   sync.Mutex
	// byCopy has an empty name while the search lasts, and if it failed.
	byCopy map[types.UID]string
}

// of returns the contexts found so far for a run's strays, by attempt number, and starts a search for any new stray.
func (s *strayContexts) of(ctx context.Context, run *v1alpha1.MLRun) map[int32]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byCopy == nil {
		s.byCopy = map[types.UID]string{}
	}
	contexts, due := map[int32]string{}, false
	for _, a := range run.Status.Attempts {
		if a.Stray && a.UID != "" {
			name, asked := s.byCopy[a.UID]
			contexts[a.Number], s.byCopy[a.UID], due = name, name, due || !asked
		}
	}
	if due {
		go s.search(context.WithoutCancel(ctx), run)
	}
	return contexts
}

func (s *strayContexts) search(ctx context.Context, run *v1alpha1.MLRun) {
	found := s.find(ctx, run)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range run.Status.Attempts {
		if name, ok := found[a.Number]; ok {
			s.byCopy[a.UID] = name
		}
	}
}
