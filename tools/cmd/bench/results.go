package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
)

// target is the range in which one key has to lie.
type target struct {
	key         string
	least, most float64
}

func targets() []target {
	return []target{
		{"floorVsFloor", 0.8, 1.25}, {"latencyP50VsFloor", 0, 1.5}, {"latencyP99VsFloor", 0, 2}, {"throughputVsFloor", 0.85, math.Inf(1)},
		{"cpuPerEventVsFloor", 0, 1.75}, {"p99WithHungVsHealthy", 0, 1.25}, {"cpuPerEventAt10x", 0, 1.3}, {"coldStartVsList", 0, 1.5},
		{"heapVsStock", 0, 0.25}, {"idleWorkerHeapMB", 0, 1}, {"writesAtRest", 0, 0},
		{"historyPageAt100x", 0, 1.5}, {"usageVsScan", 0, 1.5}, {"heapWithHistory", 0, 1.1}, {"historyBytesPerRun", 0, 4096}, {"latencyUnderQueries", 0, 1.25},
		{"finishedRunHeapKB", 0, 2}, {"spokeRSSVsUpstream", 0, 0.33}, {"writesPerRun", 0, 8},
	}
}

func (t target) String() string {
	switch {
	case math.IsInf(t.most, 1):
		return fmt.Sprint("at least ", t.least)
	case t.least == 0:
		return fmt.Sprint("at most ", t.most)
	}
	return fmt.Sprint(t.least, " to ", t.most)
}

func (t target) verdict(value float64) string {
	if t.least <= value && value <= t.most {
		return "met"
	}
	return "MISSED"
}

// results has every figure, and the samples behind each: one for each round, or block of rounds.
type results struct {
	// mu guards add, which is all that the parts that run together call.
	mu      sync.Mutex
	figures map[string]estimate
	samples map[string][]float64
}

func newResults() *results {
	return &results{figures: map[string]estimate{}, samples: map[string][]float64{}}
}

// add takes a sample of a figure that is the median of its samples.
func (r *results) add(key string, value float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.samples[key] = append(r.samples[key], rounded(value))
	r.figures[key] = bootstrap(r.samples[key], median)
}

// addRatio also keeps both sides.
func (r *results) addRatio(key, ours string, value float64, theirs string, baseline float64) {
	r.add(key, value/baseline)
	r.add(ours, value)
	r.add(theirs, baseline)
}

// estimate takes a figure that is worked out from all rounds together.
func (r *results) estimate(key string, rounds []round, figure func([]round) float64) {
	r.estimateInBlocks(key, slices.Collect(slices.Chunk(rounds, 1)), figure)
}

// estimateInBlocks is for sides that take turns only after several rounds. The rounds of a block share the machine's
// speed of that moment, so the interval comes from drawing whole blocks.
func (r *results) estimateInBlocks(key string, blocks [][]round, figure func([]round) float64) {
	r.figures[key] = bootstrap(blocks, func(drawn [][]round) float64 { return figure(slices.Concat(drawn...)) })
	r.samples[key] = nil
	for _, block := range blocks {
		r.samples[key] = append(r.samples[key], rounded(figure(block)))
	}
}

// compare takes the ratio of one statistic on two sides. It keeps each under the statistic's name, with the side's after it.
func (r *results) compare(key string, rounds []round, name string, s statistic, ours, theirs string) {
	r.estimate(key, rounds, over(s.of(ours), s.of(theirs)))
	r.estimate(name+"."+ours, rounds, s.of(ours))
	r.estimate(name+"."+theirs, rounds, s.of(theirs))
}

// takeWorst gives a key the greatest of the figures that have it before a dot.
func (r *results) takeWorst(key string) {
	for _, other := range slices.Sorted(maps.Keys(r.figures)) {
		if known, found := r.figures[key]; strings.HasPrefix(other, key+".") && (!found || r.figures[other].value > known.value) {
			r.figures[key], r.samples[key] = r.figures[other], r.samples[other]
		}
	}
}

func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }

func (r *results) print(to io.Writer) {
	if len(r.figures) == 0 {
		return
	}
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFIGURE\tVALUE\t95% INTERVAL\tTARGET\tVERDICT")
	rest := maps.Clone(r.figures)
	row := func(key, target, verdict string) {
		e, interval := rest[key], ""
		if len(r.samples[key]) > 1 {
			interval = fmt.Sprintf("%.4g to %.4g", rounded(e.low), rounded(e.high))
		}
		fmt.Fprintf(table, "%s\t%.5g\t%s\t%s\t%s\n", key, rounded(e.value), interval, target, verdict)
		delete(rest, key)
	}
	for _, t := range targets() {
		if e, found := rest[t.key]; found {
			row(t.key, t.String(), t.verdict(e.value))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		row(key, "", "")
	}
	_ = table.Flush() // The file has them too.
	fmt.Fprintln(to, "The targets hold only for the default sizes.")
}

// write puts each figure under its key, beside the keys intervals, verdicts, samples, settings and machine.
func (r *results) write(path string, size settings, took time.Duration) error {
	type machine struct {
		Platform string `json:"platform"`
		CPUs     int    `json:"cpus"`
		Seconds  int    `json:"seconds"`
	}
	intervals, verdicts := map[string][2]float64{}, map[string]string{}
	document := map[string]any{
		"intervals": intervals, "verdicts": verdicts, "samples": r.samples, "settings": size,
		"machine": machine{runtime.GOOS + "/" + runtime.GOARCH, runtime.NumCPU(), int(took.Seconds())},
	}
	for key, e := range r.figures {
		if document[key] = rounded(e.value); len(r.samples[key]) > 1 {
			intervals[key] = [2]float64{rounded(e.low), rounded(e.high)}
		}
	}
	for _, t := range targets() {
		if e, found := r.figures[t.key]; found {
			verdicts[t.key] = t.verdict(e.value)
		}
	}
	content, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(content, '\n'), 0o644)
}
