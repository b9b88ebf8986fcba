package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/lease"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/hub/internal/roster"
	"runhub.dev/runhub/internal/daemon"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

const managerSubject = "manager"

// fromManager is what the workers' checks need of the manager.
type fromManager struct {
	members   []providers.Member
	workloads dispatches
}

func (d *Doctor) checkManager(ctx context.Context, c *chart) (known fromManager, reachable bool) {
	who, err := d.Manager.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		c.note("connection", finding{Failed, fmt.Sprintf("%s rejects the credentials.", d.Server),
			fmt.Sprintf("Replace those in %s or, with manager.gke, grant the hub's Google account roles/container.clusterViewer.", cmp.Or(d.Expiry.Place, "the kubeconfig"))})
		return known, false
	case err != nil:
		c.note("connection", finding{Failed, fmt.Sprintf("Cannot reach %s: %v.", d.Server, err), "Check the address, and that the cluster is up."})
		return known, false
	}
	user := who.Status.UserInfo.Username
	c.note("connection", ok("%s answers %s.", d.Server, user))

	namespace := d.Config.LeaderElection.Namespace
	catalog, err := d.Client.Discover(ctx)
	if err != nil {
		c.note("APIs", unchecked(err))
		return known, false
	}
	c.note("APIs", checkAPIs(d.Manager.Discovery(), catalog, managerInstallCommand(namespace, "")))
	d.checkManagerPermissions(ctx, c, catalog, user)
	if d.Identity.Known() {
		c.note("identity", ok("%s.", identityText(d.Identity)))
	} else {
		c.note("identity", finding{Warning, "Unknown, so jobs that run on the manager itself get no run ID.", "Set manager.identity in the hub's configuration."})
	}
	if held, err := d.Manager.CoordinationV1().Leases(namespace).Get(ctx, lease.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		c.note("lease", judgeLease(nil, d.Clock.Now()))
	} else if err != nil {
		c.note("lease", unchecked(err))
	} else {
		c.note("lease", judgeLease(held, d.Clock.Now()))
	}
	c.note("submitter", d.checkSubmitter(ctx, catalog))
	c.note("TTL", d.checkTTLs(ctx, catalog))
	if _, served := inServedVersion(observe.Members(), catalog); served {
		c.note("workers", d.readKueue(ctx, catalog, &known))
	}
	return known, true
}

func identityText(identity v1alpha1.ClusterIdentity) string {
	return identity.Project + "/" + identity.Location + "/" + identity.Name
}

// checkAPIs checks that a cluster serves Kueue's API. If install, the command that adds runhub's CRDs, is set, it
// requires the CRDs too.
func checkAPIs(cluster discovery.DiscoveryInterface, catalog watch.Catalog, install string) finding {
	version, err := cluster.ServerVersion()
	own := schema.GroupVersion{Group: v1alpha1.Group, Version: v1alpha1.Version}
	switch workloads, hasKueue := inServedVersion(kinds.Workloads(), catalog); {
	case err != nil:
		return unchecked(err)
	case install != "" && (!catalog.Serves(own.WithResource("mlruns")) || !catalog.Serves(own.WithResource("workerclusters"))):
		return finding{Failed, "runhub's CRDs are not installed.", "Run: " + install}
	case !hasKueue:
		return finding{Warning, "Neither v1beta2 nor v1beta1 of Kueue's API is served, so nothing is dispatched by or to this cluster.", "Install Kueue on it."}
	default:
		return ok("Kubernetes %s, Kueue %s.", version.GitVersion, workloads.Resource.Version)
	}
}

func (d *Doctor) checkManagerPermissions(ctx context.Context, c *chart, catalog watch.Catalog, user string) {
	namespace := d.Config.LeaderElection.Namespace
	needed, err := shippedPermissions("rbac/manager.yaml", namespace)
	var missing []daemon.Permission
	if needed = d.withoutUnusedKinds(needed, catalog); err == nil {
		missing, err = denied(ctx, needed, d.allowedOnManager)
	}
	if err != nil {
		c.note("permissions", unchecked(err))
		return
	}
	grant, jobSets := asAdministrator("manager", managerInstallCommand(namespace, user)), kinds.JobSet().Resource()
	if missing != nil {
		c.note("permissions", finding{Failed, lacking(missing), grant})
	} else if writes, _ := d.allowedOnManager(ctx, daemon.Permission{Verb: "patch", Group: jobSets.Group, Resource: jobSets.Resource}); writes {
		c.note("permissions", finding{Warning, fmt.Sprintf("%s has all %d, but can also change JobSets, which the hub never needs.", user, len(needed)),
			"Run the hub, and this command, with credentials that have only runhub's roles."})
	} else {
		c.note("permissions", ok("All %d are granted.", len(needed)))
	}
	c.note("kinds", judgeKinds(kinds.Except(d.Config.ExcludeKinds), catalog, missing))
}

