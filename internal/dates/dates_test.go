package dates

import (
	"strings"
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 4, 11, 1, 30, 0, 0, time.FixedZone("", 2*60*60)) // Still the 10th in UTC.
	for want, spellings := range map[string][]string{
		"2026-03-31T00:00:00Z": {
			"2026-03-31", " 2026-3-31 ", "2026/03/31", "2026.03.31", "20260331", "31/03/2026", "3/31/2026", "31.03.2026", "31-03-2026",
			"31 Mar 2026", "31-MAR-2026", "31st March 2026", "March 31, 2026", "Mar. 31 2026", "Tuesday, 31 March 2026", "31\u00a0Mar\u00a02026", "2026-03-31 12:00 AM",
		},
		"2026-03-31T21:05:00Z": {
			"2026-03-31T21:05:00Z", "2026-03-31T21:05:00.000Z", "2026-03-31 21:05", "2026-03-31 21:05:00 UTC", "2026-03-31T23:05:00+02:00", "2026-04-01T02:35+0530",
			"2026-03-31 14:05 -07", "3/31/2026 9:05 PM", "March 31, 2026, 9:05pm", "Tue, 31 Mar 2026 21:05:00 GMT", "Tue Mar 31 21:05:00 UTC 2026",
		},
		"2026-09-01T00:00:00Z": {"2026-09", "Sep 2026", "September 2026", "1 Sept 2026"},
		"2026-04-04T00:00:00Z": {"04/04/2026"},
		"2026-04-10T23:30:00Z": {"now", "0h"},
		"2026-04-10T00:00:00Z": {"Today"},
		"2026-04-09T00:00:00Z": {"yesterday"},
		"2026-04-11T00:00:00Z": {"tomorrow"},
		"2026-04-03T23:30:00Z": {"7d", "-7d", "1w", "168h", "7 days ago"},
	} {
		for _, text := range spellings {
			if got, err := ParseTime(text, now, time.UTC); err != nil || got.Format(time.RFC3339) != want {
				t.Errorf("%q is %v, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestParseTimeRefuses(t *testing.T) {
	for why, spellings := range map[string][]string{
		"write 2026-04-03 or 2026-03-04": {"03/04/2026", "3.4.2026", "03-04-2026 10:00"},
		"any part could be the year":     {"26-03-31", "31/03/26"},
		"names of time zones repeat":     {"2026-03-31 09:00 CST", "Tue Mar 31 09:00:00 IST 2026"},
		"is not a date":                  {"", "soon", "2026", "46112", "3m", "31 Mar", "2026-02-30", "2026-31-03", "13/13/2026", "2026-03-31 25:00", "2026-03-31 13:00 pm"},
	} {
		for _, text := range spellings {
			if got, err := ParseTime(text, time.Unix(0, 0), time.UTC); err == nil || !strings.Contains(err.Error(), why) {
				t.Errorf("%q is %v, %v; want an error with %q", text, got, err, why)
			}
		}
	}
}

func TestPeriodsAndZones(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2026, 3, 31, 22, 30, 0, 0, time.UTC) // In Berlin it is Wednesday, the 1st of April.
	for want, spellings := range map[string][]string{
		"2026-04-01T00:00:00+02:00": {"today", "this month", "This Quarter", "2026-Q2", "q2 2026", "2026Q2", "2026-04-01"},
		"2026-03-01T00:00:00+01:00": {"last month", "last-month", "2026-03"},
		"2026-01-01T00:00:00+01:00": {"last quarter", "this year", "Q1/2026"},
		"2025-01-01T00:00:00+01:00": {"last year"},
		"2026-07-01T00:00:00+02:00": {"next quarter"},
		"2026-03-23T00:00:00+01:00": {"last week"},
		"2026-03-29T09:00:00+02:00": {"2026-03-29 09:00", "2026-03-29T07:00Z", "2026-03-29 03:00 -04"},
	} {
		for _, text := range spellings {
			if got, err := ParseTime(text, now, berlin); err != nil || got.In(berlin).Format(time.RFC3339) != want {
				t.Errorf("%q is %v, %v; want %s", text, got, err, want)
			}
		}
	}
}
