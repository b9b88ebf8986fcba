package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

// preflightTimeout bounds each request that checks the manager.
const preflightTimeout = 15 * time.Second

// managerAccess has the manager's address and credentials, and says whether they came from GKE.
type managerAccess struct {
	providers.Kubeconfig
	viaGKE bool
}

// findManager prefers the given kubeconfig and context to the configuration.
func findManager(ctx context.Context, cfg *Config, kubeconfig, contextName string, credentials CredentialSource) (access managerAccess, err error) {
	if access.viaGKE = cfg.Manager.GKE.Known() && kubeconfig == "" && contextName == ""; access.viaGKE {
		access.Config, err = providers.LoadGKE(ctx, googleOptions(cfg, credentials), providers.Identity(cfg.Manager.GKE), cfg.Connections.ProbeTimeout.Duration)
	} else if access.Kubeconfig, err = providers.LoadKubeconfig(cmp.Or(kubeconfig, cfg.Manager.Kubeconfig), cmp.Or(contextName, cfg.Manager.Context)); err != nil {
		err = setupError{err}
	}
	if err != nil {
		return access, fmt.Errorf("the manager: %w", err)
	}
	return access, nil
}

// setupError is a fault that a person has to mend, unlike an outage.
type setupError struct{ error }

func setupErrorf(format string, args ...any) error { return setupError{fmt.Errorf(format, args...)} }

// managerCluster is the cluster that the hub serves.
type managerCluster struct {
	*providers.ManagerConnection
	// access is what the connection was last given. Once the hub runs, only the follower uses this field.
	access   managerAccess
	server   string // Without any password in it.
	identity v1alpha1.ClusterIdentity
	checks   kubernetes.Interface
	// uid is empty until recognize has been called.
	uid types.UID
}

// connectManager builds the clients for the manager, without contacting it.
func connectManager(cfg *Config, access managerAccess, clock clock.PassiveClock) (m *managerCluster, err error) {
	m = &managerCluster{access: access, server: access.Config.Host, identity: cmp.Or(cfg.Manager.GKE, cfg.Manager.Identity, v1alpha1.ClusterIdentity(access.Identity))}
	if parsed, err := url.Parse(m.server); err == nil {
		m.server = parsed.Redacted()
	}
	if m.ManagerConnection, err = providers.ConnectManager(access.Config, cfg.Connections.ProbeInterval.Duration, clock); err != nil {
		return nil, setupErrorf("the manager's credentials cannot be used (%w); correct them", err)
	}
	m.checks, err = kubernetes.NewForConfig(m.impatient())
	return m, err
}

// impatient returns client settings with a time limit. They are not for watches, which the limit would cut short.
func (m *managerCluster) impatient() *rest.Config {
	limited := m.Config()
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

// answers returns what the manager serves, if it is up and accepts the hub's credentials.
func (m *managerCluster) answers(ctx context.Context) (watch.Catalog, error) {
	ctx, cancel := context.WithTimeout(ctx, preflightTimeout)
	defer cancel()
	switch catalog, err := m.Probe(ctx); {
	case errors.Is(err, providers.ErrRejected):
		return nil, m.rejected(err)
	case err != nil:
		return nil, m.unreachable(err)
	default:
		return catalog, nil
	}
}

// recognize reads the manager's cluster UID, which tells the manager from its workers.
func (m *managerCluster) recognize(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, preflightTimeout)
	defer cancel()
	if m.uid, err = m.ClusterUID(ctx); err != nil {
		return m.unreachable(err)
	}
	return nil
}

func (m *managerCluster) rejected(cause error) error {
	if m.access.viaGKE {
		return setupErrorf("the manager at %s rejects the hub's Google account (%w); grant it roles/container.clusterViewer there", m.server, cause)
	}
	return setupErrorf("the manager at %s rejects the hub's credentials (%w); replace them in %s, which a running hub reads again",
		m.server, cause, cmp.Or(m.access.Expiry.Place, "its kubeconfig"))
}

func (m *managerCluster) unreachable(cause error) error {
	return fmt.Errorf("cannot reach the manager at %s (%w); check the kubeconfig, and that the cluster is up", m.server, cause)
}