func judgeLease(held *coordinationv1.Lease, now time.Time) finding {
	const fix = "Start `runhub hub`, or read its log. A hub with --leader-elect=false, or another leaderElection.namespace, does not take this Lease."
	if held == nil {
		return finding{Warning, "No hub has started yet, so nothing is recorded.", fix}
	}
	if ptr.Deref(held.Spec.HolderIdentity, "") == "" || held.Spec.RenewTime == nil {
		return finding{Failed, "No hub holds the Lease, so nothing is recorded.", fix}
	}
	holder, age := *held.Spec.HolderIdentity, now.Sub(held.Spec.RenewTime.Time)
	if age > time.Duration(ptr.Deref(held.Spec.LeaseDurationSeconds, 0))*time.Second {
		return finding{Failed, fmt.Sprintf("%s last renewed the Lease %s ago, so nothing is recorded.", holder, age.Round(time.Second)), fix}
	}
	return ok("Held by %s.", holder)
}

// withTTL is a job of any kind that has ttlSecondsAfterFinished in its spec.
type withTTL struct {
	Spec struct {
		TTL *int32 `json:"ttlSecondsAfterFinished"`
	} `json:"spec"`
}

func (d *Doctor) checkTTLs(ctx context.Context, catalog watch.Catalog) finding {
	exposed := sets.New[string]() // A set, since a broken list is read again and repeats jobs.
	var example *model.Job
	for _, kind := range d.servedKinds(catalog) {
		if !kind.DeletedByTTL {
			continue
		}
		listed := kind.Copies()
		listed.Decode = func(raw jsontext.Value) watch.Object {
			job := kind.Reduce(raw)
			if watch.Decode[withTTL](raw).Spec.TTL != nil && job.ManagedBy == model.ManagedByMultiKueue && !job.Finished() {
				exposed.Insert(job.Namespace + "/" + job.Name)
				example = cmp.Or(example, job)
			}
			return job
		}
		if _, err := d.Client.List(ctx, listed); err != nil && !apierrors.IsForbidden(err) {
			return unchecked(err)
		}
	}
	if example == nil {
		return ok("No dispatched job sets ttlSecondsAfterFinished.")
	}
	return finding{Warning,
		fmt.Sprintf("ttlSecondsAfterFinished can delete a copy before Kueue reads its result, and the job then runs again. "+
			"From JobSet v0.13 it also deletes the original, whose result a hub that is down then misses. It is set on %s.", examples(exposed.UnsortedList())),
		fmt.Sprintf(`Remove it from their manifests. For one that is not dispatched yet, run: kubectl --context MANAGER patch %s %s -n %s --type merge -p '{"spec":{"ttlSecondsAfterFinished":null}}'`,
			strings.ToLower(example.Kind.Kind), example.Name, example.Namespace)}
}

// readKueue fills in the members and the Workloads.
func (d *Doctor) readKueue(ctx context.Context, catalog watch.Catalog, known *fromManager) finding {
	kind, _ := inServedVersion(observe.Members(), catalog)
	members, err := d.Client.List(ctx, kind)
	if err != nil {
		return unchecked(err)
	}
	for _, member := range itemsOf[*observe.Member](members) {
		known.members = append(known.members, roster.Member(member, d.Config.Workers, d.Config.Kueue.Namespace))
	}
	kind, _ = inServedVersion(kinds.Workloads(), catalog)
	workloads, err := d.Client.List(ctx, kind)
	if err != nil {
		return unchecked(err)
	}
	known.workloads = dispatches{}
	for _, wl := range itemsOf[*model.Workload](workloads) {
		known.workloads[client.ObjectKeyFromObject(wl)] = wl.ClusterName
	}
	return judgeMembers(known.members, d.Config.Workers)
}

func judgeMembers(members []providers.Member, entries []config.Worker) finding {
	var unused []string
	for _, entry := range entries {
		if !slices.ContainsFunc(members, func(m providers.Member) bool { return m.Name == entry.Name }) {
			unused = append(unused, entry.Name)
		}
	}
	if unused != nil {
		return finding{Warning, fmt.Sprintf("The configuration has workers with no MultiKueueCluster: %s.", examples(unused)),
			"Rename or remove them. To see the names, run: kubectl get multikueueclusters"}
	}
	return ok("MultiKueueClusters: %d.", len(members))
}
