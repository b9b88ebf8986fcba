package export

import (
	"testing"
	"time"

	"runhub.dev/runhub/hub/internal/mldiag"
)

func TestBackOff(t *testing.T) {
	down, partial := mldiag.Error{Cause: mldiag.Unavailable}, snapshot{at: at(0), read: true}
	for name, c := range map[string]struct {
		failures      int
		failure       mldiag.Error
		before, after snapshot
		want          time.Duration
	}{
		"the first failure":        {failure: down, want: firstBackoff},
		"an outage":                {failures: 20, failure: down, after: snapshot{at: at(0)}, want: maxBackoff},
		"a visit that saw more":    {failures: 20, failure: down, after: partial, want: snapshotLifetime / 4},
		"one that got no further":  {failures: 20, failure: down, before: partial, after: partial, want: maxBackoff},
		"one that needs a person":  {failures: 20, failure: mldiag.Error{Cause: mldiag.PermissionDenied}, after: partial, want: maxBackoff},
		"Retry-After outranks all": {failure: mldiag.Error{Cause: mldiag.RateLimited, RetryAfter: time.Minute}, after: partial, want: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			task := &task{failures: c.failures, snapshot: c.after}
			task.backOff(&c.failure, c.before, at(0))
			if pause := task.notBefore.Sub(at(0)); pause < c.want || pause > c.want*5/4 {
				t.Errorf("pauses for %v, want %v and some jitter", pause, c.want)
			}
		})
	}
}
