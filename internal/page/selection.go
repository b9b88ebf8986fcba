package page

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/dates"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

// defaultFrom is the default start of the window, the same as in `runhub usage`.
const defaultFrom = "30d"

func badRequest(err error) error { return api.Refusal(http.StatusBadRequest, "%v", err) }

// selection reads what a URL asks for, with dates as the command line takes them. It passes over a
// parameter that it does not know, as a chat program may add one to a link.
func (f frame) selection() (s search.Search, zone *time.Location, err error) {
	if !f.Everywhere && f.Namespace == "" {
		return s, nil, api.Refusal(http.StatusForbidden, "you may not read runs in any namespace that has some; ask for the role `view` or `runhub-viewer` in your team's")
	}
	if zone, err = usage.ParseZone(f.State.Get("timeZone")); err != nil {
		return s, nil, badRequest(err)
	}
	values := url.Values{"namespace": {f.Namespace}}
	for _, name := range []string{"q", "kind", "user", "labelSelector", "phase", "cluster", "group", "sort", "cursor"} {
		if texts := slices.DeleteFunc(slices.Clone(f.State[name]), func(text string) bool { return text == "" }); len(texts) > 0 {
			values[name] = texts
		}
	}
	for name, text := range map[string]string{"from": cmp.Or(f.State.Get("from"), defaultFrom), "to": f.State.Get("to")} {
		if text == "" {
			continue
		}
		at, err := dates.ParseTime(text, f.Now.Truncate(time.Second), zone)
		if err != nil {
			return s, nil, badRequest(fmt.Errorf("%s: %w", name, err))
		}
		values.Set(name, at.Format(time.RFC3339Nano))
	}
	if s, err = search.Parse(values); err != nil {
		return s, nil, badRequest(err)
	}
	if f.Selector != nil {
		requirements, _ := f.Selector.Requirements() // Only labels.Nothing() returns false.
		s.Labels = s.Labels.Add(requirements...)
	}
	return s, zone, nil
}

// report is what the views of usage and of reliability share.
type report struct {
	filter api.Filter
	zone   *time.Location
	// period is the unit by which the charts divide time, and periods are the resulting spans.
	period  usage.Key
	periods []period
}

type period struct {
	model.Span
	name string
}

// maxPeriods keeps a column a few pixels wide.
const maxPeriods = 130

func (f frame) report() (r report, err error) {
	s, zone, err := f.selection()
	if err != nil {
		return r, err
	}
	r.filter, r.zone = s.Filter, zone
	window := &r.filter.Window
	if window.To = cmp.Or(window.To, f.Now.Truncate(time.Second)); !window.From.Before(window.To) {
		return r, badRequest(errors.New("the window is empty; from has to be in the past"))
	}
	choices, most := []usage.Key{usage.ByHour, usage.ByDay, usage.ByWeek, usage.ByMonth, usage.ByQuarter}, maxPeriods/2
	if asked := usage.Key(f.State.Get("period")); asked.IsPeriod() {
		choices, most = []usage.Key{asked}, maxPeriods
	}
	for _, r.period = range choices {
		if r.periods = periodsOf(*window, r.period, zone, most+1); len(r.periods) <= most {
			return r, nil
		}
	}
	return r, badRequest(fmt.Errorf("the window has more than %d %ss; shorten it, or choose a longer period", most, r.period))
}

func periodsOf(window model.Span, key usage.Key, zone *time.Location, most int) (periods []period) {
	for from := window.From; from.Before(window.To) && len(periods) < most; {
		name, next := key.Period(from.In(zone))
		periods, from = append(periods, period{model.Span{From: from, To: model.Earlier(next, window.To)}, name}), next
	}
	return periods
}

// runsOf returns the address of the list that has the runs behind some figures. The key may be empty.
func (f frame) runsOf(span model.Span, key usage.Key, value string) string {
	group := ""
	if key != "" {
		group = string(key) + "=" + value
	}
	return f.At("/", "from", span.From.UTC().Format(time.RFC3339), "to", span.To.UTC().Format(time.RFC3339), "group", group, "by", "", "period", "", "measure", "")
}

// download answers with a table in CSV.
func (v visit) download(name string, write func(io.Writer) error) {
	v.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	v.w.Header().Set("Content-Disposition", `attachment; filename="runhub-`+name+`.csv"`)
	_ = write(v.w) // The browser may have gone.
}
