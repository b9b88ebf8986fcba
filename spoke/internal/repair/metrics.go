package repair

import (
	"github.com/prometheus/client_golang/prometheus"

	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/inventory"
)

type metrics struct {
	inventory        *inventory.Inventory
	repairs, deleted *prometheus.CounterVec
	restored         prometheus.Counter
	problems         *prometheus.Desc
}

func newMetrics(v *inventory.Inventory) *metrics {
	m := &metrics{
		inventory: v,
		repairs:   prometheus.NewCounterVec(prometheus.CounterOpts{Name: "runhub_spoke_repairs_total", Help: "Passes that deleted pods."}, []string{"kind"}),
		deleted: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "runhub_spoke_pods_deleted_total", Help: "Pods deleted, by whether their Job saw them as failed.",
		}, []string{"counted"}),
		restored: prometheus.NewCounter(prometheus.CounterOpts{Name: "runhub_spoke_pods_restored_total", Help: "Pods put back after a repair that was not finished."}),
		problems: prometheus.NewDesc("runhub_spoke_problems", "Jobs that have a problem now.", []string{"reason"}, nil),
	}
	for _, kind := range []v1alpha1.RepairKind{v1alpha1.RepairUnbound, v1alpha1.RepairBound, v1alpha1.RepairSharedDomain} {
		m.repairs.WithLabelValues(string(kind)) // So that "none" reads as zero, not as absent.
	}
	m.deleted.WithLabelValues("true")
	m.deleted.WithLabelValues("false")
	return m
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) {
	m.repairs.Describe(descriptions)
	m.deleted.Describe(descriptions)
	m.restored.Describe(descriptions)
	descriptions <- m.problems
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(metrics chan<- prometheus.Metric) {
	m.repairs.Collect(metrics)
	m.deleted.Collect(metrics)
	m.restored.Collect(metrics)
	for reason, count := range m.inventory.Problems() {
		metrics <- prometheus.MustNewConstMetric(m.problems, prometheus.GaugeValue, float64(count), string(reason))
	}
}
