package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/providers"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// requestTimeout allows for a wait for Connect Gateway's quota.
const requestTimeout = 30 * time.Second

func (d *Doctor) checkWorker(ctx context.Context, c *chart, name string, inspection providers.Inspection, known fromManager) {
	status := inspection.Status
	if inspection.Config == nil {
		c.note("connection", finding{Failed, fmt.Sprintf("%s.", status.State), status.Message})
	} else {
		c.note("connection", ok("It answers by the route %s.", status.Route))
	}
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
	apis, _ := checkAPIs(worker, "")
	c.note("APIs", apis)
	c.note("permissions", checkWorkerPermissions(ctx, worker.RESTClient(), workerInstallCommand(status.Route)))
	if status.State == providers.Connected {
		c.note("origin", d.checkOrigin(ctx, config, known.workloads))
	}
	c.note("spoke", d.checkSpoke(ctx, worker.RESTClient()))
}

func judgeIdentity(name string, who providers.Identification) finding {
	if who.Source == "" {
		return finding{Failed, "Unknown, so its attempts get no run ID, and are not exported.",
			fmt.Sprintf("On the manager, run: kubectl label multikueuecluster %s --overwrite %s=PROJECT %s=LOCATION %s=NAME",
				name, providers.ProjectLabel, providers.LocationLabel, providers.ClusterNameLabel)}
	}
	return ok("%s, from: %s.", identityText(v1alpha1.ClusterIdentity(who.Identity)), who.Source)
}

// workerInstallCommand binds the role to whoever the hub is by that route.
func workerInstallCommand(route providers.Route) string {
	const install = "runhub install worker"
	switch route {
	case providers.RouteConfig:
		return install
	case providers.RouteKueueSecret:
		return install + " --subject USER, for the user of Kueue's Secret"
	case providers.RouteClusterProfile:
		return install + " --subject USER, for the access provider's identity"
	default:
		return install + " --subject ACCOUNT, for the hub's Google account"
	}
}

func checkWorkerPermissions(ctx context.Context, worker rest.Interface, install string) finding {
	needed, err := shippedPermissions("rbac/worker.yaml", "")
	if err != nil {
		return unchecked(err)
	}
	missing, err := denied(ctx, needed, allowedOnWorker(worker))
	switch {
	case err != nil:
		return unchecked(err)
	case missing == nil:
		return ok("All %d are granted.", len(needed))
	}
	result := Warning
	if slices.ContainsFunc(missing, func(p permission) bool { return p.Resource == observe.Copies().Resource.Resource }) {
		result = Failed
	}
	return finding{result, lacking(missing), asAdministrator("worker", install)}
}

func (d *Doctor) checkOrigin(ctx context.Context, config *rest.Config, workloads sets.Set[types.NamespacedName]) finding {
	worker, err := metadata.NewForConfig(config)
	if err != nil {
		return unchecked(err)
	}
	configured := d.Config.Kueue.Origin
	// One page is enough: with the wrong origin, every copy of ours is among them.
	others, err := worker.Resource(observe.Copies().Resource).List(ctx, metav1.ListOptions{
		LabelSelector: fmt.Sprintf("%[1]s,%[1]s!=%s", kueue.MultiKueueOriginLabel, configured), Limit: 10 * pageSize,
	})
	if err != nil {
		return unchecked(err)
	}
	return judgeOrigin(configured, others.Items, workloads)
}

// judgeOrigin tells this manager's copies from another's by the Workload that they name.
func judgeOrigin(configured string, others []metav1.PartialObjectMetadata, workloads sets.Set[types.NamespacedName]) finding {
	origins := sets.New[string]()
	for i := range others {
		js := observe.Copy(&jobset.JobSet{ObjectMeta: others[i].ObjectMeta})
		if workloads.Has(types.NamespacedName{Namespace: js.Namespace, Name: js.PrebuiltWorkload}) {
			return finding{Failed,
				fmt.Sprintf("This manager's copy %s/%s has the origin %q, but the hub looks for %q.", js.Namespace, js.Name, js.Origin, configured),
				fmt.Sprintf("Set kueue.origin to %q in the hub's configuration, and restart the hub.", js.Origin)}
		}
		origins.Insert(js.Origin)
	}
	if len(origins) > 0 {
		return finding{Warning, fmt.Sprintf("The hub ignores its copies with the origin %s.", examples(origins.UnsortedList())),
			"That is right for another manager's. Otherwise set kueue.origin to Kueue's multiKueue.origin."}
	}
	return ok("No copy has another than %q.", configured)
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
			"Install the worker chart, or run `runhub install worker` and start runhub-spoke."}
	}
	latest := slices.MaxFunc(statuses, func(a, b spoke.SpokeStatus) int { return a.ValidUntil.Compare(b.ValidUntil.Time) })
	if !latest.ValidUntil.After(now) {
		return finding{Failed, fmt.Sprintf("Its status expired at %s.", latest.ValidUntil.UTC().Format(time.RFC3339)),
			fmt.Sprintf("Start runhub-spoke again. If it is gone for good, run on the worker: kubectl delete spokestatus %s -n %s", latest.Name, latest.Namespace)}
	}
	return ok("Version %s, with --repair=%s.", latest.Version, latest.Repair)
}
