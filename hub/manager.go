package hub

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/lease"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/providers"
)

// preflightTimeout bounds each request that checks the manager.
const preflightTimeout = 15 * time.Second

// managerCluster is the cluster that the hub serves.
type managerCluster struct {
	config   *rest.Config
	viaGKE   bool
	identity v1alpha1.ClusterIdentity
	checks   kubernetes.Interface
}

// findManager prefers the given kubeconfig and context to the configuration.
func findManager(ctx context.Context, cfg *Config, kubeconfig, contextName string, credentials CredentialSource) (*managerCluster, error) {
	var (
		restConfig *rest.Config
		identity   providers.Identity
		err        error
	)
	viaGKE := cfg.Manager.GKE.Known() && kubeconfig == "" && contextName == ""
	if viaGKE {
		restConfig, err = providers.LoadGKE(ctx, googleOptions(cfg, credentials), providers.Identity(cfg.Manager.GKE), cfg.Connections.ProbeTimeout.Duration)
	} else {
		restConfig, identity, err = providers.LoadKubeconfig(cmp.Or(kubeconfig, cfg.Manager.Kubeconfig), cmp.Or(contextName, cfg.Manager.Context))
	}
	if err != nil {
		return nil, fmt.Errorf("the manager: %w", err)
	}
	restConfig.QPS = -1 // The server's priority and fairness does this better.
	restConfig.WarningHandler = rest.NoWarnings{}
	target := &managerCluster{config: restConfig, viaGKE: viaGKE, identity: cmp.Or(cfg.Manager.GKE, cfg.Manager.Identity, v1alpha1.ClusterIdentity(identity))}
	target.checks, err = kubernetes.NewForConfig(target.impatient())
	return target, err
}

// impatient returns settings for plain requests. Their time limit would cut a watch short.
func (m *managerCluster) impatient() *rest.Config {
	limited := rest.CopyConfig(m.config)
	limited.Timeout = preflightTimeout
	return limited
}

// reader returns a client without a cache, for a command that reads once.
func (m *managerCluster) reader() (client.Client, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	return client.New(m.impatient(), client.Options{Scheme: scheme})
}

// server returns the manager's address, without any password in it.
func (m *managerCluster) server() string {
	if parsed, err := url.Parse(m.config.Host); err == nil {
		return parsed.Redacted()
	}
	return m.config.Host
}

// optionalAPIs are those that the manager serves, of the ones that it need not.
type optionalAPIs struct {
	kueue   *observe.KueueAPI // Nil without Kueue.
	parents []observe.Parent
}

// String lists them.
func (a optionalAPIs) String() string {
	names := []string{"no Kueue"}
	if a.kueue != nil {
		names[0] = "Kueue " + a.kueue.Workloads.Resource.Version
	}
	for _, parent := range a.parents {
		names = append(names, parent.Kind.Kind)
	}
	return strings.Join(names, ", ")
}

func (h *hub) watchedKinds(apis optionalAPIs) []observe.Kind {
	kinds := []observe.Kind{observe.Sources(h.config.TeamLabels...)}
	for _, parent := range apis.parents {
		kinds = append(kinds, parent.Sources(h.config.TeamLabels...))
	}
	if apis.kueue != nil {
		kinds = append(kinds, apis.kueue.Workloads, apis.kueue.Members)
	}
	return kinds
}

