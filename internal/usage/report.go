// Package usage adds up what runs held, and how long they waited, within a window of time.
//
// It is pure. Time that the record does not pin down is counted apart, as an upper bound.
package usage

import (
	"math"
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// Report is the result of a Tally.
type Report struct {
	model.Span `json:",inline"`
	By         Grouping `json:"by"`
	// TimeZone is the one in which days, weeks and months begin.
	TimeZone string `json:"timeZone"`
	Currency string `json:"currency,omitempty"`
	Rows     []Row  `json:"rows"`
	Total    Row    `json:"total"`
	Completeness
}

// AbsentLabels returns the keys of the labels by which the report is grouped, and of which no row has a value.
func (r Report) AbsentLabels() (absent []string) {
	for i, key := range r.By {
		name, isLabel := key.label()
		if isLabel && len(r.Rows) > 0 && !slices.ContainsFunc(r.Rows, func(row Row) bool { return i < len(row.Keys) && row.Keys[i] != None }) {
			absent = append(absent, name)
		}
	}
	return absent
}

// Completeness is part of every answer about a window of time.
type Completeness struct {
	// Complete is false if there are Omissions.
	Complete  bool       `json:"complete"`
	Omissions []Omission `json:"omissions"`
}

// Lacking returns the completeness of an answer with these omissions.
func Lacking(omissions ...Omission) Completeness {
	return Completeness{Complete: len(omissions) == 0, Omissions: append([]Omission{}, omissions...)}
}

// Omission is something that an answer leaves out, or may.
type Omission struct {
	// Reason is an UnwatchedReason, in which case Kind is set, or else one of the Omission constants.
	Reason   string `json:"reason"`
	Kind     string `json:"kind,omitempty"`
	OnWorker bool   `json:"onWorker,omitempty"`
	// Span bounds the time that a gap is about.
	Span    *model.Span `json:"span,omitempty"`
	Message string      `json:"message"`
}

// These are the reasons for omissions that do not concern one particular kind.
const (
	// OmissionNoHub means that no hub is known to have been at work up to the window's end.
	OmissionNoHub = "NoHub"
	// OmissionNoHistory means that the answer is from the MLRuns alone.
	OmissionNoHistory = "NoHistory"
	// OmissionGap means that no hub kept the history for a part of the window.
	OmissionGap = "Gap"
	// OmissionBehind means that the history cannot be written just now.
	OmissionBehind = "HistoryBehind"
	// OmissionRetention means that the window begins before the oldest runs that the history keeps.
	OmissionRetention = "Retention"
	// OmissionNodes means that it is not known on which nodes some attempts ran.
	OmissionNodes = "UnknownNodes"
	// OmissionUnknownSize means that nothing tells what some runs held.
	OmissionUnknownSize = "UnknownSize"
)

// OmissionsOf returns an omission for each kind that is not watched.
func OmissionsOf(unwatched []v1alpha1.UnwatchedKind) (omissions []Omission) {
	for _, u := range unwatched {
		omissions = append(omissions, Omission{Reason: string(u.Reason), Kind: u.Kind, OnWorker: u.OnWorker, Message: u.String()})
	}
	return omissions
}

// Row is one group's figures. Lost hours are included in the hours held, and unknown hours are not.
type Row struct {
	// Keys has the group's value of each key, and Key has them between commas.
	Key  string   `json:"key"`
	Keys []string `json:"keys"`
	Runs int      `json:"runs"`

	AcceleratorHours        float64 `json:"acceleratorHours"`
	LostAcceleratorHours    float64 `json:"lostAcceleratorHours"`
	UnknownAcceleratorHours float64 `json:"unknownAcceleratorHours"`

	RunHours        float64 `json:"runHours"`
	LostRunHours    float64 `json:"lostRunHours"`
	UnknownRunHours float64 `json:"unknownRunHours"`
	QueueHours      float64 `json:"queueHours"`

	// Slices are parts or shares of accelerators, and no part of the accelerator-hours.
	SliceHours        float64 `json:"sliceHours"`
	LostSliceHours    float64 `json:"lostSliceHours"`
	UnknownSliceHours float64 `json:"unknownSliceHours"`
	// UnknownResources are the extended resources that runhub does not know, by name.
	UnknownResources map[string]ResourceHours `json:"unknownResources,omitempty"`

	CPUHours        float64 `json:"cpuHours"`
	UnknownCPUHours float64 `json:"unknownCPUHours"`

	// Goodput is the share of the accelerator-hours in which all pods were ready. Without accelerators it goes
	// by slices, or else by run-hours. It is nil if nothing was held.
	Goodput                 *float64 `json:"goodput,omitempty"`
	RunningAcceleratorHours float64  `json:"runningAcceleratorHours"`
	Interruptions           int      `json:"interruptions"`
	// Interrupted hours are the part of the hours held that was spent on getting back to running after interruptions.
	InterruptedAcceleratorHours float64 `json:"interruptedAcceleratorHours"`
	InterruptedRunHours         float64 `json:"interruptedRunHours"`
	// The work that had to be done again is estimated only for jobs that state their checkpoint interval.
	EstimatedRedoneAcceleratorHours float64 `json:"estimatedRedoneAcceleratorHours"`
	EstimatedRedoneRunHours         float64 `json:"estimatedRedoneRunHours"`

	// QueueWait is nil if no run first started in the window.
	QueueWait *QueueWait `json:"queueWait,omitempty"`
	// Cost is nil without a price list.
	Cost *Cost `json:"cost,omitempty"`
}

// ResourceHours are the figures of one resource.
type ResourceHours struct {
	Hours        float64 `json:"hours"`
	LostHours    float64 `json:"lostHours"`
	UnknownHours float64 `json:"unknownHours"`
}

// QueueWait is the time from submission to the first start.
type QueueWait struct {
	Runs          int     `json:"runs"`
	MedianSeconds float64 `json:"medianSeconds"`
	P95Seconds    float64 `json:"p95Seconds"`
}

// summarize sorts some waits. The percentile is by nearest rank, so it is a wait that a run really had.
func summarize(seconds []float64) *QueueWait {
	n := len(seconds)
	if n == 0 {
		return nil
	}
	slices.Sort(seconds)
	return &QueueWait{Runs: n, MedianSeconds: (seconds[(n-1)/2] + seconds[n/2]) / 2, P95Seconds: seconds[int(math.Ceil(0.95*float64(n)))-1]}
}

// Cost is what the hours that have a price come to.
type Cost struct {
	Amount float64 `json:"amount"`
	// Unknown is the most that the unknown hours may add.
	Unknown float64 `json:"unknown"`
	// Unpriced has the hours of each model that has no price.
	Unpriced map[string]float64 `json:"unpriced,omitempty"`
}

func (r *Row) charge(price Price, hours, unknownHours float64) {
	if r.Cost != nil {
		r.Cost.Amount, r.Cost.Unknown = r.Cost.Amount+float64(price)*hours, r.Cost.Unknown+float64(price)*unknownHours
	}
}
