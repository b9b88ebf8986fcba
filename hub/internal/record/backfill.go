package record

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/internal/ledger"
)

const (
	// progressInterval is how often a backfill reports, and the ledger is swept.
	progressInterval = 10 * time.Second
	// remnantLifetime is how long a sighting of something gone waits for a run to claim it. It far
	// exceeds any lag between two watches, and the time that a standby takes to become leader.
	remnantLifetime = 15 * time.Minute
	// abandonedTurn is when a turn that nobody came back for is dropped.
	abandonedTurn = 10 * time.Minute
)

// pacer spreads out the writes for old runs without blocking a worker: each run is given a turn,
// and comes back then.
type pacer struct {
	mu      sync.Mutex
	limiter *rate.Limiter
	turns   map[types.UID]time.Time
}

func newPacer(perSecond int) *pacer {
	return &pacer{limiter: rate.NewLimiter(rate.Limit(perSecond), perSecond), turns: map[types.UID]time.Time{}}
}

// wait returns how long the run has to wait for its turn. Zero uses the turn up.
func (p *pacer) wait(uid types.UID, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	turn, waiting := p.turns[uid]
	if !waiting {
		turn = now.Add(p.limiter.ReserveN(now, 1).DelayFrom(now))
	}
	if !turn.After(now) {
		delete(p.turns, uid)
		return 0
	}
	p.turns[uid] = turn
	return turn.Sub(now)
}

func (p *pacer) pending() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.turns)
}

func (p *pacer) dropTurnsBefore(cutoff time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for uid, turn := range p.turns {
		if turn.Before(cutoff) {
			delete(p.turns, uid)
		}
	}
}

// housekeeper frees what nothing will come back for, and reports the progress of a backfill.
type housekeeper struct {
	seen     *ledger.Ledger
	backfill *pacer
	clock    clock.WithTicker
	log      logr.Logger
}

// NeedLeaderElection is false, because a standby's ledger fills too.
func (*housekeeper) NeedLeaderElection() bool { return false }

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
			h.backfill.dropTurnsBefore(now.Add(-abandonedTurn))
		}
		if pending := h.backfill.pending(); pending > 0 || reported > 0 {
			h.log.Info("Working through old runs", "remaining", pending)
			reported = pending
		}
	}
}