// preflight names what is missing on the manager, where an informer would only retry for ever.
func (h *hub) preflight(ctx context.Context, m *managerCluster) (apis optionalAPIs, err error) {
	own := schema.GroupVersion{Group: v1alpha1.Group, Version: v1alpha1.Version}
	runs, workers := own.WithResource("mlruns"), own.WithResource("workerclusters")
	for _, required := range []struct {
		resource schema.GroupVersionResource
		fix      string
	}{{runs, "run `runhub install manager`"}, {workers, "run `runhub install manager`"}, {observe.Sources().Resource, "install JobSet there"}} {
		if served, err := m.serves(required.resource); err != nil {
			return apis, err
		} else if !served {
			return apis, fmt.Errorf("the manager at %s does not serve %s; %s", m.server(), required.resource.GroupResource(), required.fix)
		}
	}
	if apis, err = m.optionalAPIs(); err != nil {
		return apis, err
	}

	needs := []authorizationv1.ResourceAttributes{
		{Verb: "watch", Group: runs.Group, Resource: runs.Resource},
		{Verb: "create", Group: runs.Group, Resource: runs.Resource},
		{Verb: "watch", Group: workers.Group, Resource: workers.Resource},
	}
	for _, kind := range h.watchedKinds(apis) {
		needs = append(needs, authorizationv1.ResourceAttributes{Verb: "watch", Group: kind.Resource.Group, Resource: kind.Resource.Resource})
	}
	if h.config.Export.Mode != config.ExportDisabled {
		needs = append(needs,
			authorizationv1.ResourceAttributes{Verb: "patch", Group: runs.Group, Resource: runs.Resource},
			authorizationv1.ResourceAttributes{Verb: "watch", Resource: "namespaces"})
	}
	if h.options.LeaderElect {
		needs = append(needs, authorizationv1.ResourceAttributes{
			Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Name: lease.Name, Namespace: h.config.LeaderElection.Namespace,
		})
	}
	for _, need := range needs {
		if err := m.checkPermission(ctx, need); err != nil {
			return apis, err
		}
	}
	return apis, nil
}

func (m *managerCluster) checkPermission(ctx context.Context, need authorizationv1.ResourceAttributes) error {
	review, err := m.checks.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
		&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &need}}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("checking the hub's permissions on the manager: %w", err)
	}
	if review.Status.Allowed {
		return nil
	}
	what, install := schema.GroupResource{Group: need.Group, Resource: need.Resource}.String(), "runhub install manager"
	if need.Namespace != "" {
		what, install = what+" in namespace "+need.Namespace, install+" --namespace "+need.Namespace
	}
	if m.viaGKE {
		return fmt.Errorf("the hub may not %s %s on the manager; run `%s --subject ACCOUNT`, for the hub's Google account", need.Verb, what, install)
	}
	return fmt.Errorf("the hub may not %s %s on the manager; run `%s`, and use the credentials of its ServiceAccount runhub-hub", need.Verb, what, install)
}

// optionalAPIs takes the newest version of Kueue's API that the manager serves.
func (m *managerCluster) optionalAPIs() (apis optionalAPIs, err error) {
	for _, parent := range observe.Parents() {
		if served, err := m.serves(parent.Sources().Resource); err != nil {
			return apis, err
		} else if served {
			apis.parents = append(apis.parents, parent)
		}
	}
	for _, api := range observe.KueueAPIs() {
		if served, err := m.serves(api.Workloads.Resource, api.Members.Resource); served || err != nil {
			apis.kueue = &api
			return apis, err
		}
	}
	return apis, nil
}

// serves reports whether the manager serves all of these resources of one group version.
func (m *managerCluster) serves(resources ...schema.GroupVersionResource) (bool, error) {
	served, err := m.checks.Discovery().ServerResourcesForGroupVersion(resources[0].GroupVersion().String())
	switch {
	case apierrors.IsNotFound(err):
		return false, nil
	case m.viaGKE && (apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err)):
		return false, fmt.Errorf("the manager at %s rejects the hub's Google account (%w); grant it roles/container.clusterViewer there", m.server(), err)
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return false, fmt.Errorf("the manager at %s rejects the hub's credentials (%w); replace those in its kubeconfig", m.server(), err)
	case err != nil:
		return false, fmt.Errorf("cannot reach the manager at %s (%w); check the kubeconfig, and that the cluster is up", m.server(), err)
	}
	return !slices.ContainsFunc(resources, func(resource schema.GroupVersionResource) bool {
		return !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
	}), nil
}
