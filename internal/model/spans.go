package model

import (
	"slices"
	"time"
)

// Span is the time from From up to, and not including, To.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Spans do not overlap.
type Spans []Span

// Between returns one span, or none if it would be empty.
func Between(from, to time.Time) Spans {
	if !from.Before(to) {
		return nil
	}
	return Spans{{from, to}}
}

// Without returns the time that is in s and not in holes.
func (s Spans) Without(holes Spans) Spans {
	for _, hole := range holes {
		var rest Spans
		for _, span := range s {
			rest = slices.Concat(rest, Between(span.From, Earlier(span.To, hole.From)), Between(Later(span.From, hole.To), span.To))
		}
		s = rest
	}
	return s
}

// Within returns the time that is in both.
func (s Spans) Within(bounds Spans) Spans { return s.Without(s.Without(bounds)) }

// With returns the time that is in either.
func (s Spans) With(others Spans) Spans { return slices.Concat(s, others.Without(s)) }

// SplitAt returns the same time, cut at each of these times, which are in order.
func (s Spans) SplitAt(times []time.Time) (pieces Spans) {
	for _, span := range s {
		for _, t := range times {
			if t.After(span.From) && t.Before(span.To) {
				pieces, span.From = append(pieces, Span{span.From, t}), t
			}
		}
		pieces = append(pieces, span)
	}
	return pieces
}

// Hours returns their length in all.
func (s Spans) Hours() (total float64) {
	for _, span := range s {
		total += span.To.Sub(span.From).Hours()
	}
	return total
}

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
