package model

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// maxTrimmedDevices is the schema's limit.
const maxTrimmedDevices = 64

// Hours is a length of time, and that time multiplied by the devices which were held in it.
type Hours struct {
	Run     float64
	Devices Devices
	// CPU is the time multiplied by the CPUs that the pods asked for.
	CPU float64
}

func (h *Hours) add(hours float64, devices Devices, cpus float64) {
	if h.Devices == nil {
		h.Devices = Devices{}
	}
	h.Run, h.CPU = h.Run+hours, h.CPU+hours*cpus
	h.Devices.Add(devices, hours)
}

// AttemptUsage is what one attempt held within a window.
type AttemptUsage struct {
	// Attempt is nil for all the trimmed ones, and for any that the hub missed.
	Attempt *v1alpha1.Attempt
	// Flavor is set only by MeasureByFlavor, and only where it is known.
	Flavor string
	// Lost is the part of Held that does not count towards the run's result. Unknown is the most that
	// may have to be added to Held.
	Held, Lost, Unknown Hours
}

// Usage is what one run did within a window.
type Usage struct {
	Attempts []AttemptUsage
	// QueueHours is for how long the run was not over, and certainly held nothing.
	QueueHours float64
}

// Measure returns a run's usage within a window, up to now.
func Measure(run *v1alpha1.MLRun, window Span, now time.Time, seenUntil SeenUntil) Usage {
	return measure(run, window, now, seenUntil, func(i Interval) map[string]Interval { return map[string]Interval{"": i} })
}

// MeasureByFlavor is like Measure, with an AttemptUsage for each flavor of an attempt.
func MeasureByFlavor(run *v1alpha1.MLRun, window Span, now time.Time, seenUntil SeenUntil) Usage {
	return measure(run, window, now, seenUntil, func(whole Interval) map[string]Interval {
		if len(whole.AtMost) == 0 {
			return map[string]Interval{"": whole}
		}
		parts := map[string]Interval{}
		for _, set := range whole.AtMost {
			part, other := whole, func(s v1alpha1.PodSet) bool { return FlavorOf(s) != FlavorOf(set) }
			part.Held, part.AtMost = slices.DeleteFunc(slices.Clone(whole.Held), other), slices.DeleteFunc(slices.Clone(whole.AtMost), other)
			parts[FlavorOf(set)] = part
		}
		return parts
	})
}

// FlavorOf returns the flavor under which a pod set is counted, which is that of its accelerator if it has one.
func FlavorOf(set v1alpha1.PodSet) string {
	if len(set.Flavors) == 0 {
		return ""
	}
	return set.Flavors[0]
}

func cpusOf(sets []v1alpha1.PodSet) (cpus float64) {
	for _, set := range sets {
		cpus += float64(set.Pods) * set.Requests.Cpu().AsApproximateFloat64()
	}
	return cpus
}

func measure(run *v1alpha1.MLRun, window Span, now time.Time, seenUntil SeenUntil, divide func(Interval) map[string]Interval) (usage Usage) {
	inWindow, status := Between(window.From, earlier(window.To, now)), &run.Status
	account := AccountOf(run, now, seenUntil)
	waiting, unseen := account.Waiting.Within(inWindow), account.Unseen.Within(inWindow)
	for _, attempt := range account.Attempts {
		lost := inWindow
		if !isLost(status, attempt.Attempt) {
			lost = inWindow.Without(Between(time.Time{}, account.Life.To)) // It ran on after a cancellation.
		}
		byFlavor := map[string][]Interval{}
		for _, interval := range attemptIntervals(status, attempt, now) {
			for flavor, part := range divide(interval) {
				byFlavor[flavor] = append(byFlavor[flavor], part)
			}
		}
		if len(byFlavor) == 0 {
			byFlavor[""] = nil
		}
		for _, flavor := range slices.Sorted(maps.Keys(byFlavor)) {
			sum := measureIntervals(byFlavor[flavor], inWindow, lost)
			sum.Attempt, sum.Flavor = attempt.Attempt, flavor
			usage.Attempts = append(usage.Attempts, sum)
		}
	}

	if trimmed := status.Totals.Trimmed; trimmed.Attempts > 0 {
		bounds := trimmedBounds(trimmed, account.Life)
		sum, exact := measureTrimmed(status, bounds, inWindow)
		usage.Attempts = append(usage.Attempts, sum)
		if gaps := waiting.Within(bounds); exact && gaps.Hours() == bounds.Hours() {
			usage.QueueHours = max(0, gaps.Hours()-sum.Held.Run) // No kept attempt ran among them.
		}
		waiting, unseen = waiting.Without(bounds), unseen.Without(bounds)
	}
	if hours := unseen.Hours(); hours > 0 {
		var missed AttemptUsage
		missed.Unknown.add(hours, DevicesOf(status.PodSets), cpusOf(status.PodSets))
		usage.Attempts = append(usage.Attempts, missed)
	}
	usage.QueueHours += waiting.Hours()
	return usage
}

