package doctor

import (
	"fmt"
	"time"

	"runhub.dev/runhub/providers"
)

// expiryNotice is enough to notice in a weekly check.
const expiryNotice = 7 * 24 * time.Hour

// noteExpiry has no check for credentials that do not say when they expire. Nor does it call those
// valid that have just failed.
func (c *chart) noteExpiry(expiry providers.Expiry, failed bool, now time.Time) {
	if f := judgeExpiry(expiry, now); !expiry.At.IsZero() && (!failed || f.result != OK) {
		c.note("credentials", f)
	}
}

func judgeExpiry(expiry providers.Expiry, now time.Time) finding {
	at, fix := expiry.At.UTC().Format(time.RFC3339), fmt.Sprintf("Replace them in %s. A running hub picks them up.", expiry.Place)
	switch left := expiry.At.Sub(now); {
	case left <= 0:
		return finding{Failed, fmt.Sprintf("They expired at %s.", at), fix}
	case left <= expiryNotice:
		return finding{Warning, fmt.Sprintf("They expire within a week, at %s.", at), fix}
	}
	return ok("Valid until %s.", at)
}
