package history

import (
	"fmt"
	"slices"
	"time"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

// Omissions returns what an answer about a window may lack. Nothing ran on the manager before it was
// created, unless the history has been restored from an earlier one.
func (c Coverage) Omissions(window model.Span, managerCreatedAt time.Time) (omissions []usage.Omission) {
	if window.From.Before(c.ExpiredBefore) {
		omissions = append(omissions, usage.Omission{Reason: usage.OmissionRetention, Message: fmt.Sprintf(
			"Runs that ended before %s are past history.retention, and have been deleted.", c.ExpiredBefore.UTC().Format(time.RFC3339))})
	}
	from := model.Later(window.From, c.ExpiredBefore)
	if !slices.ContainsFunc(c.Spans, func(span model.Span) bool { return span.From.Before(managerCreatedAt) }) {
		from = model.Later(from, managerCreatedAt)
	}
	gaps := model.Between(from, window.To).Without(c.Spans)
	if len(gaps) == 0 {
		return omissions
	}
	bounds := model.Span{From: gaps[0].From.UTC(), To: gaps[len(gaps)-1].To.UTC()}
	when := fmt.Sprintf("from %s to %s", bounds.From.Format(time.RFC3339), bounds.To.Format(time.RFC3339))
	if len(gaps) > 1 {
		when = fmt.Sprintf("in %d spans, of %s in all, %s", len(gaps), time.Duration(gaps.Hours()*float64(time.Hour)).Round(time.Second), when)
	}
	return append(omissions, usage.Omission{Reason: usage.OmissionGap, Span: &bounds, Message: fmt.Sprintf(
		"No hub kept this history %s, so jobs that came and went in that time may be missing.", when)})
}

// gapBefore returns the uncovered time between start and the end of the spans that began before start, if there is any.
func (c Coverage) gapBefore(start time.Time) model.Spans {
	var last time.Time
	for _, span := range c.Spans {
		if span.From.Before(start) {
			last = model.Later(last, span.To)
		}
	}
	if last.IsZero() {
		return nil
	}
	return model.Between(last, start)
}
