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
	"text/tabwriter"
	"time"
)

// target is the bound on one key.
type target struct {
	key     string
	bound   float64
	atLeast bool
}

func targets() []target {
	return []target{
		{key: "latencyP50VsFloor", bound: 1.5}, {key: "latencyP99VsFloor", bound: 2}, {key: "throughputVsFloor", bound: 0.8, atLeast: true},
		{key: "p99WithHungVsHealthy", bound: 1.25}, {key: "heapVsStock", bound: 0.25}, {key: "idleWorkerHeapMB", bound: 1},
		{key: "cpuPerEventAt10x", bound: 1.3}, {key: "coldStartVsList", bound: 1.5}, {key: "writesPerRun", bound: 8}, {key: "writesAtRest"},
		{key: "spokeRSSVsUpstream", bound: 0.33},
	}
}

func (t target) verdict(value float64) string {
	word, met := "at most", value <= t.bound
	if t.atLeast {
		word, met = "at least", value >= t.bound
	}
	if met {
		return fmt.Sprintf("%s %g: met", word, t.bound)
	}
	return fmt.Sprintf("%s %g: MISSED", word, t.bound)
}

// results has every sample of every figure. A figure is the median of its samples.
type results struct{ samples map[string][]float64 }

func newResults() *results { return &results{samples: map[string][]float64{}} }

func (r *results) add(key string, value float64) {
	r.samples[key] = append(r.samples[key], math.Round(value*1000)/1000)
}

// addRatio also keeps both sides.
func (r *results) addRatio(key, ours string, value float64, theirs string, baseline float64) {
	r.add(key, value/baseline)
	r.add(ours, value)
	r.add(theirs, baseline)
}

// quantile is by nearest rank, so it is always one of the values.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[max(0, int(math.Ceil(q*float64(len(sorted))))-1)]
}

func (r *results) print(to io.Writer) {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFIGURE\tMEDIAN\tMIN\tMAX\tTARGET")
	rest := maps.Clone(r.samples)
	row := func(key, verdict string) {
		fmt.Fprintf(table, "%s\t%g\t%g\t%g\t%s\n", key, quantile(rest[key], 0.5), slices.Min(rest[key]), slices.Max(rest[key]), verdict)
		delete(rest, key)
	}
	for _, t := range targets() {
		if rest[t.key] != nil {
			row(t.key, t.verdict(quantile(rest[t.key], 0.5)))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		row(key, "")
	}
	_ = table.Flush() // The file has them too.
}

// write puts each figure under its key, beside the keys samples, settings and machine.
func (r *results) write(path string, size settings, took time.Duration) error {
	type machine struct {
		Platform string `json:"platform"`
		CPUs     int    `json:"cpus"`
		Seconds  int    `json:"seconds"`
	}
	document := map[string]any{
		"samples": r.samples, "settings": size, "machine": machine{runtime.GOOS + "/" + runtime.GOARCH, runtime.NumCPU(), int(took.Seconds())},
	}
	for key, samples := range r.samples {
		document[key] = quantile(samples, 0.5)
	}
	content, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(content, '\n'), 0o644)
}
