package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/daemon"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/kubectl"
	"runhub.dev/runhub/providers"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// requestTimeout allows for a wait for Connect Gateway's quota.
const requestTimeout = 30 * time.Second

func (d *Doctor) checkWorker(ctx context.Context, c *chart, member providers.Member, inspection providers.Inspection, known fromManager) {
	name, status := member.Name, inspection.Status
	if inspection.Config == nil {
		c.note("connection", judgeUnconnected(member, status))
	} else {
		c.note("connection", ok("It answers by the route %s.", status.Route))
	}
	c.noteExpiry(inspection.Expiry, status.State == providers.Unauthorized, d.Clock.Now())
	c.note("identity", judgeIdentity(name, status.Identification))
	if inspection.Config == nil {
		return
	}

	config := rest.CopyConfig(inspection.Config)
	config.Timeout = requestTimeout
	worker, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		c.note("APIs", unchecked(err))
		return
	}
	c.note("APIs", checkAPIs(worker, inspection.Catalog, ""))
	d.checkWorkerPermissions(ctx, c, worker.RESTClient(), inspection)
	listing, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	d.checkCopies(listing, c, name, inspection, known.workloads)
	c.note("spoke", d.checkSpoke(ctx, worker.RESTClient()))
}

// judgeUnconnected reports a worker that cannot be reached. Unlike the WorkerCluster's status, it names the hub's
// kubeconfig file.
func judgeUnconnected(member providers.Member, status providers.Status) finding {
	if member.Kubeconfig == "" {
		return finding{Failed, fmt.Sprintf("%s.", status.State), status.Message}
	}
	return finding{Failed, fmt.Sprintf("%s, with the kubeconfig %s.", status.State, member.Kubeconfig), status.Message}
}

func judgeIdentity(name string, who providers.Identification) finding {
	if who.Source == "" {
		return finding{Failed, "Unknown, so its attempts get no run ID, and are not exported.",
			fmt.Sprintf("Run: kubectl --context MANAGER label multikueuecluster %s --overwrite %s=<project> %s=<location> %s=<name>",
				name, providers.ProjectLabel, providers.LocationLabel, providers.ClusterNameLabel)}
	}
	return ok("%s, from: %s.", identityText(v1alpha1.ClusterIdentity(who.Identity)), who.Source)
}

// workerInstallCommand returns the command that grants the worker's role to the identity that the hub has on this route.
func workerInstallCommand(route providers.Route) string {
	const install = "runhub install worker --context WORKER"
	switch route {
	case providers.RouteConfig:
		return install
	case providers.RouteKueueSecret:
		return install + " --add-subject USER, for the user of Kueue's Secret"
	case providers.RouteClusterProfile:
		return install + " --add-subject USER, for the access provider's identity"
	default:
		return install + " --add-subject ACCOUNT, for the hub's Google account"
	}
}

func (d *Doctor) checkWorkerPermissions(ctx context.Context, c *chart, worker rest.Interface, inspection providers.Inspection) {
	needed, err := shippedPermissions("rbac/worker.yaml", "")
	var missing []daemon.Permission
	if needed = d.withoutUnusedKinds(needed, inspection.Catalog); err == nil {
		missing, err = denied(ctx, needed, allowedOnWorker(worker))
	}
	if err != nil {
		c.note("permissions", unchecked(err))
		return
	}
	c.note("permissions", judgeWorkerPermissions(needed, missing, workerInstallCommand(inspection.Status.Route)))
	c.note("kinds", judgeKinds(kinds.Except(d.Config.ExcludeKinds), inspection.Catalog, missing))
}

func judgeWorkerPermissions(needed, missing []daemon.Permission, install string) finding {
	if missing == nil {
		return ok("All %d are granted.", len(needed))
	}
	result := Warning
	if slices.ContainsFunc(missing, func(p daemon.Permission) bool { _, isJob := kindOf(p); return isJob }) {
		result = Failed
	}
	message := lacking(missing)
	if slices.ContainsFunc(missing, func(p daemon.Permission) bool { return p.Resource == "namespaces" }) {
		message += " Without the namespace kube-system, it cannot tell this cluster from another."
	}
	return finding{result, message, asAdministrator("worker", install)}
}

func (d *Doctor) checkSpoke(ctx context.Context, worker rest.Interface) finding {
	resource := observe.Spokes().Resource
	var statuses spoke.SpokeStatusList
	content, err := worker.Get().AbsPath("/apis", resource.Group, resource.Version, resource.Resource).Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(content, &statuses)
	}
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return unchecked(err)
	}
	return judgeSpoke(statuses.Items, d.Clock.Now())
}

func judgeSpoke(statuses []spoke.SpokeStatus, now time.Time) finding {
	if len(statuses) == 0 {
		return finding{Warning, "None is seen, so placement is not repaired, and copies that the hub misses get no run ID.",
			"Install the worker chart, or run `runhub install worker --context WORKER --repair=MODE` with `report` or `safe`, and start runhub-spoke."}
	}
	latest := slices.MaxFunc(statuses, func(a, b spoke.SpokeStatus) int { return a.ValidUntil.Compare(b.ValidUntil.Time) })
	if !latest.ValidUntil.After(now) {
		return finding{Failed, fmt.Sprintf("Its status expired at %s.", latest.ValidUntil.UTC().Format(time.RFC3339)),
			"Start runhub-spoke again. If it is gone for good, run: " +
				kubectl.Delete("WORKER", kubectl.Object{Resource: observe.Spokes().Resource, Namespace: latest.Namespace, Name: latest.Name, UID: latest.UID})}
	}
	return ok("Version %s, with --repair=%s.", latest.Version, latest.Repair)
}
