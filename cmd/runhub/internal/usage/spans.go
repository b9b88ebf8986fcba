package usage

import (
	"slices"
	"time"
)

// Span is the time from From up to, and not including, To.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// spans do not overlap.
type spans []Span

func between(from, to time.Time) spans {
	if !from.Before(to) {
		return nil
	}
	return spans{{from, to}}
}

func (s spans) without(holes spans) spans {
	for _, hole := range holes {
		var rest spans
		for _, span := range s {
			rest = slices.Concat(rest, between(span.From, earlier(span.To, hole.From)), between(later(span.From, hole.To), span.To))
		}
		s = rest
	}
	return s
}

func (s spans) within(bounds spans) spans { return s.without(s.without(bounds)) }

func (s spans) with(others spans) spans { return slices.Concat(s, others.without(s)) }

func (s spans) hours() (total float64) {
	for _, span := range s {
		total += span.To.Sub(span.From).Hours()
	}
	return total
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
