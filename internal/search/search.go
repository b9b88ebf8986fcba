package search

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

const (
	// MaxCounted is how many matches are counted, so that a search of a million runs takes no longer than one of a few.
	MaxCounted = 10_000
	// PageSize is the usual number of rows.
	PageSize = 50

	maxWords, maxText = 8, 300
	// minID is the length from which a word is also matched against IDs. A shorter word would match hashes by chance.
	minID = 8
)

// Column is a column by which a list can be sorted.
type Column string

// The columns.
const (
	BySubmitted    Column = "submitted"
	ByJob          Column = "job"
	ByKind         Column = "kind"
	ByUser         Column = "user"
	ByPhase        Column = "phase"
	ByCause        Column = "cause"
	ByCluster      Column = "cluster"
	ByDuration     Column = "duration"
	ByAccelerators Column = "accelerators"
)

// Columns returns every Column.
func Columns() []Column {
	return []Column{BySubmitted, ByJob, ByKind, ByUser, ByPhase, ByCause, ByCluster, ByDuration, ByAccelerators}
}

// Order is the sort order of a list. Runs that tie come newest first.
type Order struct {
	Column     Column
	Descending bool
}

// Newest is the usual order.
func Newest() Order { return Order{BySubmitted, true} }

func (o Order) String() string { return map[bool]string{true: "-"}[o.Descending] + string(o.Column) }

// Cursor marks the end of a page. In the default order, the next page starts after the run that it names,
// so newly submitted runs do not shift that page.
type Cursor struct {
	Rows            int
	SubmittedAt     int64
	Namespace, Name string
}

// After returns the cursor that follows the given number of rows, the last of which is last.
func After(rows int, last Summary) Cursor {
	return Cursor{rows, last.SubmittedAt.Unix(), last.Namespace, last.Name}
}

func (c Cursor) String() string {
	return fmt.Sprintf("%d/%d/%s/%s", c.Rows, c.SubmittedAt, c.Namespace, c.Name)
}

// Search is what a list asks for.
type Search struct {
	// Filter's Cluster also matches a run that has an open attempt there.
	api.Filter
	// Text has the words of the search. Parse moves those that select by label to Labels.
	Text string
	// Group, if set, selects the runs behind one row of a usage report: the report is grouped by Group, and
	// the row's key is Value.
	Group usage.Key
	Value string
	Order Order
	After Cursor
	Limit int
}

// Parse is the reverse of Values.
func Parse(values url.Values) (s Search, err error) {
	if s.Filter, err = api.ParseFilter(values, "q", "group", "sort", "cursor", "limit"); err != nil {
		return s, err
	}
	if s.Text = values.Get("q"); len(s.Text) > maxText || len(strings.Fields(s.Text)) > maxWords {
		return s, fmt.Errorf("the search is too long; use %d words and %d letters at most", maxWords, maxText)
	}
	if err := s.takeLabels(); err != nil {
		return s, err
	}
	if group := values.Get("group"); group != "" {
		key, value, _ := strings.Cut(group, "=")
		by, err := usage.ParseGrouping(key)
		if err != nil || len(by) != 1 || value == "" || by[0].IsPeriod() {
			return s, errors.New("group has to be a key of a usage report and a value, such as label:team=vision; for a period, give from and to")
		}
		s.Group, s.Value = by[0], value
	}
	column, descending := strings.CutPrefix(strings.ToLower(cmp.Or(values.Get("sort"), Newest().String())), "-")
	if s.Order = (Order{Column(column), descending}); !slices.Contains(Columns(), s.Order.Column) {
		return s, fmt.Errorf("cannot sort by %.80q; use one of %v, with a - before it for the greatest first", column, Columns())
	}
	if s.Limit, err = strconv.Atoi(cmp.Or(values.Get("limit"), strconv.Itoa(PageSize))); err != nil || s.Limit < 1 || s.Limit > api.MaxPageSize {
		return s, fmt.Errorf("limit must be from 1 to %d; follow next for more", api.MaxPageSize)
	}
	if cursor := values.Get("cursor"); cursor != "" {
		after := &s.After
		if _, err := fmt.Sscan(strings.ReplaceAll(cursor, "/", " "), &after.Rows, &after.SubmittedAt, &after.Namespace, &after.Name); err != nil || after.Rows < 1 {
			return s, errors.New("cursor is not the next of a page; start again without one")
		}
	}
	return s, nil
}

