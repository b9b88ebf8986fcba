package main

import (
	"math"
	"math/rand/v2"
	"slices"
)

// resamples is enough for two digits of an interval's ends.
const resamples = 400

// estimate is a figure with its 95% confidence interval.
type estimate struct{ value, low, high float64 }

// quantile is by nearest rank, so it is always one of the values.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[max(0, int(math.Ceil(q*float64(len(sorted))))-1)]
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// bootstrap works a figure out from all rounds, and its interval from rounds that are drawn at random.
// It draws whole rounds, since the events of one share its stalls, and are not independent.
func bootstrap[Round any](rounds []Round, figure func([]Round) float64) estimate {
	dice, figures, drawn := rand.New(rand.NewPCG(1, 1)), make([]float64, resamples), make([]Round, len(rounds))
	for i := range figures {
		for j := range drawn {
			drawn[j] = rounds[dice.IntN(len(rounds))]
		}
		figures[i] = figure(drawn)
	}
	return estimate{figure(rounds), quantile(figures, 0.025), quantile(figures, 0.975)}
}

// window is what one side did in one turn.
type window struct {
	// milliseconds has the time that each event or request took.
	milliseconds []float64
	// done counts the events that were written within so many seconds.
	done, seconds float64
	cpuSeconds    float64
}

// round has one window of each side, by its name.
type round map[string]window

// statistic sums up some windows of one side.
type statistic func([]window) float64

func percentile(q float64) statistic {
	return func(windows []window) float64 {
		var all []float64
		for _, w := range windows {
			all = append(all, w.milliseconds...)
		}
		return quantile(all, q)
	}
}

// inATypicalWindow works a statistic out for each window, and takes the geometric mean of the middle half. The
// machine itself stalls now and then, and one such window would set the p99 of all events, for whichever side it fell on.
func inATypicalWindow(s statistic) statistic {
	return func(windows []window) float64 {
		logs := make([]float64, len(windows))
		for i := range windows {
			logs[i] = math.Log(s(windows[i : i+1]))
		}
		slices.Sort(logs)
		middle, sum := logs[len(logs)/4:len(logs)-len(logs)/4], 0.0
		for _, log := range middle {
			sum += log
		}
		return math.Exp(sum / float64(len(middle)))
	}
}

// fastest suits a few long measurements, which the machine's other work can only make longer.
func fastest(windows []window) float64 { return percentile(0)(windows) }

func perSecond(windows []window) float64 {
	var done, seconds float64
	for _, w := range windows {
		done, seconds = done+w.done, seconds+w.seconds
	}
	return done / seconds
}

func cpuMillisecondsPerEvent(windows []window) float64 {
	var seconds, events float64
	for _, w := range windows {
		seconds, events = seconds+w.cpuSeconds, events+float64(len(w.milliseconds))
	}
	return 1000 * seconds / events
}

// of returns the statistic of one side, as a figure of the rounds in which that side had a turn.
func (s statistic) of(side string) func([]round) float64 {
	return func(rounds []round) float64 {
		var windows []window
		for _, r := range rounds {
			if w, found := r[side]; found {
				windows = append(windows, w)
			}
		}
		return s(windows)
	}
}

// over returns the ratio of two figures.
func over(ours, theirs func([]round) float64) func([]round) float64 {
	return func(rounds []round) float64 { return ours(rounds) / theirs(rounds) }
}
