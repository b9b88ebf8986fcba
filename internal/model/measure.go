package model

import (
	"cmp"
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
	// Attempt is nil for the usage of trimmed attempts, and of any attempt that the hub missed.
	Attempt *v1alpha1.Attempt
	// Lost is the part of Held that does not count towards the run's result. Unknown is the most that
	// may have to be added to Held.
	Held, Lost, Unknown Hours
}

// Usage is what one run did within a window.
type Usage struct {
	// Attempts begins with the run's listed attempts, in their order. Usage that belongs to none of them follows.
	Attempts []AttemptUsage
	// QueueHours is for how long the run was not over, and certainly held nothing.
	QueueHours float64
}

// Measure returns a run's usage within a window, up to now.
func Measure(run *v1alpha1.MLRun, window Span, now time.Time, seenUntil SeenUntil) (usage Usage) {
	for i := range run.Status.Attempts {
		usage.Attempts = append(usage.Attempts, AttemptUsage{Attempt: &run.Status.Attempts[i]})
	}
	books := BooksOf(run, now, seenUntil)
	for entry, hours := range books.Within(Span{window.From, Earlier(window.To, now)}) {
		switch {
		case entry.Activity == Waiting:
			usage.QueueHours += hours
		case entry.Attempt < 0:
			usage.Attempts = append(usage.Attempts, AttemptUsage{})
			usage.Attempts[len(usage.Attempts)-1].add(entry, hours)
		case entry.Activity != Interrupted:
			usage.Attempts[entry.Attempt].add(entry, hours)
		}
	}
	return usage
}

func (u *AttemptUsage) add(entry *Entry, hours float64) {
	held, more, cpus, moreCPUs := Devices{}, Devices{}, 0.0, 0.0
	for _, share := range entry.Shares {
		cpus, moreCPUs = cpus+share.CPUs, moreCPUs+share.MoreCPUs
		for _, amount := range share.Devices {
			held[amount.Device], more[amount.Device] = held[amount.Device]+amount.Held, more[amount.Device]+amount.More
		}
	}
	certain := u.Unknown.Run
	if u.Unknown.add(hours, more, moreCPUs); !entry.Holds() {
		return
	}
	u.Unknown.Run = certain // The time was certainly held, so it is not unknown. Only the number of pods was in doubt.
	if u.Held.add(hours, held, cpus); entry.Lost {
		u.Lost.add(hours, held, cpus)
	}
}

// Began places an attempt in time, by the best that is known of it.
func Began(a *v1alpha1.Attempt) time.Time {
	return TimeOf(cmp.Or(a.CreatedAt, a.AdmittedAt, a.EndedAt))
}

// Started returns when an attempt first had pods or, if that is unknown, when it Began.
func Started(a *v1alpha1.Attempt) time.Time { return cmp.Or(TimeOf(a.StartedAt), Began(a)) }