// takeLabels moves each word such as team=vision from Text to Labels.
func (s *Search) takeLabels() error {
	var plain []string
	for word := range strings.FieldsSeq(s.Text) {
		if !strings.Contains(word, "=") {
			plain = append(plain, word)
			continue
		}
		requirements, err := labels.ParseToRequirements(word)
		if err != nil {
			return fmt.Errorf("%.80q does not select a label; write a key and a value with no space, such as team=vision", word)
		}
		s.Labels = s.Labels.Add(requirements...)
	}
	s.Text = strings.Join(plain, " ")
	return nil
}

// Values returns the search as the parameters of a request.
func (s Search) Values() url.Values {
	values := s.Filter.Values()
	values.Set("q", s.Text)
	values.Set("sort", s.Order.String())
	values.Set("limit", strconv.Itoa(s.Limit))
	if s.Group != "" {
		values.Set("group", string(s.Group)+"="+s.Value)
	}
	if s.After.Rows > 0 {
		values.Set("cursor", s.After.String())
	}
	return values
}

// Term is one word of a search. A run matches if its job's name begins with JobPrefix, or if any other
// field that is set occurs in that part of its Card.
type Term struct{ JobPrefix, InJob, InWords, InTokens string }

// Terms returns a Term for each word of the search. A number is looked for in the job's name and not in
// Words, where it would match most accelerators.
func (s Search) Terms() (terms []Term) {
	for word := range strings.FieldsSeq(strings.ToLower(s.Text)) {
		if prefix, isPrefix := api.JobPrefix(word); isPrefix && prefix != "" {
			terms = append(terms, Term{JobPrefix: prefix})
			continue
		}
		term := Term{InWords: word}
		if strings.Trim(word, "0123456789") == "" {
			term = Term{InJob: word}
		}
		if len(word) >= minID || word == IsLive {
			term.InTokens = " " + word
		}
		terms = append(terms, term)
	}
	return terms
}

// Sieve returns a test for the conditions that need a run's usage sheet: kinds, labels and Group. It is nil if none is set.
func (s Search) Sieve(now time.Time) func(*usage.Sheet) bool {
	labelled := s.Labels != nil && !s.Labels.Empty()
	if s.Group == "" && s.Kinds == nil && !labelled {
		return nil
	}
	tally := &usage.Tally{Window: model.Span{From: s.Window.From, To: cmp.Or(s.Window.To, now)}, By: usage.Grouping{s.Group}, Labels: s.Labels, Now: now}
	return func(sheet *usage.Sheet) bool {
		return (s.Kinds == nil || s.Kinds.Has(sheet.Kind)) && (!labelled || sheet.HadLabels(s.Labels, s.Window)) && (s.Group == "" || tally.Add(sheet) && tally.Counted(s.Value))
	}
}

// Listing is one page of a search.
type Listing struct {
	Items []Summary `json:"items"`
	// Next is the cursor of the next page, and is empty on the last.
	Next string `json:"next"`
	// Counts may be left out if the page's size is not PageSize.
	Counts Counts `json:"counts"`
	usage.Completeness
}

// Counts describe the runs that would match in any phase.
type Counts struct {
	// Cut is true if more than MaxCounted runs match, and the rest were not counted.
	Cut        bool                   `json:"cut"`
	Phases     map[v1alpha1.Phase]int `json:"phases"`
	Clusters   map[string]int         `json:"clusters"`
	Namespaces map[string]int         `json:"namespaces"`
	// OpenOn has, for each worker, the number of runs with an open attempt there.
	OpenOn map[string]int `json:"openOn"`

	all int
}

// NewCounts returns empty counts.
func NewCounts() Counts {
	return Counts{Phases: map[v1alpha1.Phase]int{}, Clusters: map[string]int{}, Namespaces: map[string]int{}, OpenOn: map[string]int{}}
}

// Add counts a run by these parts of its Card, and reports whether there was room for it.
func (c *Counts) Add(phase v1alpha1.Phase, cluster, namespace, tokens string) bool {
	if c.all++; c.all > MaxCounted {
		c.Cut = true
		return false
	}
	c.Phases[phase]++
	c.Clusters[cluster]++
	c.Namespaces[namespace]++
	for token := range strings.FieldsSeq(tokens) {
		if worker, found := strings.CutPrefix(token, OpenOnToken("")); found {
			c.OpenOn[worker]++
		}
	}
	return true
}

// Page returns the listing of the rows that follow the search's cursor. If there is a next page, rows must
// have one more than Limit.
func (s Search) Page(rows []Summary, counts Counts) *Listing {
	listing := &Listing{Items: append([]Summary{}, rows[:min(len(rows), s.Limit)]...), Counts: counts, Completeness: usage.Lacking()}
	if len(rows) > s.Limit {
		listing.Next = After(s.After.Rows+s.Limit, rows[s.Limit-1]).String()
	}
	return listing
}
