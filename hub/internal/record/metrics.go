package record

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/pace"
	"runhub.dev/runhub/hub/internal/store"
)

type counters struct {
	attempts, finished, interruptions *prometheus.CounterVec
	unknown                           prometheus.Counter
}

func newCounters() *counters {
	c := &counters{
		attempts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "runhub_attempts_total", Help: "Attempts recorded, by cluster and by their evidence at the time.",
		}, []string{"cluster", "evidence"}),
		finished: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "runhub_runs_finished_total", Help: "Runs that ended, each counted when its outcome was known.",
		}, []string{"phase"}),
		interruptions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "runhub_interruptions_total", Help: "Interruptions recorded, by their cause at the time and by cluster.",
		}, []string{"cause", "cluster"}),
		unknown: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "runhub_runs_outcome_unknown_total", Help: "Runs that ended as OutcomeUnknown. Later evidence may also count one as finished.",
		}),
	}
	for _, phase := range []v1alpha1.Phase{v1alpha1.PhaseSucceeded, v1alpha1.PhaseFailed, v1alpha1.PhaseCancelled} {
		c.finished.WithLabelValues(string(phase)) // Start each series at zero, or increase() would miss the first run.
	}
	return c
}

// collector counts the gauges at each scrape, so that they cannot drift from the MLRuns.
type collector struct {
	runs     *store.Store
	seen     *ledger.Ledger
	backfill *pace.Pacer
	counters *counters
	clock    clock.PassiveClock
}

// Describe implements prometheus.Collector. It describes nothing, since some series exist only at times.
func (*collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	c.counters.attempts.Collect(metrics)
	c.counters.finished.Collect(metrics)
	c.counters.unknown.Collect(metrics)
	c.counters.interruptions.Collect(metrics)

	phases := map[v1alpha1.Phase]int{
		v1alpha1.PhaseQueued: 0, v1alpha1.PhaseDispatching: 0, v1alpha1.PhaseStarting: 0, v1alpha1.PhaseRunning: 0, v1alpha1.PhaseRequeued: 0,
		v1alpha1.PhaseSuspended: 0, v1alpha1.PhaseSucceeded: 0, v1alpha1.PhaseFailed: 0, v1alpha1.PhaseCancelled: 0,
	}
	type origin struct{ cause, cluster string }
	strays, recovering := map[string]int{}, map[origin]int{}
	for _, cached := range c.runs.List() {
		if cached.Phase != "" {
			phases[cached.Phase]++
		}
		run := cached.Active()
		if run == nil {
			continue
		}
		if a := run.Status.Canonical(); a != nil && !run.Status.Phase.Final() && run.Status.Phase != v1alpha1.PhaseRunning && a.Interruptions != nil {
			recovering[origin{string(a.LastInterruption().Cause), a.Cluster}]++
		}
		for i := range run.Status.Attempts {
			if attempt := &run.Status.Attempts[i]; attempt.Stray {
				strays[attempt.Cluster]++
			}
		}
	}
	runsDesc := prometheus.NewDesc("runhub_mlruns", "MLRuns on the manager, by phase.", []string{"phase"}, nil)
	for phase, count := range phases {
		metrics <- prometheus.MustNewConstMetric(runsDesc, prometheus.GaugeValue, float64(count), string(phase))
	}
	straysDesc := prometheus.NewDesc("runhub_stray_copies", "Copies that run although nobody waits for them.", []string{"cluster"}, nil)
	for cluster, count := range strays {
		metrics <- prometheus.MustNewConstMetric(straysDesc, prometheus.GaugeValue, float64(count), cluster)
	}

	recoveringDesc := prometheus.NewDesc("runhub_interrupted_runs", "Runs that are not Running again yet, by the cause and the cluster of their last interruption.", []string{"cause", "cluster"}, nil)
	for of, count := range recovering {
		metrics <- prometheus.MustNewConstMetric(recoveringDesc, prometheus.GaugeValue, float64(count), of.cause, of.cluster)
	}
	plain := func(name, help string, kind prometheus.ValueType, value int) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), kind, float64(value))
	}
	held, dropped := c.seen.Remnants()
	plain("runhub_backfill_pending", "Old runs that wait to be recorded or deleted.", prometheus.GaugeValue, c.backfill.Pending(c.clock.Now()))
	plain("runhub_remnants", "Sightings of deleted objects that are held in memory.", prometheus.GaugeValue, held)
	plain("runhub_remnants_dropped_total", "Sightings that were dropped early, to bound memory.", prometheus.CounterValue, dropped)
}
