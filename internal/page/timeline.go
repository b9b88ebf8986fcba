package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/present"
)

const (
	// maxTicks is how many ticks of the time axis fit on a phone's screen.
	maxTicks = 5
	// thinnest is the least width of a bar, which keeps a few seconds visible in a run of days.
	thinnest percent = 0.4
	// labelRoom is the space that an attempt's number, or a tick's label, needs on its right.
	labelRoom percent = 7

	day = 24 * time.Hour
)

// percent is a share of the chart's width. As an SVG attribute it needs no inline style, which the
// content policy forbids.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

// chart is a run's life, with a lane for the manager and one for each worker.
type chart struct {
	From, To time.Time
	// Ongoing is true if To is now.
	Ongoing bool
	Lanes   []*lane
	Ticks   []mark
	// Legend has the activities that occur.
	Legend []string
}

type lane struct {
	Name    string
	Bars    []bar
	Numbers []mark
	// Stops mark the interruptions in the lane.
	Stops []mark
}

type bar struct {
	X, Width percent
	Activity string
	// Text describes the bar in words.
	Text string
}

type mark struct {
	X     percent
	Label string
}

func newChart(run *v1alpha1.MLRun, now time.Time, seenUntil model.SeenUntil) chart {
	history, status := model.Intervals(run, now, seenUntil), &run.Status
	c := chart{From: run.Spec.Source.CreatedAt.Time, To: now}
	c.Ongoing = status.EndedAt == nil || slices.ContainsFunc(status.Attempts, func(a v1alpha1.Attempt) bool { return a.Open() })
	if !c.Ongoing {
		c.To = status.EndedAt.Time
	}
	for _, interval := range history {
		if interval.To.After(c.To) {
			c.To = interval.To
		}
	}

	c.laneOf(nil)
	for i := range status.Attempts {
		a := &status.Attempts[i]
		l, began := c.laneOf(a), cmp.Or(a.StartedAt, a.CreatedAt, a.AdmittedAt, &run.Spec.Source.CreatedAt)
		x := min(c.x(began.Time), 100-labelRoom/2)
		if len(l.Numbers) == 0 || x-l.Numbers[len(l.Numbers)-1].X >= labelRoom {
			l.Numbers = append(l.Numbers, mark{x, fmt.Sprint("#", a.Number)})
		}
		for j := range a.Interruptions {
			l.Stops = append(l.Stops, mark{c.x(a.Interruptions[j].At.Time), present.InterruptionText(&a.Interruptions[j])})
		}
	}
	for _, interval := range history {
		l, x := c.laneOf(interval.Attempt), min(c.x(interval.From), 100-thinnest)
		l.Bars = append(l.Bars, bar{x, max(c.x(interval.To)-x, thinnest), spell(interval.Activity), describe(interval)})
	}
	for _, activity := range model.Activities() {
		if slices.ContainsFunc(history, func(s model.Interval) bool { return s.Activity == activity }) {
			c.Legend = append(c.Legend, spell(activity))
		}
	}
	step := tickStep(c.To.Sub(c.From))
	for at := c.From; len(c.Ticks) < maxTicks && c.x(at) < 100-labelRoom; at = at.Add(step) {
		c.Ticks = append(c.Ticks, mark{c.x(at), tickLabel(at.Sub(c.From), step)})
	}
	return c
}

// x returns the position of a time, clamped to the chart, since a worker's clock may differ from the manager's.
func (c *chart) x(at time.Time) percent {
	return min(100, max(0, percent(100*at.Sub(c.From).Seconds()/max(1, c.To.Sub(c.From).Seconds()))))
}

func (c *chart) laneOf(a *v1alpha1.Attempt) *lane {
	name := "(manager)"
	if a != nil && !a.Local {
		name = cmp.Or(a.Cluster, "(unknown)")
	}
	if i := slices.IndexFunc(c.Lanes, func(l *lane) bool { return l.Name == name }); i >= 0 {
		return c.Lanes[i]
	}
	c.Lanes = append(c.Lanes, &lane{Name: name})
	return c.Lanes[len(c.Lanes)-1]
}

// spell returns an activity as the text and the style sheet have it.
func spell(activity v1alpha1.Activity) string { return strings.ToLower(string(activity)) }

func describe(s model.Interval) string {
	who := "The run"
	if s.Attempt != nil {
		who = fmt.Sprint("Attempt ", s.Attempt.Number)
	}
	return fmt.Sprintf("%s: %s for %s, from %s UTC", who, spell(s.Activity), present.Age(s.From, s.To), utc(s.From))
}

// tickStep returns the shortest round step with which maxTicks ticks cover the whole duration.
func tickStep(whole time.Duration) time.Duration {
	for _, unit := range []time.Duration{time.Second, time.Minute, time.Hour} {
		counts := []int{1, 2, 5, 10, 15, 30}
		if unit == time.Hour {
			counts = []int{1, 2, 3, 6, 12}
		}
		for _, count := range counts {
			if step := time.Duration(count) * unit; step*maxTicks >= whole {
				return step
			}
		}
	}
	return ((whole-1)/maxTicks + day).Truncate(day)
}

// tickLabel keeps to the step's unit, so that an axis does not read 120m, 4h.
func tickLabel(offset, step time.Duration) string {
	unit, suffix := time.Second, "s"
	switch {
	case step >= day:
		unit, suffix = day, "d"
	case step >= time.Hour:
		unit, suffix = time.Hour, "h"
	case step >= time.Minute:
		unit, suffix = time.Minute, "m"
	}
	return fmt.Sprint(int64(offset/unit), suffix)
}
