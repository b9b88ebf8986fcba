package model

import (
	"cmp"
	"math"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// maxTrimmedDevices is the schema's limit.
const maxTrimmedDevices = 64

// Hours is a length of time, and that time multiplied by the devices which were held in it.
type Hours struct {
	Run     float64
	Devices Devices
}

func (h *Hours) add(hours float64, devices Devices) {
	if h.Devices == nil {
		h.Devices = Devices{}
	}
	h.Run += hours
	h.Devices.Add(devices, hours)
}

// AttemptUsage is what one attempt held within a window.
type AttemptUsage struct {
	// Attempt is nil for all the trimmed ones, and for any that the hub missed.
	Attempt *v1alpha1.Attempt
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
func Measure(run *v1alpha1.MLRun, window Span, now time.Time, seenUntil SeenUntil) (usage Usage) {
	inWindow, status := Between(window.From, earlier(window.To, now)), &run.Status
	account := AccountOf(run, now, seenUntil)
	waiting, unseen := account.Waiting.Within(inWindow), account.Unseen.Within(inWindow)
	for _, attempt := range account.Attempts {
		lost := inWindow
		if !isLost(status, attempt.Attempt) {
			lost = inWindow.Without(Between(time.Time{}, account.Life.To)) // It ran on after a cancellation.
		}
		usage.Attempts = append(usage.Attempts, measureAttempt(status, attempt, inWindow, lost, now))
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
		missed.Unknown.add(hours, DevicesOf(status.PodSets))
		usage.Attempts = append(usage.Attempts, missed)
	}
	usage.QueueHours += waiting.Hours()
	return usage
}

func measureAttempt(status *v1alpha1.MLRunStatus, account AttemptAccount, inWindow, lost Spans, now time.Time) AttemptUsage {
	usage := AttemptUsage{Attempt: account.Attempt}
	for _, interval := range attemptIntervals(status, account, now) {
		during := Spans{interval.Span}.Within(inWindow)
		hours := during.Hours()
		if hours == 0 {
			continue
		}
		switch held, atMost := DevicesOf(interval.Held), DevicesOf(interval.AtMost); {
		case interval.Holds():
			usage.Held.add(hours, held)
			usage.Lost.add(during.Within(lost).Hours(), held)
			for device := range atMost {
				atMost[device] -= held[device]
			}
			usage.Unknown.add(0, nil)
			usage.Unknown.Devices.Add(atMost, hours)
		case interval.Activity == Unknown:
			usage.Unknown.add(hours, atMost)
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
	switch {
	case inside == 0:
	case len(bounds.Without(inWindow)) == 0:
		usage.Held.add(sum, mean)
		usage.Lost.add(sum, mean)
		if trimmed.Untimed > 0 {
			usage.Unknown.add(max(0, inside-sum), DevicesOf(status.PodSets))
		}
		return usage, trimmed.Untimed == 0
	case trimmed.Untimed > 0:
		usage.Unknown.add(inside, DevicesOf(status.PodSets))
	default:
		usage.Unknown.add(min(inside, sum), mean)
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
	usage := measureAttempt(status, account, account.Held, nil, now)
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
