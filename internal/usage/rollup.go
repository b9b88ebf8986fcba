package usage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// Bundle is one sheet that stands for several runs. The history stores bundles, so a change to this
// type needs a migration.
type Bundle struct {
	Sheet *Sheet
	Runs  int
	// Waits are the seconds from each run's submission to its first start. If there are none, the sheet's own times count.
	Waits []float64
}

// Rollup adds up the runs of one span ahead of time, so that a report reads a few bundles in place of many sheets.
//
// Runs share a bundle if they are in the same rows of every report by the rollup's keys. So such a report
// gets the same figures from the bundles, as long as it takes the span whole.
type Rollup struct {
	// Span contains every run that is added.
	Span model.Span
	// Keys need not have the namespace and the accelerator, which are always kept.
	Keys Grouping

	bundles []*bundle
	byID    map[string]*bundle
}

// bundle is a Bundle that is being built. Until Finish, the amounts in its entries are multiplied by their hours.
type bundle struct {
	Bundle
	lumps map[string]int
}

// Add adds the sheet of a run whose figures can no longer change, as SettledSheetOf returns it.
func (r *Rollup) Add(s *Sheet) {
	if len(s.Payers) != 1 { // A run whose labels changed is rare, and stays as it is.
		r.bundles = append(r.bundles, &bundle{Bundle: Bundle{Sheet: s, Runs: 1}})
		return
	}
	var (
		head   = r.headOf(s)
		lumps  []lump
		places []string
	)
	for entry, hours := range s.Within(s.Payers[0].Span) {
		lumps = append(lumps, r.lumpOf(s, entry, hours))
		places = append(places, lumps[len(lumps)-1].place)
	}
	slices.Sort(places)
	id := fmt.Sprintf("%q %q %q %q %q %t %t %q %q", head.Namespace, head.Kind, head.User, head.Queue, head.Outcome, head.Sizeless,
		head.StartedAt.IsZero(), head.Payers[0].Labels, slices.Compact(places))
	b := r.byID[id]
	if b == nil {
		if b = (&bundle{Bundle{Sheet: head}, map[string]int{}}); r.byID == nil {
			r.byID = map[string]*bundle{}
		}
		r.byID[id], r.bundles = b, append(r.bundles, b)
	}
	if b.Runs++; !head.StartedAt.IsZero() {
		b.Waits = append(b.Waits, s.wait())
	}
	for _, l := range lumps {
		b.add(l)
	}
}

func (r *Rollup) keeps(key Key) bool { return slices.Contains(r.Keys, key) }

// headOf returns a sheet without entries, and with only what the keys read.
func (r *Rollup) headOf(s *Sheet) *Sheet {
	payer := s.Payers[0]
	head := &Sheet{Namespace: s.Namespace, Sizeless: s.Sizeless, Payers: []Payer{{Span: r.Span, Labels: labels.Set{}}}, Attempts: []Place{{}}}
	if !s.StartedAt.Before(payer.From) && s.StartedAt.Before(payer.To) {
		head.StartedAt = r.Span.From
	}
	for _, key := range r.Keys {
		switch name, isLabel := key.label(); {
		case isLabel && payer.Labels.Has(name):
			head.Payers[0].Labels[name] = payer.Labels[name]
		case key == ByQueue:
			head.Queue = s.queueOf(payer.Labels)
		case key == ByUser:
			head.User = s.User
		case key == ByKind:
			head.Kind = s.Kind
		case key == ByOutcome:
			head.Outcome = s.Outcome
		}
	}
	return head
}

// lump is an entry reduced to its hours and to the fields that the rollup's keys need, so that similar entries can be summed.
type lump struct {
	model.Entry
	cluster string
	// place is the same for the entries that go to the same rows.
	place string
}

