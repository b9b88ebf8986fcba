package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueuev1beta1 "sigs.k8s.io/kueue/apis/kueue/v1beta1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/lease"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/hub/internal/roster"
	"runhub.dev/runhub/providers"
)

const managerSubject = "manager"

// fromManager is what the workers' checks need of the manager.
type fromManager struct {
	members   []providers.Member
	workloads sets.Set[types.NamespacedName]
}

func (d *Doctor) checkManager(ctx context.Context, c *chart) (known fromManager, reachable bool) {
	who, err := d.Manager.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		c.note("connection", finding{Failed, fmt.Sprintf("%s rejects the credentials.", d.Server),
			"Replace those in the kubeconfig or, with manager.gke, grant the hub's Google account roles/container.clusterViewer."})
		return known, false
	case err != nil:
		c.note("connection", finding{Failed, fmt.Sprintf("Cannot reach %s: %v.", d.Server, err), "Check the address, and that the cluster is up."})
		return known, false
	}
	user := who.Status.UserInfo.Username
	c.note("connection", ok("%s answers %s.", d.Server, user))

	namespace := d.Config.LeaderElection.Namespace
	apis, kueueAPI := checkAPIs(d.Manager.Discovery(), installCommand("manager", namespace, ""))
	c.note("APIs", apis)
	c.note("permissions", d.checkManagerPermissions(ctx, user))
	if d.Identity.Known() {
		c.note("identity", ok("%s.", identityText(d.Identity)))
	} else {
		c.note("identity", finding{Warning, "Unknown, so JobSets that run on the manager itself get no run ID.", "Set manager.identity in the hub's configuration."})
	}
	if held, err := d.Manager.CoordinationV1().Leases(namespace).Get(ctx, lease.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		c.note("lease", judgeLease(nil, d.Clock.Now()))
	} else if err != nil {
		c.note("lease", unchecked(err))
	} else {
		c.note("lease", judgeLease(held, d.Clock.Now()))
	}
	c.note("TTL", d.checkTTLs(ctx))
	if kueueAPI != nil {
		c.note("workers", d.readKueue(ctx, kueueAPI, &known))
	}
	return known, true
}

func identityText(identity v1alpha1.ClusterIdentity) string {
	return identity.Project + "/" + identity.Location + "/" + identity.Name
}

// checkAPIs requires runhub's own kinds if install names the command that adds them.
func checkAPIs(cluster discovery.DiscoveryInterface, install string) (finding, *observe.KueueAPI) {
	version, err := cluster.ServerVersion()
	if err != nil {
		return unchecked(err), nil
	}
	serves := func(resource schema.GroupVersionResource) bool {
		served, failure := discovery.IsResourceEnabled(cluster, resource)
		if failure != nil {
			err = failure
		}
		return served
	}
	var kueueAPI *observe.KueueAPI
	if i := slices.IndexFunc(observe.KueueAPIs(), func(api observe.KueueAPI) bool { return serves(api.Workloads.Resource) }); i >= 0 {
		kueueAPI = &observe.KueueAPIs()[i]
	}
	own, jobSets := schema.GroupVersion{Group: v1alpha1.Group, Version: v1alpha1.Version}, observe.Sources().Resource
	hasJobSets, hasOwn := serves(jobSets), install == "" || serves(own.WithResource("mlruns")) && serves(own.WithResource("workerclusters"))
	switch {
	case err != nil:
		return unchecked(err), kueueAPI
	case !hasOwn:
		return finding{Failed, "runhub's CRDs are not installed.", "Run: " + install}, kueueAPI
	case !hasJobSets:
		return finding{Failed, fmt.Sprintf("JobSet %s is not served.", jobSets.Version), "Install JobSet on this cluster."}, kueueAPI
	case kueueAPI == nil:
		return finding{Warning, "Neither v1beta2 nor v1beta1 of Kueue's API is served, so nothing is dispatched by or to this cluster.", "Install Kueue on it."}, nil
	}
	return ok("Kubernetes %s, JobSet %s, Kueue %s.", version.GitVersion, jobSets.Version, kueueAPI.Workloads.Resource.Version), kueueAPI
}

