package doctor

import (
	"fmt"
	"time"

	"runhub.dev/runhub/providers"
)

// expiryNotice is how long before credentials expire the warning begins. It is long enough for a weekly check to see it.
const expiryNotice = 7 * 24 * time.Hour

// noteExpiry adds the check of when credentials expire. It adds none if their expiry is unknown, or if the check would
// call credentials valid that have just failed.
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
