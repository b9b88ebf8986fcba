package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// maxDays is a century, which leaves room to add durations without overflow.
	maxDays = 36500
)

// Duration is written as in Go, such as 90s or 1h30m, and may start with whole days, such as 35d.
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	invalid := fmt.Errorf("%q is not a duration; write a number and a unit, such as 30s, 5m, 12h or 35d", text)
	var days uint64
	rest := string(text)
	if before, after, found := strings.Cut(rest, "d"); found {
		var err error
		if days, err = strconv.ParseUint(before, 10, 32); err != nil || strings.HasPrefix(after, "-") {
			return invalid
		}
		if rest = after; rest == "" {
			rest = "0"
		}
	}
	parsed, err := time.ParseDuration(rest)
	if err != nil {
		return invalid
	}
	if days > maxDays || parsed > time.Duration(maxDays-days)*day {
		return fmt.Errorf("%q is too long; the most is %dd", text, maxDays)
	}
	d.Duration = time.Duration(days)*day + parsed
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) {
	if d.Duration > 0 && d.Duration%day == 0 {
		return fmt.Appendf(nil, "%dd", d.Duration/day), nil
	}
	text := d.String()
	for _, idle := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, idle) {
			text = text[:len(text)-2]
		}
	}
	return []byte(text), nil
}
