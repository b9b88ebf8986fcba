package providers

import "time"

const (
	// firstRetry is the pause after a check that was not a success. It doubles up to the interval.
	firstRetry = 500 * time.Millisecond
	// maxJitter is the largest fraction by which a pause is lengthened at random.
	maxJitter = 0.1
)

// schedule spaces out the checks of one worker.
type schedule struct {
	interval time.Duration
	// retry is the last pause if it followed an unsuccessful check, and is otherwise zero.
	retry     time.Duration
	confirmed bool
}

// pauseAfter returns the time until the next check. chance is a random number in [0, 1).
func (s *schedule) pauseAfter(confirmed bool, chance float64) time.Duration {
	wasConfirmed := s.confirmed
	s.confirmed = confirmed
	if !confirmed {
		s.retry = min(max(firstRetry, 2*s.retry), s.interval)
		return scale(s.retry, 1+maxJitter*chance)
	}
	s.retry = 0
	if !wasConfirmed {
		// Workers connect together, at a start or after an outage. A random first pause spreads out their probes.
		return scale(s.interval, chance)
	}
	return scale(s.interval, 1+maxJitter*chance)
}

// noteProgress starts the back-off afresh. Each list that arrives causes a check, which cannot confirm the worker yet. If
// those counted as failures, the check that can would come a whole interval after the last list.
func (s *schedule) noteProgress() { s.retry = 0 }

func scale(d time.Duration, factor float64) time.Duration {
	return time.Duration(float64(d) * factor)
}
