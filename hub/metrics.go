package hub

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// expose serves a registry beside controller-runtime's own, process-wide one, until withdraw is called.
func expose(registry *prometheus.Registry) (withdraw func(), err error) {
	r := newRelay(registry)
	return r.withdraw, ctrlmetrics.Registry.Register(r)
}

// relay can be switched off, since a collector that describes nothing cannot be unregistered.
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
