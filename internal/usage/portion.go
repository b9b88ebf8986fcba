package usage

import (
	"iter"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// portion is the part of an entry that goes to one group.
type portion struct {
	*model.Entry
	hours  float64
	shares []model.Share
	// model, if set, is the only accelerator model whose devices count. Every model's portion has all the hours,
	// but only the first has the CPUs and the interruptions, so that those are counted once.
	model string
	first bool
}

// divided yields a portion for each flavor, and within that for each model, as far as those are asked for.
func (p portion) divided(byFlavor, byModel bool) iter.Seq[portion] {
	return func(yield func(portion) bool) {
		size := len(p.shares)
		if byFlavor {
			size = 1
		}
		for p.shares = range slices.Chunk(p.shares, size) {
			models := make([]string, 0, 4)
			for _, share := range p.shares {
				for _, amount := range share.Devices {
					if byModel && !slices.Contains(models, amount.Name) {
						models = append(models, amount.Name)
					}
				}
			}
			slices.Sort(models)
			for i := range max(1, len(models)) {
				if p.model, p.first = append(models, "")[i], i == 0; !yield(p) {
					return
				}
			}
		}
	}
}

// shareOut says how many of a portion's hours each figure gets.
type shareOut struct{ held, lost, running, interrupted, redone float64 }

func (g *group) add(p portion, prices Prices) {
	var of shareOut
	switch {
	case p.Activity == model.Waiting:
		g.QueueHours += p.hours
		return
	case p.Activity == model.Interrupted:
		if of.redone = p.hours; p.first {
			g.Interruptions += p.Interruptions
		}
	case p.Activity == model.Unknown:
		g.UnknownRunHours += p.hours
	case p.Activity == v1alpha1.ActivityRunning:
		of.held, of.running = p.hours, p.hours
	case p.Cause != "":
		of.held, of.interrupted = p.hours, p.hours
	default:
		of.held = p.hours
	}
	if p.Lost {
		of.lost = of.held
	}
	g.RunHours, g.LostRunHours = g.RunHours+of.held, g.LostRunHours+of.lost
	g.InterruptedRunHours, g.EstimatedRedoneRunHours = g.InterruptedRunHours+of.interrupted, g.EstimatedRedoneRunHours+of.redone
	g.goodput.add(byTime, p, of, 1)
	for i := range p.shares {
		share := &p.shares[i]
		if p.first {
			g.CPUHours, g.UnknownCPUHours = g.CPUHours+of.held*share.CPUs, g.UnknownCPUHours+p.hours*share.MoreCPUs
			g.charge(prices.CPU, of.held*share.CPUs, p.hours*share.MoreCPUs)
		}
		for _, amount := range share.Devices {
			if p.model == "" || amount.Name == p.model {
				g.addDevice(p, of, amount, prices)
			}
		}
	}
}

func (g *group) addDevice(p portion, of shareOut, amount model.Amount, prices Prices) {
	held, lost, unknown := of.held*amount.Held, of.lost*amount.Held, p.hours*amount.More
	switch amount.Class {
	case v1alpha1.DeviceAccelerator:
		g.AcceleratorHours, g.LostAcceleratorHours, g.UnknownAcceleratorHours = g.AcceleratorHours+held, g.LostAcceleratorHours+lost, g.UnknownAcceleratorHours+unknown
		g.RunningAcceleratorHours += of.running * amount.Held
		g.InterruptedAcceleratorHours += of.interrupted * amount.Held
		g.EstimatedRedoneAcceleratorHours += of.redone * amount.Held
		g.goodput.add(byAccelerators, p, of, amount.Held)
	case v1alpha1.DeviceSlice:
		g.SliceHours, g.LostSliceHours, g.UnknownSliceHours = g.SliceHours+held, g.LostSliceHours+lost, g.UnknownSliceHours+unknown
		g.goodput.add(bySlices, p, of, amount.Held)
	default:
		if g.UnknownResources == nil {
			g.UnknownResources = map[string]ResourceHours{}
		}
		sum := g.UnknownResources[amount.Name]
		g.UnknownResources[amount.Name] = ResourceHours{sum.Hours + held, sum.LostHours + lost, sum.UnknownHours + unknown}
	}
	if price := prices.Accelerators[amount.Name]; price != nil {
		g.charge(*price, held, unknown)
	} else if g.Cost != nil {
		if g.Cost.Unpriced == nil {
			g.Cost.Unpriced = map[string]float64{}
		}
		g.Cost.Unpriced[amount.Name] += held
	}
}

// Goodput is weighted by the first of these that the group held: accelerators, slices, or else plain time.
const (
	byAccelerators = iota
	bySlices
	byTime
)

type goodput [byTime + 1]struct{ running, held float64 }

// add leaves out the trimmed attempts, which do not say when they ran.
func (g *goodput) add(basis int, p portion, of shareOut, count float64) {
	if p.Attempt != model.TrimmedAttempts {
		g[basis].running, g[basis].held = g[basis].running+of.running*count, g[basis].held+of.held*count
	}
}

// ratio is nil if nothing was held.
func (g *goodput) ratio() *float64 {
	for _, basis := range g {
		if basis.held > 0 {
			return new(basis.running / basis.held)
		}
	}
	return nil
}

// Whole returns one run's figures for all its time up to now.
func Whole(run *v1alpha1.MLRun, now time.Time, seenUntil model.SeenUntil) Row {
	tally := Tally{Window: model.Span{To: model.Never()}, Zone: time.UTC, Now: now}
	tally.Add(SheetOf(run, now, seenUntil))
	return tally.Report().Total
}
