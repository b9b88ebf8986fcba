package hub

import (
	"context"
	"fmt"
	"slices"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/lease"
	"runhub.dev/runhub/hub/internal/roster"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/daemon"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/watch"
)

// preflight returns an error if the manager lacks an API or a permission without which the hub can record nothing. It
// requires no particular kind of job.
func (h *hub) preflight(ctx context.Context, m *managerCluster, catalog watch.Catalog) error {
	runs := store.Resource()
	needs := []daemon.Permission{
		{Verb: "create", Group: runs.Group, Resource: runs.Resource},
		{Verb: "patch", Group: runs.Group, Resource: runs.Resource, Subresource: "status"},
		{Verb: "watch", Resource: "namespaces"},
	}
	for _, kind := range slices.Concat([]watch.Kind{store.Kind()}, roster.Kinds(), kinds.InKueueVersions(kinds.Workloads())) {
		need := daemon.Permission{Verb: "watch", Group: kind.Resource.Group, Resource: kind.Resource.Resource}
		if served := catalog.Serves(kind.Resource); !served && kind.Required {
			return setupErrorf("the manager at %s does not serve %s; run `runhub install manager --context MANAGER`", m.server, kind.Resource.GroupResource())
		} else if served && !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	if h.config.Export.Mode != config.ExportDisabled {
		needs = append(needs, daemon.Permission{Verb: "patch", Group: runs.Group, Resource: runs.Resource})
	}
	if h.options.LeaderElect {
		needs = append(needs, daemon.Permission{
			Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Name: lease.Name, Namespace: h.config.LeaderElection.Namespace,
		})
	}
	for _, need := range needs {
		if err := m.checkPermission(ctx, need); err != nil {
			return err
		}
	}
	return nil
}

func (m *managerCluster) checkPermission(ctx context.Context, need daemon.Permission) error {
	if allowed, err := daemon.Allowed(ctx, m.checks, need); err != nil {
		return fmt.Errorf("checking the hub's permissions on the manager: %w", err)
	} else if allowed {
		return nil
	}
	what, install := need.String(), "runhub install manager --context MANAGER"
	if need.Namespace != "" {
		what, install = what+" in namespace "+need.Namespace, install+" --namespace "+need.Namespace
	}
	if m.access.viaGKE {
		return setupErrorf("the hub may not %s on the manager; run `%s --add-subject ACCOUNT`, for the hub's Google account", what, install)
	}
	return setupErrorf("the hub may not %s on the manager; run `%s`, and use the credentials of its ServiceAccount runhub-hub", what, install)
}
