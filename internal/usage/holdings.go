package usage

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/internal/model"
)

// Holding is a span in which a run certainly held so many of one device, on one cluster and under the same labels.
type Holding struct {
	model.Span
	model.Device
	Count   float64
	Cluster string
	Labels  labels.Set
}

// Holdings returns what the run held, merged into as few spans as possible. It leaves out the attempts
// that were trimmed from the record, whose times are unknown.
func (s *Sheet) Holdings() (all []Holding) {
	for _, payer := range s.Payers {
		first := len(all)
		for i := range s.Entries {
			entry := &s.Entries[i]
			span := model.Span{From: model.Later(entry.From, payer.From), To: model.Earlier(entry.To, payer.To)}
			if !entry.Holds() || !span.From.Before(span.To) {
				continue
			}
			for _, share := range entry.Shares {
				for _, amount := range share.Devices {
					next := Holding{span, amount.Device, amount.Held, s.clusterOf(entry), payer.Labels}
					if j := slices.IndexFunc(all[first:], next.continues); j >= 0 {
						all[first+j].To = span.To
					} else if next.Count > 0 {
						all = append(all, next)
					}
				}
			}
		}
	}
	return all
}

func (h Holding) continues(earlier Holding) bool {
	return earlier.To.Equal(h.From) && earlier.Device == h.Device && earlier.Count == h.Count && earlier.Cluster == h.Cluster
}
