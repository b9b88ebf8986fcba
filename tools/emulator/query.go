package emulator

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	// termPattern matches a filter's first comparison and whatever follows its AND.
	termPattern  = regexp.MustCompile(`^(\w+)\s*(<=|>=|<|>|=)\s*("(?:[^"\\]|\\.)*"|[\w-]+)(?:\s+AND\s+(.+))?$`)
	orderPattern = regexp.MustCompile(`^(\w+)(?:\s+(asc|desc))?$`)
)

// column returns the reader of a field that lists can filter and sort by, or nil.
func column(name string) func(*revision) string {
	switch name {
	case "create_time":
		return func(r *revision) string { return timestamp(r.created) }
	case "update_time":
		return func(r *revision) string { return timestamp(r.updated) }
	case "run_id":
		return func(r *revision) string { return r.key.id }
	case "run_set":
		return func(r *revision) string { return text(r.fields, "runSet") }
	case "display_name":
		return func(r *revision) string { return text(r.fields, "displayName") }
	case "state":
		return func(r *revision) string { return "STATE_" + text(r.fields, "runPhase") }
	}
	return nil
}

type predicate func(*revision) bool

// parseFilter takes comparisons joined by AND, a subset of the service's grammar.
func parseFilter(filter string) (predicate, error) {
	var terms []predicate
	for rest := strings.TrimSpace(filter); rest != ""; {
		m := termPattern.FindStringSubmatch(rest)
		if m == nil {
			return nil, fmt.Errorf("filter: expected comparisons joined by AND at %q", rest)
		}
		term, err := parseTerm(m[1], m[2], m[3])
		if err != nil {
			return nil, fmt.Errorf("filter: %w", err)
		}
		terms, rest = append(terms, term), m[4]
	}
	return func(r *revision) bool {
		return !slices.ContainsFunc(terms, func(holds predicate) bool { return !holds(r) })
	}, nil
}

func parseTerm(field, operator, value string) (predicate, error) {
	if unquoted, err := strconv.Unquote(value); err == nil {
		value = unquoted
	}
	read := column(field)
	switch {
	case read == nil:
		return nil, fmt.Errorf("unsupported field %q", field)
	case strings.HasSuffix(field, "_time"):
		t, err := time.Parse(time.RFC3339, value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field, err)
		}
		value = timestamp(t)
	case operator != "=":
		return nil, fmt.Errorf("%s takes only =, not %s", field, operator)
	case field == "state" && !slices.Contains([]string{"STATE_ACTIVE", "STATE_COMPLETED", "STATE_FAILED"}, value):
		return nil, fmt.Errorf("unknown state %q", value)
	}
	return func(r *revision) bool {
		switch got := read(r); {
		case got < value:
			return strings.Contains(operator, "<")
		case got > value:
			return strings.Contains(operator, ">")
		}
		return strings.Contains(operator, "=")
	}, nil
}

// order sorts a list by one field, and then by ID.
type order struct {
	read       func(*revision) string
	descending bool
}

// position is a run's place in an order.
type position struct{ Value, ID string }

func parseOrder(orderBy string) (order, error) {
	m := orderPattern.FindStringSubmatch(cmp.Or(strings.TrimSpace(orderBy), "run_id"))
	if m == nil || column(m[1]) == nil {
		return order{}, fmt.Errorf("orderBy must be one supported field and an optional desc, not %q", orderBy)
	}
	return order{read: column(m[1]), descending: m[2] == "desc"}, nil
}

func (o order) position(r *revision) position { return position{o.read(r), r.key.id} }

func (o order) compare(a, b position) int {
	if o.descending {
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(a.ID, b.ID))
}