func (d *Doctor) checkManagerPermissions(ctx context.Context, user string) finding {
	namespace := d.Config.LeaderElection.Namespace
	needed, err := shippedPermissions("rbac/manager.yaml", namespace)
	if err != nil {
		return unchecked(err)
	}
	missing, err := denied(ctx, needed, d.allowedOnManager)
	if err != nil {
		return unchecked(err)
	} else if missing != nil {
		return finding{Failed, lacking(missing), asAdministrator("manager", installCommand("manager", namespace, user))}
	}
	jobSets := observe.Sources().Resource
	if writes, _ := d.allowedOnManager(ctx, permission{Verb: "patch", Group: jobSets.Group, Resource: jobSets.Resource}); writes {
		return finding{Warning, fmt.Sprintf("%s has all %d, but can also change JobSets, which the hub never needs.", user, len(needed)),
			"Run the hub, and this command, with credentials that have only runhub's roles."}
	}
	return ok("All %d are granted.", len(needed))
}

func judgeLease(held *coordinationv1.Lease, now time.Time) finding {
	const fix = "Start `runhub hub`, or read its log. A hub with --leader-elect=false, or another leaderElection.namespace, does not take this Lease."
	if held == nil || ptr.Deref(held.Spec.HolderIdentity, "") == "" || held.Spec.RenewTime == nil {
		return finding{Failed, "No hub holds the Lease, so nothing is recorded.", fix}
	}
	holder, age := *held.Spec.HolderIdentity, now.Sub(held.Spec.RenewTime.Time)
	if age > time.Duration(ptr.Deref(held.Spec.LeaseDurationSeconds, 0))*time.Second {
		return finding{Failed, fmt.Sprintf("%s last renewed the Lease %s ago, so nothing is recorded.", holder, age.Round(time.Second)), fix}
	}
	return ok("Held by %s.", holder)
}

func (d *Doctor) checkTTLs(ctx context.Context) finding {
	var (
		page    jobset.JobSetList
		exposed []string
	)
	if err := eachPage(ctx, d.Reader, &page, func() {
		for i := range page.Items {
			if js := &page.Items[i]; mayRunAgain(js) {
				exposed = append(exposed, js.Namespace+"/"+js.Name)
			}
		}
		page.Items = nil // A decoder would merge the next page into them.
	}); err != nil {
		return unchecked(err)
	}
	if exposed == nil {
		return ok("No dispatched JobSet has one.")
	}
	namespace, name, _ := strings.Cut(slices.Min(exposed), "/")
	return finding{Warning,
		fmt.Sprintf("ttlSecondsAfterFinished can delete a copy before Kueue reads its result, and the job then runs again. It is set on %s.", examples(exposed)),
		fmt.Sprintf(`Remove it from their manifests. For one that is not dispatched yet, run: kubectl patch jobset %s -n %s --type merge -p '{"spec":{"ttlSecondsAfterFinished":null}}'`, name, namespace)}
}

func mayRunAgain(js *jobset.JobSet) bool {
	return js.Spec.TTLSecondsAfterFinished != nil && ptr.Deref(js.Spec.ManagedBy, "") == kueue.MultiKueueControllerName && !observe.Copy(js).Finished()
}

// readKueue fills in the members and the Workloads' names.
func (d *Doctor) readKueue(ctx context.Context, api *observe.KueueAPI, known *fromManager) finding {
	version := api.Members.Resource.GroupVersion()
	var clusters client.ObjectList = &kueue.MultiKueueClusterList{}
	if version == kueuev1beta1.GroupVersion {
		clusters = &kueuev1beta1.MultiKueueClusterList{}
	}
	if err := d.Reader.List(ctx, clusters); err != nil {
		return unchecked(err)
	}
	if err := meta.EachListItem(clusters, func(cluster runtime.Object) error {
		reduced, err := api.Members.Transform(cluster)
		if member, isMember := reduced.(*observe.Member); isMember {
			known.members = append(known.members, roster.Member(member, d.Config.Workers, d.Config.Kueue.Namespace))
		}
		return err
	}); err != nil {
		return unchecked(err)
	}

	known.workloads = sets.New[types.NamespacedName]()
	page := metadataList(version.WithKind("Workload"))
	if err := eachPage(ctx, d.Reader, page, func() {
		for i := range page.Items {
			known.workloads.Insert(client.ObjectKeyFromObject(&page.Items[i]))
		}
	}); err != nil {
		return unchecked(err)
	}
	return judgeMembers(known.members, d.Config.Workers)
}

func metadataList(kind schema.GroupVersionKind) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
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
