package record

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/pace"
)

const (
	// progressInterval is how often a backfill reports, and the ledger is swept.
	progressInterval = 10 * time.Second
	// remnantLifetime is how long a sighting of something gone waits for a run to claim it. It far
	// exceeds any lag between two watches, and the time that a standby takes to become leader.
	remnantLifetime = 15 * time.Minute
)

// housekeeper frees what nothing will come back for, and reports the progress of a backfill.
type housekeeper struct {
	seen     *ledger.Ledger
	memory   *memory
	backfill *pace.Pacer
	clock    clock.WithTicker
	log      logr.Logger
}

// Start implements manager.Runnable.
func (h *housekeeper) Start(ctx context.Context) error {
	ticker := h.clock.NewTicker(progressInterval)
	defer ticker.Stop()
	for reported := 0; ; {
		select {
		case <-ctx.Done():
			return nil
		case now := <-ticker.C():
			h.seen.Expire(now.Add(-remnantLifetime))
			h.memory.expire(now.Add(-remnantLifetime))
		}
		if pending := h.backfill.Pending(h.clock.Now()); pending > 0 || reported > 0 {
			h.log.Info("Working through old runs", "remaining", pending)
			reported = pending
		}
	}
}
