package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/internal/dates"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

// selectionFlags are the flags by which `runs` and `usage` select a time window, users and kinds.
type selectionFlags struct {
	from, to, zone string
	users, kinds   []string
}

func newWindowFlags(cmd *cobra.Command, from, to string) *selectionFlags {
	f, flags := &selectionFlags{}, cmd.Flags()
	flags.StringVar(&f.from, "from", from, `start of the window: a date, a time, today, "last month", 2026-Q1, or a span ago such as 12h or 7d`)
	flags.StringVar(&f.to, "to", to, "end of the window, which is not part of it")
	flags.StringVar(&f.zone, "timezone", "UTC", "time zone of dates that have no offset, and of days, weeks and months, such as Europe/Berlin")
	return f
}

func newSelectionFlags(cmd *cobra.Command, from, to string) *selectionFlags {
	f, flags := newWindowFlags(cmd, from, to), cmd.Flags()
	flags.StringArrayVar(&f.users, "user", nil, `only the runs that this user submitted, or "(unknown)"; repeat it for several`)
	flags.StringSliceVar(&f.kinds, "kind", nil, "only the runs of these kinds, such as jobset or job")
	return f
}

// narrow adds the flags to a filter, and returns their time zone.
func (f *selectionFlags) narrow(filter *query.Filter, now time.Time) (zone *time.Location, err error) {
	if zone, err = usage.ParseZone(f.zone); err != nil {
		return nil, fmt.Errorf("--timezone: %w", err)
	}
	filter.Users = f.users
	for _, kind := range f.kinds {
		filter.Kinds = append(filter.Kinds, strings.TrimSpace(kind))
	}
	filter.Window, err = f.window(now, zone)
	return zone, err
}

func (f *selectionFlags) window(now time.Time, zone *time.Location) (window model.Span, err error) {
	if f.from != "" {
		if window.From, err = dates.ParseTime(f.from, now, zone); err != nil {
			return window, fmt.Errorf("--from: %w", err)
		}
	}
	if f.to == "" {
		return window, nil
	}
	if window.To, err = dates.ParseTime(f.to, now, zone); err != nil {
		return window, fmt.Errorf("--to: %w", err)
	}
	if window.From.Before(window.To) {
		return window, nil
	}
	advice := "give a --from that is before --to"
	if window.From.Equal(window.To) {
		advice = "--to is not part of it, so for one day, month or quarter name the next"
	}
	return window, fmt.Errorf("the window from %s to %s is empty; %s", window.From.In(zone).Format(time.RFC3339), window.To.In(zone).Format(time.RFC3339), advice)
}

// warnOf prints an answer's omissions on standard error, so that a person sees them when the output goes to a program.
func warnOf(cmd *cobra.Command, c usage.Completeness) {
	for _, omission := range c.Omissions {
		say(cmd, "Warning: "+omission.Message)
	}
}
