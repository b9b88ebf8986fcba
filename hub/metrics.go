package hub

import (
	"net/http"
	"runtime"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

func metricsPage() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(ctrlmetrics.Registry, promhttp.HandlerOpts{}))
	return routes
}

// processMetrics are those that exist before the hub has reached the manager.
func (h *hub) processMetrics() *prometheus.Registry {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "runhub_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": h.options.Version, "go_version": runtime.Version()},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(build, gauge("runhub_ready", "1 if this hub can read and write the manager.", func() bool { return h.health.check() == nil }))
	return registry
}

func gauge(name, help string, holds func() bool) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
		if holds() {
			return 1
		}
		return 0
	})
}

// expose serves a registry beside controller-runtime's own, process-wide one, until withdraw is called.
func expose(registry *prometheus.Registry) (withdraw func(), err error) {
	r := newRelay(registry)
	return r.withdraw, ctrlmetrics.Registry.Register(r)
}

// relay is a collector that can be switched off. That is needed because a collector that describes no metrics cannot be
// unregistered.
type relay struct {
	registry atomic.Pointer[prometheus.Registry]
}

func newRelay(registry *prometheus.Registry) *relay {
	r := &relay{}
	r.registry.Store(registry)
	return r
}

func (r *relay) withdraw() { r.registry.Store(nil) }

func (*relay) Describe(chan<- *prometheus.Desc) {}

func (r *relay) Collect(metrics chan<- prometheus.Metric) {
	if registry := r.registry.Load(); registry != nil {
		registry.Collect(metrics)
	}
}
