package providers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/internal/lag"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers/internal/connect"
)

// ErrRejected means that a cluster answers, and does not accept the credentials.
var ErrRejected = errors.New("refused")

// ManagerConnection is the hub's connection to its manager. Unlike a worker's connection, it can
// write. Its credentials can be replaced while its watches stay open.
type ManagerConnection struct {
	*lag.Link
	connection *connect.Connection
}

// ConnectManager prepares a connection, and does not dial. Its owner calls Probe once in each interval.
func ConnectManager(config *rest.Config, interval time.Duration, clock clock.PassiveClock) (m *ManagerConnection, err error) {
	m = &ManagerConnection{Link: lag.NewLink(clock, interval)}
	if m.connection, err = connect.NewWritable(followedBy(m.Link, config)); err != nil {
		return nil, err
	}
	return m, nil
}

// followedBy returns a copy of config whose requests pass through link, so that link can estimate how late events arrive.
func followedBy(link *lag.Link, config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(link.Wrap)
	return config
}

// Config is for plain requests. They go with the credentials that are current when they are sent.
func (m *ManagerConnection) Config() *rest.Config { return m.connection.Config() }

// Client is for watches.
func (m *ManagerConnection) Client() *watch.Client { return m.connection.Client() }

// Serves reports whether config describes the server that this connection leads to.
func (m *ManagerConnection) Serves(config *rest.Config) bool { return m.connection.Serves(config) }

// Authenticate makes later requests use the credentials of config.
func (m *ManagerConnection) Authenticate(config *rest.Config) error {
	return m.connection.Authenticate(followedBy(m.Link, config))
}

// HangUp closes the open sockets.
func (m *ManagerConnection) HangUp() { m.connection.HangUp() }

// Probe returns what the manager serves, if an API server answers and accepts the credentials. It says
// nothing of permissions.
func (m *ManagerConnection) Probe(ctx context.Context) (watch.Catalog, error) {
	switch catalog, failure := m.connection.Probe(ctx); {
	case failure == nil:
		return catalog, nil
	case failure.Cause == connect.Unauthorized, failure.Cause == connect.Forbidden:
		return nil, fmt.Errorf("%w: HTTP %d", ErrRejected, failure.Code)
	case errors.Is(ctx.Err(), context.Canceled):
		return nil, ctx.Err() // The hub is stopping, and needs the socket to give up its Lease.
	case failure.Cause == connect.Unresponsive:
		m.connection.HangUp() // The watches are stuck in the same socket.
		fallthrough
	default:
		return nil, errors.New(failure.Detail)
	}
}

// ClusterUID returns the UID of the manager's kube-system namespace, which tells the manager from any
// other cluster. The UID is empty if the hub may not read that namespace.
func (m *ManagerConnection) ClusterUID(ctx context.Context) (types.UID, error) {
	cluster, failure := m.connection.ClusterUID(ctx)
	if failure != nil {
		return "", errors.New(failure.Detail)
	}
	return cluster, nil
}
