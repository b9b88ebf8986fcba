package dates

import (
	"strconv"
	"strings"
	"testing"
	"time"
)

// FuzzParseTime checks that a time is read as the standard library reads RFC 3339, that spacing does
// not matter, and that what is read can be written in JSON and read again.
func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{
		"2026-03-31T09:00:00.5+02:00", "2026-03", "31st Mar 2026, 9:30 pm UTC", "Tue Mar 31 09:00:00 UTC 2026", "13/3/2026", "3/4/2026", "7 days ago", "today",
		"9999-12-31T23:00:00-02:00",
	} {
		f.Add(seed)
	}
	now := time.Date(2026, 4, 1, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseTime(text, now, time.UTC)
		if err != nil {
			if !got.IsZero() || !strings.HasPrefix(err.Error(), strconv.Quote(text)) {
				t.Errorf("got %v and %q, want only an error that quotes the text", got, err)
			}
			return
		}
		if standard, err := time.Parse(time.RFC3339, text); err == nil && !standard.Equal(got) || got.Location() != time.UTC {
			t.Errorf("%q is %v; in RFC 3339 it is %v", text, got, standard)
		}
		printed, err := got.MarshalText()
		if err != nil {
			t.Fatalf("%q is %v: %v", text, got, err)
		}
		for _, same := range []string{string(printed), " " + strings.ReplaceAll(text, " ", "\t ") + "\n"} {
			if again, err := ParseTime(same, now, time.UTC); err != nil || !again.Equal(got) {
				t.Errorf("%q is %v, but %q is %v, %v", text, got, same, again, err)
			}
		}
	})
}
