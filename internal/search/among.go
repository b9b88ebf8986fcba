package search

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"
	"time"

	"runhub.dev/runhub/internal/usage"
)

// Among searches cards in memory. It does not apply Sieve, so the caller has to do that first.
func (s Search) Among(cards iter.Seq[*Card], now time.Time) *Listing {
	terms, counts := s.Terms(), NewCounts()
	var matches []*Card
	for card := range cards {
		if !s.admits(card) || slices.ContainsFunc(terms, func(t Term) bool { return !t.matches(card) }) {
			continue
		}
		if counts.Add(card.Phase, card.Cluster, card.Namespace, card.Tokens); s.Phases == nil || slices.Contains(s.Phases, card.Phase) {
			matches = append(matches, card)
		}
	}
	slices.SortFunc(matches, func(a, b *Card) int { return s.Order.compare(&a.Summary, &b.Summary, now) })
	first := min(s.After.Rows, len(matches))
	if last := (Summary{SubmittedAt: time.Unix(s.After.SubmittedAt, 0), Namespace: s.After.Namespace, Name: s.After.Name}); s.After.Rows > 0 && s.Order == Newest() {
		first = sort.Search(len(matches), func(i int) bool { return s.Order.compare(&matches[i].Summary, &last, now) > 0 })
	}
	var rows []Summary
	for _, card := range matches[first:min(first+s.Limit+1, len(matches))] {
		rows = append(rows, card.Summary)
	}
	return s.Page(rows, counts)
}

func (s Search) admits(c *Card) bool {
	return (s.Namespace == "" || c.Namespace == s.Namespace) && (s.Name == "" || c.Name == s.Name) && s.MatchesJob(c.Job) &&
		(s.Users == nil || slices.Contains(s.Users, cmp.Or(c.User, usage.Unknown))) && (s.Cluster == "" || c.Cluster == s.Cluster || slices.Contains(c.OpenOn, s.Cluster)) &&
		!c.Extent.To.Before(s.Window.From) && (s.Window.To.IsZero() || c.Extent.From.Before(s.Window.To))
}

func (t Term) matches(c *Card) bool {
	occurs := func(part, in string) bool { return part != "" && strings.Contains(in, part) }
	return t.JobPrefix != "" && strings.HasPrefix(c.Job, t.JobPrefix) || occurs(t.InJob, c.Job) || occurs(t.InWords, c.Words) || occurs(t.InTokens, c.Tokens)
}

func (o Order) compare(a, b *Summary, now time.Time) int {
	var order int
	switch o.Column {
	case BySubmitted:
		order = a.SubmittedAt.Compare(b.SubmittedAt)
	case ByJob:
		order = cmp.Compare(a.Job, b.Job)
	case ByKind:
		order = cmp.Compare(a.Kind, b.Kind)
	case ByUser:
		order = cmp.Compare(a.User, b.User)
	case ByPhase:
		order = cmp.Compare(a.Phase, b.Phase)
	case ByCause:
		order = cmp.Compare(a.Cause, b.Cause)
	case ByCluster:
		order = cmp.Compare(a.Cluster, b.Cluster)
	case ByDuration:
		order = cmp.Compare(a.Duration(now), b.Duration(now))
	case ByAccelerators:
		order = cmp.Compare(a.AcceleratorCount, b.AcceleratorCount)
	}
	if o.Descending {
		order = -order
	}
	return cmp.Or(order, b.SubmittedAt.Compare(a.SubmittedAt), cmp.Compare(b.Namespace, a.Namespace), cmp.Compare(b.Name, a.Name))
}
