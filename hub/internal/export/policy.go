package export

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/internal/kinds"
)

// Policy says which runs are exported, and where to.
type Policy struct {
	config.Export
	jobSets, namespaces labels.Selector
}

// NewPolicy parses a checked configuration.
func NewPolicy(settings config.Export) (p *Policy, err error) {
	p = &Policy{Export: settings}
	if p.jobSets, err = labels.Parse(settings.JobSetSelector); err != nil {
		return nil, err
	}
	p.namespaces, err = labels.Parse(settings.NamespaceSelector)
	return p, err
}

// Enabled reports whether anything is exported.
func (p *Policy) Enabled() bool { return p.Mode != config.ExportDisabled }

// NeedsNamespaces reports whether the labels of namespaces matter.
func (p *Policy) NeedsNamespaces() bool { return p.Enabled() && !p.namespaces.Empty() }

// selects reports whether export may take on a run's attempts. An attempt that was taken on earlier is closed regardless.
func (p *Policy) selects(run *v1alpha1.MLRun, namespaceLabels labels.Set) bool {
	endedEarlier := run.Status.EndedAt != nil && run.Status.EndedAt.Time.Before(p.Since.At)
	// Every namespace has a label with its name, so empty labels mean that the namespace has not been seen yet.
	inNamespace := p.namespaces.Empty() || len(namespaceLabels) > 0 && p.namespaces.Matches(namespaceLabels)
	return p.Enabled() && p.Kinds.Has(kinds.Of(run).GroupKind()) && !endedEarlier && inNamespace && p.jobSets.Matches(labels.Set(run.Status.Labels))
}

// Destination returns where the runs of a cluster go. Nothing on a job has a say in it.
func (p *Policy) Destination(cluster string, identity v1alpha1.ClusterIdentity) mldiag.Destination {
	own := mldiag.Destination{Project: identity.Project, Region: mldiag.RegionOf(identity.Location)}
	matches := func(pattern, value string) bool { return pattern == "" || pattern == value }
	for _, redirect := range p.Destinations {
		if from := redirect.From; matches(from.Cluster, cluster) && matches(from.Project, own.Project) && matches(from.Region, own.Region) {
			return mldiag.Destination{Project: cmp.Or(redirect.To.Project, own.Project), Region: cmp.Or(redirect.To.Region, own.Region)}
		}
	}
	return own
}

// Allows reports whether the hub may take on runs there.
func (p *Policy) Allows(destination mldiag.Destination) bool {
	return slices.Contains(p.AllowedProjects, destination.Project)
}
