package roster

import (
	"github.com/prometheus/client_golang/prometheus"

	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

// collector reports each worker's connection, and each listing, at each scrape.
type collector struct{ roster *Roster }

// Describe implements prometheus.Collector. It describes nothing, since workers come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c collector) Collect(metrics chan<- prometheus.Metric) {
	report := func(description *prometheus.Desc, holds bool, labels ...string) {
		value := 0.0
		if holds {
			value = 1
		}
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	connected := prometheus.NewDesc("runhub_worker_connected", "1 while the hub watches the worker, else 0.", []string{"cluster"}, nil)
	unwatched := prometheus.NewDesc("runhub_unwatched_kinds", "Kinds of job that a cluster serves, and that the hub cannot watch there.", []string{"cluster"}, nil)
	count := func(cluster string, watches watch.Source) {
		metrics <- prometheus.MustNewConstMetric(unwatched, prometheus.GaugeValue, float64(len(kinds.Unwatched(watches.States()))), cluster)
	}
	count("(manager)", c.roster.options.Manager)
	for _, name := range c.roster.Names() {
		status, _ := c.roster.Status(name)
		report(connected, status.State == providers.Connected, name)
		if watches := c.roster.options.Provider.Watches(name); watches != nil && status.State == providers.Connected {
			count(name, watches)
		}
	}
	complete := prometheus.NewDesc("runhub_listing_complete", "1 if the last listing of a project's clusters or memberships was whole, else 0.", []string{"api", "project"}, nil)
	for _, listing := range c.roster.options.Provider.Listings() {
		api := "gke"
		if listing.Fleet {
			api = "fleet"
		}
		report(complete, listing.Problem == "", api, listing.Project)
	}
}
