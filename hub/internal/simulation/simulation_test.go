package simulation

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
)

const (
	// defaultHistories is tiny, since the unit tests run under the race detector, and many times over.
	defaultHistories = 2
	// maxFailures ends a run early. One fault usually fails many seeds.
	maxFailures = 300
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// TestHistories plays $RUNHUB_HISTORIES seeds from $RUNHUB_SEED, on every core.
func TestHistories(t *testing.T) {
	first, count := setting(t, "RUNHUB_SEED", 1), setting(t, "RUNHUB_HISTORIES", defaultHistories)
	var (
		players  sync.WaitGroup
		played   atomic.Uint64
		mu       sync.Mutex
		failures int
		totals   = map[string]int{}
	)
	for range runtime.GOMAXPROCS(0) {
		players.Go(func() {
			for n := played.Add(1); n <= count; n = played.Add(1) {
				h := newHistory(first+n-1, false)
				err := h.play()
				mu.Lock()
				if err != nil {
					failures++
					t.Errorf("seed %d: %v\n\treplay: make test-simulation SEED=%[1]d HISTORIES=1", h.seed, err)
				}
				if failures >= maxFailures {
					played.Store(count)
				}
				for what, times := range h.counts {
					totals[what] += times
				}
				mu.Unlock()
			}
		})
	}
	players.Wait()

	if count == 1 {
		t.Logf("The history of seed %d:\n%s", first, strings.Join(traceOf(first), "\n"))
	}
	var summary strings.Builder
	for _, what := range slices.Sorted(maps.Keys(totals)) {
		fmt.Fprintf(&summary, "\n%10d %s", totals[what], what)
	}
	t.Log("Played:", summary.String())
}

func TestASeedReplaysItsHistory(t *testing.T) {
	for seed := range 1 + setting(t, "RUNHUB_HISTORIES", defaultHistories)/500 {
		if diff := cmp.Diff(traceOf(seed), traceOf(seed)); diff != "" {
			t.Fatalf("seed %d played two histories:\n%s", seed, diff)
		}
	}
}

func traceOf(seed uint64) []string {
	h := newHistory(seed, true)
	if err := h.play(); err != nil {
		h.note("VIOLATION", "%v", err)
	}
	return h.trace
}

func setting(t *testing.T, name string, fallback uint64) uint64 {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	value, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("$%s: %v", name, err)
	}
	return value
}