func (r *Rollup) lumpOf(s *Sheet, entry *model.Entry, hours float64) lump {
	l := lump{Entry: model.Entry{
		Span: model.Span{From: r.Span.From}, Hours: hours, Activity: entry.Activity, Attempt: entry.Attempt, Lost: entry.Lost,
		Cause: entry.Cause, Shares: slices.Clone(entry.Shares), Interruptions: entry.Interruptions,
	}}
	place := []string{fmt.Sprint(entry.Attempt == 0, entry.Activity == model.Waiting)}
	if r.keeps(ByCluster) {
		l.cluster = s.clusterOf(entry)
	}
	if r.keeps(ByCause) {
		place = append(place, string(entry.Cause))
	} else if l.Cause != "" {
		l.Cause = v1alpha1.CauseUnknown // Its hours still count as interrupted.
	}
	for i := range l.Shares {
		share := &l.Shares[i]
		if !r.keeps(ByFlavor) {
			share.Flavor = ""
		}
		place = append(place, "flavor "+share.Flavor)
		for _, amount := range share.Devices {
			place = append(place, string(amount.Class)+" "+amount.Name)
		}
	}
	l.place = strings.Join(append(place, l.cluster), "\x00")
	return l
}

func (b *bundle) add(l lump) {
	s, id := b.Sheet, fmt.Sprint(l.place, "\x00", l.Activity, " ", l.Lost, " ", l.Cause)
	i, found := b.lumps[id]
	if !found {
		sum := model.Entry{Span: l.Span, Activity: l.Activity, Attempt: l.Attempt, Lost: l.Lost, Cause: l.Cause}
		for _, share := range l.Shares {
			empty := model.Share{Flavor: share.Flavor}
			for _, amount := range share.Devices {
				empty.Devices = append(empty.Devices, model.Amount{Device: amount.Device})
			}
			sum.Shares = append(sum.Shares, empty)
		}
		// Only the first attempt has a queue wait, so it keeps index 0. Any other lump gets its own element of Attempts.
		if l.Attempt == 0 {
			s.Attempts[0].Cluster = l.cluster
		} else {
			sum.Attempt, s.Attempts = len(s.Attempts), append(s.Attempts, Place{Cluster: l.cluster})
		}
		i, s.Entries = len(s.Entries), append(s.Entries, sum)
		b.lumps[id] = i
	}
	sum := &s.Entries[i]
	sum.Hours, sum.Interruptions = sum.Hours+l.Hours, sum.Interruptions+l.Interruptions
	for j, share := range l.Shares {
		into := &sum.Shares[j]
		into.CPUs, into.MoreCPUs = into.CPUs+l.Hours*share.CPUs, into.MoreCPUs+l.Hours*share.MoreCPUs
		for k, amount := range share.Devices {
			into.Devices[k].Held += l.Hours * amount.Held
			into.Devices[k].More += l.Hours * amount.More
		}
	}
}

// Finish returns the bundles, in which each lump holds the mean of its entries. Nothing can be added afterwards.
func (r *Rollup) Finish() (bundles []Bundle) {
	for _, b := range r.bundles {
		for _, i := range b.lumps {
			sum := &b.Sheet.Entries[i]
			hours := cmp.Or(sum.Hours, 1)
			for j := range sum.Shares {
				share := &sum.Shares[j]
				share.CPUs, share.MoreCPUs = share.CPUs/hours, share.MoreCPUs/hours
				for k := range share.Devices {
					share.Devices[k].Held /= hours
					share.Devices[k].More /= hours
				}
			}
		}
		bundles = append(bundles, b.Bundle)
	}
	r.bundles, r.byID = nil, nil
	return bundles
}

// LabelKey returns the key that groups by a label.
func LabelKey(name string) Key { return Key("label:" + name) }

// Reads returns the keys that a rollup has to keep for this tally.
func (t *Tally) Reads() Grouping {
	keys := slices.DeleteFunc(slices.Clone(t.By), func(key Key) bool { return key.IsPeriod() || key == ByNamespace || key == ByAccelerator })
	if t.Kinds != nil {
		keys = append(keys, ByKind)
	}
	if t.Labels != nil {
		requirements, _ := t.Labels.Requirements() // Only labels.Nothing() returns false.
		for _, requirement := range requirements {
			keys = append(keys, LabelKey(requirement.Key()))
		}
	}
	return keys
}

// TakesWhole reports whether a span lies wholly in the tally's window, in the past, and within one of the tally's periods.
func (t *Tally) TakesWhole(span model.Span) bool {
	return !span.From.Before(t.Window.From) && !span.To.After(model.Earlier(t.Window.To, t.Now)) && !slices.ContainsFunc(t.By, func(key Key) bool {
		_, next := key.Period(span.From.In(t.Zone))
		return key.IsPeriod() && next.Before(span.To)
	})
}
