package model

import (
	"cmp"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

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
	Part
	// Lost is the part of Held that does not count towards the run's result. Unknown is the most that
	// may have to be added to Held.
	Held, Lost, Unknown Hours
	// Running is the part of Held in which all its pods were ready, and Interrupted the part in which an
	// interruption kept them from that.
	Running, Interrupted Hours
	Interruptions        int
	// Redone estimates the work that those undid. It is zero unless the job states its checkpoint interval.
	Redone Hours
}

// Usage is what one run did within a window.
type Usage struct {
	Attempts []AttemptUsage
	// QueueHours is for how long the run was not over, and certainly held nothing.
	QueueHours float64
}

// Division says by what to divide each attempt's usage.
type Division struct{ Flavor, Cause bool }

// Part names one share of an attempt's usage. A field is empty unless it is divided by, and known.
type Part struct {
	Flavor string
	Cause  v1alpha1.Cause
}

// Measure returns a run's usage within a window, up to now.
func Measure(run *v1alpha1.MLRun, window Span, now time.Time, seenUntil SeenUntil) Usage {
	return MeasureBy(Division{}, run, window, now, seenUntil)
}

func (d Division) part(flavor string, cause v1alpha1.Cause) (part Part) {
	if d.Flavor {
		part.Flavor = flavor
	}
	if d.Cause {
		part.Cause = cause
	}
	return part
}

func (d Division) divide(whole Interval) map[Part]Interval {
	if !d.Flavor || len(whole.AtMost) == 0 {
		return map[Part]Interval{d.part("", whole.Cause): whole}
	}
	parts := map[Part]Interval{}
	for _, set := range whole.AtMost {
		share, other := whole, func(s v1alpha1.PodSet) bool { return FlavorOf(s) != FlavorOf(set) }
		share.Held, share.AtMost = slices.DeleteFunc(slices.Clone(whole.Held), other), slices.DeleteFunc(slices.Clone(whole.AtMost), other)
		parts[d.part(FlavorOf(set), whole.Cause)] = share
	}
	return parts
}

// measureAttempt returns at least one part.
func (d Division) measureAttempt(run *v1alpha1.MLRun, account AttemptAccount, inWindow, lost Spans, now time.Time) (parts []AttemptUsage) {
	intervals, byPart := attemptIntervals(&run.Status, account, now), map[Part]*AttemptUsage{}
	usageOf := func(part Part) *AttemptUsage {
		if byPart[part] == nil {
			byPart[part] = &AttemptUsage{Attempt: account.Attempt, Part: part}
		}
		return byPart[part]
	}
	for _, interval := range intervals {
		for part, share := range d.divide(interval) {
			usageOf(part).add(share, inWindow, lost)
		}
	}
	for _, s := range setbacksOf(run, account.Attempt, intervals) {
		if len(Between(s.at, s.at.Add(time.Nanosecond)).Within(inWindow)) > 0 {
			usage := usageOf(d.part(mainFlavor(Given(&run.Status, account.Attempt)), s.cause))
			usage.Interruptions += s.count
			usage.Redone.add(0, nil, 0)
			usage.Redone.Run += s.redone.Run
			usage.Redone.Devices.Add(s.redone.Devices, 1)
		}
	}
	if len(byPart) == 0 {
		usageOf(Part{})
	}
	for _, usage := range byPart {
		parts = append(parts, *usage)
	}
	slices.SortFunc(parts, func(a, b AttemptUsage) int {
		return cmp.Or(cmp.Compare(a.Flavor, b.Flavor), cmp.Compare(a.Cause, b.Cause))
	})
	return parts
}

// mainFlavor is that of the first pod set with accelerators, or else of the first.
func mainFlavor(sets []v1alpha1.PodSet) string {
	if len(sets) == 0 {
		return ""
	}
	return FlavorOf(sets[max(0, slices.IndexFunc(sets, func(set v1alpha1.PodSet) bool { return set.Accelerator.PerPod > 0 }))])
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

// MeasureBy is like Measure, with an AttemptUsage for each part of an attempt.
func MeasureBy(by Division, run *v1alpha1.MLRun, window Span, now time.Time, seenUntil SeenUntil) (usage Usage) {
	inWindow, status := Between(window.From, earlier(window.To, now)), &run.Status
	account := AccountOf(run, now, seenUntil)
	waiting, unseen := account.Waiting.Within(inWindow), account.Unseen.Within(inWindow)
	for _, attempt := range account.Attempts {
		lost := inWindow
		if !isLost(status, attempt.Attempt) {
			lost = inWindow.Without(Between(time.Time{}, account.Life.To)) // It ran on after a cancellation.
		}
		usage.Attempts = append(usage.Attempts, by.measureAttempt(run, attempt, inWindow, lost, now)...)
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

func (u *AttemptUsage) add(interval Interval, inWindow, lost Spans) {
	during := Spans{interval.Span}.Within(inWindow)
	hours := during.Hours()
	if hours == 0 {
		return
	}
	switch held, atMost := DevicesOf(interval.Held), DevicesOf(interval.AtMost); {
	case interval.Holds():
		u.Held.add(hours, held, cpusOf(interval.Held))
		u.Lost.add(during.Within(lost).Hours(), held, cpusOf(interval.Held))
		if interval.Activity == v1alpha1.ActivityRunning {
			u.Running.add(hours, held, cpusOf(interval.Held))
		} else if interval.Cause != "" {
			u.Interrupted.add(hours, held, cpusOf(interval.Held))
		}
		for device := range atMost {
			atMost[device] -= held[device]
		}
		u.Unknown.add(0, nil, 0)
		u.Unknown.CPU += hours * (cpusOf(interval.AtMost) - cpusOf(interval.Held))
		u.Unknown.Devices.Add(atMost, hours)
	case interval.Activity == Unknown:
		u.Unknown.add(hours, atMost, cpusOf(interval.AtMost))
	}
}

// isLost reports whether an attempt's work does not count towards the run's result.
func isLost(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) bool {
	return a.Number != status.CanonicalAttempt || !status.Phase.Final() && !a.Open() && a.Result.Phase == ""
}

// Began places an attempt in time, by the best that is known of it.
func Began(a *v1alpha1.Attempt) time.Time {
	return TimeOf(cmp.Or(a.CreatedAt, a.AdmittedAt, a.EndedAt))
}

// Started returns when an attempt first had pods or, if that is unknown, when it Began.
func Started(a *v1alpha1.Attempt) time.Time { return cmp.Or(TimeOf(a.StartedAt), Began(a)) }