func measureIntervals(intervals []Interval, inWindow, lost Spans) (usage AttemptUsage) {
	for _, interval := range intervals {
		during := Spans{interval.Span}.Within(inWindow)
		hours := during.Hours()
		if hours == 0 {
			continue
		}
		switch held, atMost := DevicesOf(interval.Held), DevicesOf(interval.AtMost); {
		case interval.Holds():
			usage.Held.add(hours, held, cpusOf(interval.Held))
			usage.Lost.add(during.Within(lost).Hours(), held, cpusOf(interval.Held))
			for device := range atMost {
				atMost[device] -= held[device]
			}
			usage.Unknown.add(0, nil, 0)
			usage.Unknown.CPU += hours * (cpusOf(interval.AtMost) - cpusOf(interval.Held))
			usage.Unknown.Devices.Add(atMost, hours)
		case interval.Activity == Unknown:
			usage.Unknown.add(hours, atMost, cpusOf(interval.AtMost))
		}
	}
	return usage
}

// isLost reports whether an attempt's work does not count towards the run's result.
func isLost(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) bool {
	return a.Number != status.CanonicalAttempt || !status.Phase.Final() && !a.Open() && a.Result.Phase == ""
}

func trimmedBounds(trimmed v1alpha1.TrimmedAttempts, life Span) Spans {
	if trimmed.From != nil && trimmed.Until != nil {
		return Between(trimmed.From.Time, trimmed.Until.Time)
	}
	return Between(life.From, life.To)
}

// measureTrimmed has only a sum and its bounds, so it cannot split the sum at the window's edge.
func measureTrimmed(status *v1alpha1.MLRunStatus, bounds, inWindow Spans) (usage AttemptUsage, exact bool) {
	trimmed := status.Totals.Trimmed
	inside, sum, mean := bounds.Within(inWindow).Hours(), (time.Duration(trimmed.Seconds) * time.Second).Hours(), meanOfTrimmed(status)
	cpus := cpusOf(status.PodSets) // The totals have no CPUs of their own.
	switch {
	case inside == 0:
	case len(bounds.Without(inWindow)) == 0:
		usage.Held.add(sum, mean, cpus)
		usage.Lost.add(sum, mean, cpus)
		if trimmed.Untimed > 0 {
			usage.Unknown.add(max(0, inside-sum), DevicesOf(status.PodSets), cpus)
		}
		return usage, trimmed.Untimed == 0
	case trimmed.Untimed > 0:
		usage.Unknown.add(inside, DevicesOf(status.PodSets), cpus)
	default:
		usage.Unknown.add(min(inside, sum), mean, cpus)
	}
	return usage, false
}

// meanOfTrimmed returns how many devices the trimmed attempts held on average.
func meanOfTrimmed(status *v1alpha1.MLRunStatus) Devices {
	trimmed := status.Totals.Trimmed
	if len(trimmed.Devices) == 0 {
		return DevicesOf(status.PodSets)
	}
	mean := Devices{}
	for _, held := range trimmed.Devices {
		mean[Device{held.Name, held.Class}] = float64(held.Seconds) / float64(max(trimmed.Seconds, 1))
	}
	return mean
}

// Trim returns a run's totals of trimmed attempts, with one more attempt in them.
func Trim(run *v1alpha1.MLRun, status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt, now time.Time) v1alpha1.TrimmedAttempts {
	trimmed, submitted := status.Totals.Trimmed, run.Spec.Source.CreatedAt.Time
	from, until := Later(Started(a), submitted), cmp.Or(a.EndedAt, Stamp(now))
	// Totals that were begun without bounds stay without.
	if first := trimmed.Attempts == 0; first || trimmed.From != nil && trimmed.Until != nil {
		if first || from.Before(trimmed.From.Time) {
			trimmed.From = Stamp(from)
		}
		if first || until.After(trimmed.Until.Time) {
			trimmed.Until = until
		}
	}
	trimmed.Attempts++
	trimmed.Through.Time = Later(Began(a), Later(trimmed.Through.Time, submitted))

	account := attemptAccount(a, submitted, now, now)
	usage := measureIntervals(attemptIntervals(status, account, now), account.Held, nil)
	if a.Open() || a.EndUnseen || a.StartedAt == nil || len(account.Unknown)+len(usage.Unknown.Devices) > 0 {
		trimmed.Untimed++
		return trimmed
	}
	seconds := Devices{}
	seconds.Add(meanOfTrimmed(status), float64(trimmed.Seconds))
	seconds.Add(usage.Held.Devices, time.Hour.Seconds())
	if len(seconds) == 0 {
		for device := range DevicesOf(status.PodSets) {
			seconds[device] = 0 // An empty list would mean that it held all of these.
		}
	}
	trimmed.Seconds, trimmed.Devices = trimmed.Seconds+int64(math.Round(usage.Held.Run*time.Hour.Seconds())), nil
	for _, device := range seconds.Sorted()[:min(len(seconds), maxTrimmedDevices)] {
		trimmed.Devices = append(trimmed.Devices, v1alpha1.DeviceTime{Name: device.Name, Class: device.Class, Seconds: int64(math.Round(seconds[device]))})
	}
	return trimmed
}

// Began places an attempt in time, by the best that is known of it.
func Began(a *v1alpha1.Attempt) time.Time {
	return TimeOf(cmp.Or(a.CreatedAt, a.AdmittedAt, a.EndedAt))
}

// Started returns when an attempt first had pods or, if that is unknown, when it Began.
func Started(a *v1alpha1.Attempt) time.Time { return cmp.Or(TimeOf(a.StartedAt), Began(a)) }
