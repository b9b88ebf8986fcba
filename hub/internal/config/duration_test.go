package config

import (
	"strings"
	"testing"
	"time"
)

func TestDuration(t *testing.T) {
	for text, tc := range map[string]struct {
		want    time.Duration
		printed string
	}{
		"0d":      {0, "0s"},
		"250ms":   {250 * time.Millisecond, "250ms"},
		"10s":     {10 * time.Second, "10s"},
		"90s":     {90 * time.Second, "1m30s"},
		"600s":    {10 * time.Minute, "10m"},
		"60m":     {time.Hour, "1h"},
		"1.5h":    {90 * time.Minute, "1h30m"},
		"1h0m10s": {time.Hour + 10*time.Second, "1h0m10s"},
		"48h":     {48 * time.Hour, "2d"},
		"1d12h":   {36 * time.Hour, "36h"},
		"36500d":  {36500 * 24 * time.Hour, "36500d"},
	} {
		t.Run(text, func(t *testing.T) {
			var got Duration
			if err := got.UnmarshalText([]byte(text)); err != nil || got.Duration != tc.want {
				t.Fatalf("read %v, %v; want %v", got, err, tc.want)
			}
			if printed, err := got.MarshalText(); err != nil || string(printed) != tc.printed {
				t.Errorf("printed %q, %v; want %q", printed, err, tc.printed)
			}
		})
	}
}

func TestDurationRefuses(t *testing.T) {
	const malformed, tooLong = "is not a duration", "the most is 36500d"
	for name, tc := range map[string]struct{ text, want string }{
		"nothing":                  {"", malformed},
		"no number":                {"d", malformed},
		"a word":                   {"35days", malformed},
		"weeks":                    {"2w", malformed},
		"a fraction of days":       {"1.5d", malformed},
		"negative days":            {"-1d", malformed},
		"a subtraction":            {"1d-1h", malformed},
		"days last":                {"1h1d", malformed},
		"a second past the most":   {"36500d1s", tooLong},
		"too many hours":           {"900000h", tooLong},
		"days that would overflow": {"213504d", tooLong},
	} {
		t.Run(name, func(t *testing.T) {
			var got Duration
			if err := got.UnmarshalText([]byte(tc.text)); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("read %v, %v; want %q", got, err, tc.want)
			}
		})
	}
}
