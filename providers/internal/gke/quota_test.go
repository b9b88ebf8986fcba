package gke

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type counter struct{ atomic.Int64 }

func (c *counter) RoundTrip(*http.Request) (*http.Response, error) {
	c.Add(1)
	return &http.Response{Body: http.NoBody}, nil
}

func TestAFleetSharesOneQuota(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perMinute = 600
		quota := NewQuota(perMinute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var probes, others counter
		send := func(ctx context.Context, to *counter) error {
			request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://gateway.invalid", nil)
			response, err := quota.Wrap(to).RoundTrip(request)
			if err != nil {
				return err
			}
			return response.Body.Close()
		}
		var workers sync.WaitGroup
		for range 3 {
			workers.Go(func() {
				for send(ctx, &others) == nil {
					continue
				}
			})
			workers.Go(func() {
				for turn := quota.AwaitProbe(ctx); turn != ctx; turn = quota.AwaitProbe(ctx) {
					_, _ = send(turn, &probes), send(turn, &probes)
				}
			})
		}
		workers.Wait()
		for name, sent := range map[string]int64{"probes": probes.Load(), "other requests": others.Load()} {
			if sent < perMinute/2-quotaBurst || sent > perMinute/2+2*quotaBurst {
				t.Errorf("%d %s in a minute, want about %d", sent, name, perMinute/2)
			}
		}
	})
}
