package config

import (
	"fmt"
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func validate(c *Config, r *report) {
	if c.APIVersion != v1alpha1.APIVersion {
		r.add("apiVersion", fmt.Sprintf("is %q; set it to %s", c.APIVersion, v1alpha1.APIVersion))
	}
	if c.Kind != Kind {
		r.add("kind", fmt.Sprintf("is %q; set it to %s", c.Kind, Kind))
	}
	validateIdentity(c.Manager.Identity, "manager.identity", r)
	validateIdentity(c.Manager.GKE, "manager.gke", r)
	if c.Manager.GKE.Known() && c.Manager != (Manager{GKE: c.Manager.GKE}) {
		r.add("manager.gke", "says both how to reach the manager and who it is; remove it, or the other keys under manager")
	}
	validateNamespace(c.Kueue.Namespace, "kueue.namespace", r)
	if c.Kueue.Origin == "" || len(validation.IsValidLabelValue(c.Kueue.Origin)) > 0 {
		r.add("kueue.origin", fmt.Sprintf("%q is not a label value; copy multiKueue.origin from Kueue's configuration", c.Kueue.Origin))
	}
	validateWorkers(c.Workers, r)
	validateGoogle(&c.Google, r)
	validateAccessProviders(c.ClusterProfiles.AccessProviders, r)
	atLeast(c.Connections.ProbeInterval, 100*time.Millisecond, "connections.probeInterval", r)
	atLeast(c.Connections.ProbeTimeout, 100*time.Millisecond, "connections.probeTimeout", r)
	atLeast(c.Connections.SyncTimeout, time.Second, "connections.syncTimeout", r)
	for i, key := range c.TeamLabels {
		if len(validation.IsQualifiedName(key)) > 0 {
			r.add(fmt.Sprintf("teamLabels[%d]", i), fmt.Sprintf("%q is not a label's key; write one such as team or example.com/cost-centre", key))
		}
	}
	validateExcludedKinds(c.ExcludeKinds, r)
	validateAccelerators(c.Accelerators, r)
	validateCauseRules(c.CauseRules, r)
	validateLogs(c.Logs, r)
	atLeast(c.Retention, time.Second, "retention", r)
	if c.Backfill.RunsPerSecond < 1 {
		r.add("backfill.runsPerSecond", "must be at least 1")
	}
	validateNamespace(c.LeaderElection.Namespace, "leaderElection.namespace", r)
	validateExport(&c.Export, r)
	validateHistory(c, r)
	validateServer(c.Server, r)
	validatePrices(c.Prices, r)
	validateNotifications(c.Notifications, r)
}

func validateWorkers(workers []Worker, r *report) {
	first := map[string]string{}
	for i, worker := range workers {
		key := fmt.Sprintf("workers[%d]", i)
		switch {
		case len(validation.IsDNS1123Subdomain(worker.Name)) > 0:
			r.add(key+".name", fmt.Sprintf("is %q; set it to the name of a MultiKueueCluster", worker.Name))
		case first[worker.Name] != "":
			r.add(key+".name", fmt.Sprintf("%q is also the name of %s; merge the two", worker.Name, first[worker.Name]))
		default:
			first[worker.Name] = key
		}
		validateIdentity(worker.Identity, key+".identity", r)
	}
}

var (
	// A project ID may be scoped to a domain, as in example.com:project.
	projectPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]{0,127}$`)
	namePattern    = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)
)

func validateIdentity(identity v1alpha1.ClusterIdentity, key string, r *report) {
	if !identity.Known() {
		return
	}
	check := func(field, value string, pattern *regexp.Regexp, expected string) {
		if value == "" {
			r.add(key+"."+field, "is missing; an identity needs all of project, location and name")
		} else if !pattern.MatchString(value) {
			r.add(key+"."+field, fmt.Sprintf("is %q; set it to %s", value, expected))
		}
	}
	check("project", identity.Project, projectPattern, "the project's ID, such as my-project")
	check("location", identity.Location, namePattern, "a region or a zone, such as us-east4")
	check("name", identity.Name, namePattern, "the GKE cluster's short name")
}

func validateNamespace(name, key string, r *report) {
	if len(validation.IsDNS1123Label(name)) > 0 {
		r.add(key, fmt.Sprintf("%q is not a namespace's name; use lower-case letters, digits and dashes", name))
	}
}

func atLeast(d Duration, least time.Duration, key string, r *report) {
	if d.Duration < least {
		r.add(key, fmt.Sprintf("is %s; set it to at least %s", d.Duration, least))
	}
}
