package export

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// collector counts the backlog from the MLRuns at each scrape, so that a restart does not reset it.
type collector struct {
	reconciler *reconciler
	requests   *prometheus.CounterVec
	durations  *prometheus.HistogramVec
}

func newCollector(r *reconciler) *collector {
	return &collector{
		reconciler: r,
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "runhub_export_requests_total", Help: "Requests to ML Diagnostics.",
		}, []string{"operation", "result", "project", "region"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "runhub_export_request_duration_seconds", Help: "How long requests to ML Diagnostics took.", Buckets: prometheus.ExponentialBuckets(0.03, 2, 11),
		}, []string{"operation"}),
	}
}

func (c *collector) observe(call mldiag.Call, to mldiag.Destination, cause mldiag.Cause, took time.Duration) {
	c.requests.WithLabelValues(string(call), cmp.Or(string(cause), "OK"), to.Project, to.Region).Inc()
	c.durations.WithLabelValues(string(call)).Observe(took.Seconds())
}

// Describe implements prometheus.Collector. It describes nothing, since destinations come and go.
func (*collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c *collector) Collect(metrics chan<- prometheus.Metric) {
	c.requests.Collect(metrics)
	c.durations.Collect(metrics)

	var (
		backlog int
		oldest  time.Duration
	)
	if c.reconciler.Policy.Enabled() {
		for _, siblings := range c.candidates() {
			for _, run := range siblings {
				s := c.reconciler.subjectOf(run, siblings)
				for _, since := range s.owedSince() {
					backlog, oldest = backlog+1, max(oldest, s.now.Sub(since))
				}
			}
		}
	}
	gauge := func(name, help string, value float64) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
	}
	gauge("runhub_export_backlog", "Attempts whose cloud run is due to be created, adopted or closed.", float64(backlog))
	gauge("runhub_export_oldest_pending_seconds", "How long the oldest attempt in the backlog has been due.", oldest.Seconds())
}

// candidates returns the runs of each key that may owe a write. Unpacking all the finished ones would take seconds.
func (c *collector) candidates() map[model.Key][]*v1alpha1.MLRun {
	all, wanted := c.reconciler.Runs.List(), sets.New[model.Key]()
	for _, cached := range all {
		if _, owing := c.reconciler.owing.Load(cached.Key); owing || cached.Active() != nil {
			wanted.Insert(cached.Key)
		}
	}
	var runs []*v1alpha1.MLRun
	for _, cached := range all {
		if wanted.Has(cached.Key) {
			runs = append(runs, cached.Run())
		}
	}
	return bySource(runs)
}

// owedSince returns a time for each attempt of which a write to the cloud is due.
func (s subject) owedSince() (times []time.Time) {
	for i := range s.run.Status.Attempts {
		if since := s.goalFor(&s.run.Status.Attempts[i]).owedSince; !since.IsZero() {
			times = append(times, since)
		}
	}
	return times
}

func bySource(runs []*v1alpha1.MLRun) map[model.Key][]*v1alpha1.MLRun {
	groups := map[model.Key][]*v1alpha1.MLRun{}
	for _, run := range runs {
		groups[kinds.KeyOf(run)] = append(groups[kinds.KeyOf(run)], run)
	}
	return groups
}
