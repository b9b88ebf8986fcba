// Package dates reads dates and times as people type them.
package dates

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"runhub.dev/runhub/internal/usage"
)

var (
	agoPattern = regexp.MustCompile(`^-?(\d{1,5}) ?(h|hours?|d|days?|w|weeks?)(?: ago)?$`)
	// clockPattern splits off a time of day, with its zone.
	clockPattern   = regexp.MustCompile(`^(.*\d)(?:t|,? )(\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)? ?([a-z]*) ?([+-]\d\d(?::?\d\d)?)?$`)
	yearLast       = regexp.MustCompile(`^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)$`)
	ordinalPattern = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)
	weekdayPattern = regexp.MustCompile(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? `)
	// unixPattern is what date(1) prints, with the year last.
	unixPattern = regexp.MustCompile(`^([a-z]+ \d{1,2}) (\d\d:.*) (\d{4})$`)

	periodPattern  = regexp.MustCompile(`^(this|last|next)[ -](week|month|quarter|year)$`)
	quarterPattern = regexp.MustCompile(`^(?:(\d{4})[-/ ]?q([1-4])|q([1-4])[-/ ]?(\d{4}))$`)

	errNotADate = errors.New("is not a date; write one such as 2026-03-31, 2026-03-31T09:00:00Z, \"31 Mar 2026\", 2026-Q1, \"last month\" or 7d")
)

// ParseTime reads a date or a time. A date is its first instant, and without an offset both are in
// the zone. It refuses what could be read in two ways.
func ParseTime(text string, now time.Time, zone *time.Location) (time.Time, error) {
	parsed, err := parseTime(strings.ToLower(strings.Join(strings.Fields(text), " ")), now.In(zone))
	parsed = parsed.UTC()
	if err == nil && (parsed.Year() < 0 || parsed.Year() > 9999) { // An offset can push the year out of the range that JSON allows.
		err = errNotADate
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("%q %w", text, err)
	}
	return parsed, nil
}

func parseTime(text string, now time.Time) (time.Time, error) {
	year, month, day := now.Date()
	switch text {
	case "now":
		return now, nil
	case "today":
		return usage.Midnight(year, month, day, now.Location()), nil
	case "yesterday":
		return usage.Midnight(year, month, day-1, now.Location()), nil
	case "tomorrow":
		return usage.Midnight(year, month, day+1, now.Location()), nil
	}
	if parts := periodPattern.FindStringSubmatch(text); parts != nil {
		return startOf(parts[2], map[string]int{"last": -1, "next": 1}[parts[1]], now), nil
	}
	if parts := quarterPattern.FindStringSubmatch(text); parts != nil {
		year, _ := strconv.Atoi(parts[1] + parts[4])
		quarter, _ := strconv.Atoi(parts[2] + parts[3])
		return usage.Midnight(year, time.Month(3*quarter-2), 1, now.Location()), nil
	}
	if parts := agoPattern.FindStringSubmatch(text); parts != nil {
		count, _ := strconv.Atoi(parts[1])
		days := map[byte]int{'d': 1, 'w': 7}[parts[2][0]]
		if days == 0 {
			return now.Add(-time.Duration(count) * time.Hour), nil
		}
		return now.AddDate(0, 0, -count*days), nil
	}
	text = unixPattern.ReplaceAllString(weekdayPattern.ReplaceAllString(text, ""), "$1 $3 $2")
	parts := clockPattern.FindStringSubmatch(text)
	if parts == nil {
		date, err := parseDate(text)
		return usage.Midnight(date.Year(), date.Month(), date.Day(), now.Location()), err
	}
	date, err := parseDate(parts[1])
	if err != nil {
		return date, err
	}
	at, zone, err := parseClock(parts[2], parts[3], parts[4], parts[5])
	return time.Date(date.Year(), date.Month(), date.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), cmp.Or(zone, now.Location())), err
}

// startOf returns the start of the present week, month, quarter or year, moved forward by `later` such periods.
func startOf(period string, later int, now time.Time) time.Time {
	year, month, day := now.Date()
	if period == "week" {
		return usage.Midnight(year, month, day-usage.DaysSinceMonday(now)+7*later, now.Location())
	}
	months := map[string]time.Month{"month": 1, "quarter": 3, "year": 12}[period]
	return usage.Midnight(year, month-(month-1)%months+months*time.Month(later), 1, now.Location())
}

func parseDate(text string) (time.Time, error) {
	if parts := yearLast.FindStringSubmatch(text); parts != nil {
		return parseYearLast(parts[1], parts[2], parts[3])
	}
	words := strings.FieldsFunc(ordinalPattern.ReplaceAllString(text, "$1"), func(r rune) bool { return strings.ContainsRune(" ,-/.", r) })
	for i, word := range words {
		if word == "sept" {
			words[i] = "sep"
		}
	}
	return parseAny(strings.Join(words, " "),
		"2006 1 2", "2006 1", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2", "Jan 2006", "January 2006")
}

func parseYearLast(first, second, year string) (time.Time, error) {
	if len(year) < 4 {
		return time.Time{}, errors.New("is ambiguous, as any part could be the year; write it in full, as in 2026-03-31")
	}
	dayFirst, dayErr := parseAny(year+" "+second+" "+first, "2006 1 2")
	monthFirst, monthErr := parseAny(year+" "+first+" "+second, "2006 1 2")
	switch {
	case dayErr != nil:
		return monthFirst, monthErr
	case monthErr == nil && !dayFirst.Equal(monthFirst):
		return time.Time{}, fmt.Errorf("is ambiguous; write %s or %s", dayFirst.Format(time.DateOnly), monthFirst.Format(time.DateOnly))
	}
	return dayFirst, nil
}

// parseClock returns a time of day, and its zone if it names one.
func parseClock(clock, half, zone, offset string) (at time.Time, _ *time.Location, err error) {
	if zone != "" && zone != "z" && zone != "utc" && zone != "gmt" {
		return at, nil, errors.New("is ambiguous, as the names of time zones repeat; write an offset, such as +02:00, or Z")
	}
	layouts := []string{"15:04", "15:04:05"}
	if half != "" {
		layouts = []string{"3:04pm", "3:04:05pm"}
	}
	if at, err = parseAny(clock+half, layouts...); err != nil || zone+offset == "" {
		return at, nil, err
	}
	ahead, err := parseAny(cmp.Or(offset, "+00"), "-07", "-0700", "-07:00")
	_, seconds := ahead.Zone()
	return at, time.FixedZone("", seconds), err
}

func parseAny(text string, layouts ...string) (time.Time, error) {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, errNotADate
}
