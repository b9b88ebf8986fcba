package usage

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	agoPattern = regexp.MustCompile(`^-?(\d{1,5}) ?(h|hours?|d|days?|w|weeks?)(?: ago)?$`)
	// clockPattern splits off a time of day, with its zone.
	clockPattern   = regexp.MustCompile(`^(.*\d)(?:t|,? )(\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)? ?([a-z]*) ?([+-]\d\d(?::?\d\d)?)?$`)
	yearLast       = regexp.MustCompile(`^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)$`)
	ordinalPattern = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)
	weekdayPattern = regexp.MustCompile(`^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? `)
	// unixPattern is what date(1) prints, with the year last.
	unixPattern = regexp.MustCompile(`^([a-z]+ \d{1,2}) (\d\d:.*) (\d{4})$`)

	errNotADate = errors.New("is not a date; write one such as 2026-03-31, 2026-03-31T09:00:00Z, \"31 Mar 2026\", today or 7d")
)

// ParseTime reads a date or a time. A date is its first instant, and without an offset both are in
// UTC. It refuses what could be read in two ways.
func ParseTime(text string, now time.Time) (time.Time, error) {
	parsed, err := parseTime(strings.ToLower(strings.Join(strings.Fields(text), " ")), now.UTC())
	if err == nil && (parsed.Year() < 0 || parsed.Year() > 9999) { // An offset can do that, and JSON cannot hold it.
		err = errNotADate
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("%q %w", text, err)
	}
	return parsed, nil
}

func parseTime(text string, now time.Time) (time.Time, error) {
	switch today := now.Truncate(day); text {
	case "now":
		return now, nil
	case "today":
		return today, nil
	case "yesterday":
		return today.Add(-day), nil
	case "tomorrow":
		return today.Add(day), nil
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
		return parseDate(text)
	}
	date, err := parseDate(parts[1])
	if err != nil {
		return date, err
	}
	sinceMidnight, err := parseClock(parts[2], parts[3], parts[4], parts[5])
	return date.Add(sinceMidnight), err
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

// parseClock returns how long after midnight UTC a time of day is.
func parseClock(clock, half, zone, offset string) (time.Duration, error) {
	if zone != "" && zone != "z" && zone != "utc" && zone != "gmt" {
		return 0, errors.New("is ambiguous, as the names of time zones repeat; write an offset, such as +02:00, or Z")
	}
	layouts := []string{"15:04", "15:04:05"}
	if half != "" {
		layouts = []string{"3:04pm", "3:04:05pm"}
	}
	at, err := parseAny(clock+half, layouts...)
	if err != nil {
		return 0, err
	}
	ahead, err := parseAny(cmp.Or(offset, "+00"), "-07", "-0700", "-07:00")
	_, seconds := ahead.Zone()
	return at.Sub(at.Truncate(day)) - time.Duration(seconds)*time.Second, err
}

func parseAny(text string, layouts ...string) (time.Time, error) {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, errNotADate
}
