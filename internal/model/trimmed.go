package model

import (
	"cmp"
	"math"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// This file keeps and reads the totals of the attempts that an MLRun has no room for.

// maxTrimmedDevices is the schema's limit.
const maxTrimmedDevices = 64

func trimmedBounds(trimmed v1alpha1.TrimmedAttempts, life Span) Spans {
	if trimmed.From != nil && trimmed.Until != nil {
		return Between(trimmed.From.Time, trimmed.Until.Time)
	}
	return Between(life.From, life.To)
}

// trimmedEntries returns the entries of a run's trimmed attempts for a window. Only their sum and its bounds are
// known, so the time counts as Unknown if the window's edge falls between the bounds.
func trimmedEntries(status *v1alpha1.MLRunStatus, bounds, waiting Spans, wanted []Share, window Span) (entries []Entry) {
	trimmed, inWindow := status.Totals.Trimmed, Between(window.From, window.To)
	inside, sum, mean := bounds.Within(inWindow).Hours(), (time.Duration(trimmed.Seconds) * time.Second).Hours(), meanOfTrimmed(status)
	cpus := cpusOf(status.PodSets) // The totals have no CPUs of their own.
	add := func(hours float64, activity v1alpha1.Activity, shares ...Share) {
		if hours > 0 {
			entries = append(entries, Entry{Span: Span{From: window.From}, Hours: hours, Activity: activity, Attempt: TrimmedAttempts, Lost: true, Shares: shares})
		}
	}
	untimed := newShare("", nil, DevicesOf(status.PodSets), 0, cpus)
	switch {
	case inside == 0:
	case len(bounds.Without(inWindow)) == 0:
		add(sum, v1alpha1.ActivityStarting, newShare("", mean, nil, cpus, 0)) // The totals do not say whether they ran.
		if trimmed.Untimed > 0 {
			add(inside-sum, Unknown, untimed)
		} else if waiting.Within(bounds).Hours() == bounds.Hours() { // No kept attempt ran among them.
			add(inside-sum, Waiting, wanted...)
		}
	case trimmed.Untimed > 0:
		add(inside, Unknown, untimed)
	default:
		add(min(inside, sum), Unknown, newShare("", nil, mean, 0, cpus))
	}
	return entries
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
	var usage AttemptUsage
	for _, interval := range attemptIntervals(status, account, now) {
		if interval.Holds() {
			usage.add(new(entryOf(interval)), Spans{interval.Span}.Hours())
		}
	}
	if a.Open() || a.EndUnseen || a.StartedAt == nil || len(account.Unknown)+len(usage.Unknown.Devices) > 0 {
		trimmed.Untimed++
		return trimmed
	}
	seconds := Devices{}
	seconds.Add(meanOfTrimmed(status), float64(trimmed.Seconds))
	seconds.Add(usage.Held.Devices, time.Hour.Seconds())
	if len(seconds) == 0 {
		for device := range DevicesOf(status.PodSets) {
			seconds[device] = 0 // Record zeros, since an empty list would mean that the attempts held all that the run asks for.
		}
	}
	trimmed.Seconds, trimmed.Devices = trimmed.Seconds+int64(math.Round(usage.Held.Run*time.Hour.Seconds())), nil
	for _, device := range seconds.Sorted()[:min(len(seconds), maxTrimmedDevices)] {
		trimmed.Devices = append(trimmed.Devices, v1alpha1.DeviceTime{Name: device.Name, Class: device.Class, Seconds: int64(math.Round(seconds[device]))})
	}
	return trimmed
}
