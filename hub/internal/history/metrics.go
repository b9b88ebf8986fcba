package history

import "github.com/prometheus/client_golang/prometheus"

// Describe implements prometheus.Collector.
func (f *Filer) Describe(descriptions chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(f, descriptions)
}

// Collect implements prometheus.Collector.
func (f *Filer) Collect(metrics chan<- prometheus.Metric) {
	f.mu.Lock()
	pending := len(f.pending)
	f.mu.Unlock()
	metrics <- prometheus.MustNewConstMetric(
		prometheus.NewDesc("runhub_history_pending", "Runs whose latest version waits in memory to be filed.", nil, nil), prometheus.GaugeValue, float64(pending))

	faults := prometheus.NewDesc("runhub_history_fault", "1 while the history's database has this fault.", []string{"fault"}, nil)
	state := f.State()
	for _, kind := range FaultKinds() {
		value := 0.0
		if state == string(kind) {
			value = 1
		}
		metrics <- prometheus.MustNewConstMetric(faults, prometheus.GaugeValue, value, string(kind))
	}
}
