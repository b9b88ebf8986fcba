package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/present"
)

// healthInterval is how often a long-running command checks whether the runs may be stale.
const healthInterval = 5 * time.Second

// warner says once, on standard error, why what is shown may be stale. It is safe for concurrent use.
type warner struct {
	client *query.Client
	to     io.Writer

	mu     sync.Mutex
	health *query.Health
	said   map[string]bool
	// workers are those on which a run that was shown had an open attempt.
	workers []string
}

func newWarner(ctx context.Context, cmd *cobra.Command, client *query.Client) *warner {
	return &warner{client: client, to: cmd.ErrOrStderr(), health: client.Health(ctx), said: map[string]bool{}}
}

func (w *warner) currentHealth() *query.Health {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.health
}

func (w *warner) setHealth(health *query.Health) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.health = health
}

// note remembers where a run is, for the next call of about.
func (w *warner) note(run *v1alpha1.MLRun) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, worker := range model.OpenOn(run) {
		if !slices.Contains(w.workers, worker) {
			w.workers = append(w.workers, worker)
		}
	}
}

// skip leaves a warning out of the next call of about.
func (w *warner) skip(warning string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.said[warning] = true
}

// about prints any new warnings about the hub, and about the workers of the given run and of the runs
// passed to note. The run may be nil.
func (w *warner) about(run *v1alpha1.MLRun) {
	if run != nil {
		w.note(run)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	current := map[string]bool{} // Warnings that no longer apply are forgotten, so that they print again if they return.
	for _, warning := range w.health.Warnings(w.workers) {
		if current[warning] = true; !w.said[warning] {
			fmt.Fprintln(w.to, "Warning:", present.Plain(warning))
		}
	}
	w.said = current
}

// keepWarning rechecks the health and prints new warnings in the background, until stop is called.
func (w *warner) keepWarning(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		ticker := w.client.Clock.NewTicker(healthInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C():
			}
			if health := w.client.Health(ctx); ctx.Err() == nil {
				w.setHealth(health)
				w.about(nil)
			}
		}
	})
	return func() { cancel(); running.Wait() }
}

func say(cmd *cobra.Command, text string) { fmt.Fprintln(cmd.ErrOrStderr(), present.Plain(text)) }
