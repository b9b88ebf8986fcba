package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/export"
	"runhub.dev/runhub/hub/internal/mldiag"
)

// destinations returns where the workers' runs would be exported, and where the manager's own runs would, if that is allowed.
func (d *Doctor) destinations(workers map[string]v1alpha1.ClusterIdentity) (all []mldiag.Destination) {
	if !d.Policy.Enabled() {
		return nil
	}
	for name, identity := range workers {
		if identity.Known() {
			all = append(all, d.Policy.Destination(name, identity))
		}
	}
	if own := d.Policy.Destination("", d.Identity); d.Identity.Known() && d.Policy.Allows(own) {
		all = append(all, own)
	}
	slices.SortFunc(all, func(a, b mldiag.Destination) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Region, b.Region))
	})
	return slices.Compact(all)
}

func (d *Doctor) checkDestination(ctx context.Context, c *chart, to mldiag.Destination) {
	if !d.Policy.Allows(to) {
		c.note("allowed", finding{Warning, "A worker's runs belong here, but are not exported.",
			fmt.Sprintf("Add %s to export.allowedProjects, or redirect the worker with export.destinations.", to.Project)})
		return
	}
	now := d.Clock.Now()
	for _, err := range d.Cloud.List(ctx, to, now, now) { // An empty span, since only the answer matters.
		if err != nil {
			c.note("connection", finding{Failed, sentence(err.Error()), export.Advice(mldiag.CauseOf(err), to)})
			return
		}
		break
	}
	c.note("connection", ok("ML Diagnostics answers."))

	// A client for an emulator has no credentials, and must not call on Google.
	resourceManager := d.Config.Google.Endpoints.ResourceManager
	if config.IsLoopback(d.Config.Export.Endpoint) != config.IsLoopback(resourceManager) {
		return
	}
	missing, err := d.Cloud.MissingPermissions(ctx, resourceManager, to.Project, d.Policy.Mode == config.ExportCreate)
	switch {
	case err != nil:
		c.note("permissions", finding{Warning, "Only listing is known to be allowed, as Resource Manager did not answer.",
			"For the project of the hub's account, run: gcloud services enable cloudresourcemanager.googleapis.com --project PROJECT"})
	case len(missing) > 0:
		c.note("permissions", finding{Failed, fmt.Sprintf("The hub lacks %s.", strings.Join(missing, ", ")),
			fmt.Sprintf("Run: gcloud projects add-iam-policy-binding %s --role roles/hypercomputecluster.editor --member serviceAccount:%s",
				to.Project, cmp.Or(d.Config.Export.ImpersonateServiceAccount, "ACCOUNT"))})
	default:
		c.note("permissions", ok("All are granted."))
	}
}
