package usage

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The hub's image has no time zones of its own.

	"k8s.io/apimachinery/pkg/util/validation"
)

// maxKeys bounds the work of a report. A table with more keys would be unreadable anyway.
const maxKeys = 6

// Key is one thing to group by.
type Key string

// The keys, besides label:KEY.
const (
	ByNamespace   Key = "namespace"
	ByUser        Key = "user"
	ByQueue       Key = "queue"
	ByCluster     Key = "cluster"
	ByAccelerator Key = "accelerator"
	ByFlavor      Key = "flavor"
	ByKind        Key = "kind"
	ByOutcome     Key = "outcome"
	ByCause       Key = "cause"
	ByHour        Key = "hour"
	ByDay         Key = "day"
	ByWeek        Key = "week"
	ByMonth       Key = "month"
	ByQuarter     Key = "quarter"
)

// Keys returns every Key except label:KEY.
func Keys() []Key {
	return []Key{ByNamespace, ByUser, ByQueue, ByCluster, ByAccelerator, ByFlavor, ByKind, ByOutcome, ByCause, ByHour, ByDay, ByWeek, ByMonth, ByQuarter}
}

func (k Key) label() (name string, found bool) { return strings.CutPrefix(string(k), "label:") }

// IsPeriod reports whether the key divides time.
func (k Key) IsPeriod() bool {
	return k == ByHour || k == ByDay || k == ByWeek || k == ByMonth || k == ByQuarter
}

// Period names the hour, the day, the ISO week, the month or the quarter of a time, in that time's zone, and says when the next begins.
func (k Key) Period(t time.Time) (name string, next time.Time) {
	year, month, day := t.Date()
	switch k {
	case ByHour: // The offset in the name tells the repeated hour apart when the clocks go back.
		start := t.Add(-time.Duration(t.Minute())*time.Minute - time.Duration(t.Second())*time.Second - time.Duration(t.Nanosecond()))
		return start.Format("2006-01-02T15:04Z07:00"), start.Add(time.Hour)
	case ByQuarter:
		quarter := (month + 2) / 3
		return fmt.Sprintf("%d-Q%d", year, quarter), Midnight(year, 3*quarter+1, 1, t.Location())
	case ByMonth:
		return t.Format("2006-01"), Midnight(year, month+1, 1, t.Location())
	case ByWeek:
		weekYear, week := t.ISOWeek()
		return fmt.Sprintf("%d-W%02d", weekYear, week), Midnight(year, month, day+7-DaysSinceMonday(t), t.Location())
	default:
		return t.Format(time.DateOnly), Midnight(year, month, day+1, t.Location())
	}
}

// DaysSinceMonday is zero on a Monday.
func DaysSinceMonday(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }

// Midnight returns the first instant of a day, also where a change of the clocks skips 00:00.
func Midnight(year int, month time.Month, day int, zone *time.Location) time.Time {
	start := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if start.Day() != time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Day() {
		_, start = start.ZoneBounds()
	}
	return start
}

// ParseZone reads the name of a time zone. The empty one is UTC.
func ParseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(strings.TrimSpace(name))
	if err != nil || zone == time.Local { // The hub's local time need not be the user's.
		return nil, fmt.Errorf("%.80q is not a time zone; write one such as Europe/Berlin, America/New_York or UTC", name)
	}
	return zone, nil
}

// Grouping is the keys of a report's rows, in the order of their columns.
type Grouping []Key

// ParseGrouping parses keys. Each text can hold several, separated by commas.
func ParseGrouping(texts ...string) (by Grouping, err error) {
	for word := range strings.SplitSeq(strings.Join(texts, ","), ",") {
		key := Key(strings.TrimSpace(word))
		name, isLabel := key.label()
		if !isLabel {
			key = Key(strings.ToLower(string(key)))
		}
		switch {
		case isLabel && len(validation.IsQualifiedName(name)) > 0:
			return nil, fmt.Errorf("%.80q is not a label's key; write one such as label:team", name)
		case !isLabel && !slices.Contains(Keys(), key):
			return nil, fmt.Errorf("cannot group by %.80q; use %s, or label:KEY for a label, as in label:team", word, strings.ReplaceAll(Grouping(Keys()).String(), ",", ", "))
		case slices.Contains(by, key):
		case len(by) == maxKeys:
			return nil, fmt.Errorf("cannot group by more than %d keys; leave some out", maxKeys)
		default:
			by = append(by, key)
		}
	}
	return by, nil
}

func (g Grouping) String() string {
	names := make([]string, len(g))
	for i, key := range g {
		names[i] = string(key)
	}
	return strings.Join(names, ",")
}

// MarshalText implements encoding.TextMarshaler.
func (g Grouping) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (g *Grouping) UnmarshalText(text []byte) (err error) {
	*g, err = ParseGrouping(string(text))
	return err
}
