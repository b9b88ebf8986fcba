package gke

import (
	"context"
	"net/http"
	"sync/atomic"

	"golang.org/x/time/rate"
)

// quotaBurst lets one worker open all its watches at once.
const quotaBurst = 8

// Quota is the hub's share of one fleet's Connect Gateway quota. A nil Quota has no limit.
//
// Half is for probes, and half for all other requests. A worker sends one probe at a time, so in a
// large fleet the probes simply come less often, and cannot crowd out a watch.
type Quota struct {
	probes, others *rate.Limiter
}

// NewQuota returns a quota of perMinute requests a minute.
func NewQuota(perMinute int) *Quota {
	half := rate.Limit(perMinute) / 60 / 2
	return &Quota{probes: rate.NewLimiter(half, quotaBurst), others: rate.NewLimiter(half, quotaBurst)}
}

type probeKey struct{}

// AwaitProbe waits for a probe's turn, and returns the context to send it with. The wait comes
// before the probe's own time limit, or a busy quota would look like a hung cluster.
func (q *Quota) AwaitProbe(ctx context.Context) context.Context {
	if q == nil || q.probes.Wait(ctx) != nil {
		return ctx
	}
	return context.WithValue(ctx, probeKey{}, new(atomic.Int32))
}

// Wrap makes a transport keep to the quota.
func (q *Quota) Wrap(next http.RoundTripper) http.RoundTripper {
	if q == nil {
		return next
	}
	return &metered{q, next}
}

type metered struct {
	quota *Quota
	next  http.RoundTripper
}

// RoundTrip implements http.RoundTripper.
func (m *metered) RoundTrip(request *http.Request) (*http.Response, error) {
	if sent, probing := request.Context().Value(probeKey{}).(*atomic.Int32); !probing {
		if err := m.quota.others.Wait(request.Context()); err != nil {
			return nil, err
		}
	} else if sent.Add(1) > 1 {
		m.quota.probes.Reserve() // A probe's second request is paid for by the next probe's wait.
	}
	return m.next.RoundTrip(request)
}
