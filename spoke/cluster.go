package spoke

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/spoke/internal/inventory"
)

const (
	probeInterval = 10 * time.Second
	// retryInterval spaces out the probes while the API server does not answer.
	retryInterval = time.Second
	// restBetweenProbes lets the watches, which notice an outage together, share one probe.
	restBetweenProbes = 100 * time.Millisecond
	listTimeout       = 2 * time.Minute
)

// cluster watches those kinds of job that the worker serves, as their CRDs come and go.
type cluster struct {
	*watch.Set
	client  *watch.Client
	clock   clock.Clock
	log     logr.Logger
	notices chan struct{}
}

func newCluster(ctx context.Context, config *rest.Config, clock clock.Clock, log logr.Logger) (*cluster, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	c := &cluster{client: watch.NewClient(server, transport), clock: clock, log: log, notices: make(chan struct{}, 1)}
	c.Set = watch.NewSet(ctx, watch.Options{Client: c.client, Kinds: inventory.Kinds(), Timeout: listTimeout, Clock: clock, Notify: func() {
		select {
		case c.notices <- struct{}{}:
		default:
		}
	}})
	return c, nil
}

// NeedLeaderElection is false, because a standby watches too.
func (*cluster) NeedLeaderElection() bool { return false }

// Start implements manager.Runnable.
func (c *cluster) Start(ctx context.Context) error {
	var logged []v1alpha1.UnwatchedKind
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		pause := probeInterval
		if !c.probe(ctx) {
			pause = retryInterval
		}
		unwatched := kinds.Unwatched(c.States())
		for _, kind := range unwatched {
			if !slices.Contains(logged, kind) {
				c.log.Info("Not reporting a kind; if it is Forbidden, run `runhub install worker --context WORKER` again", "kind", kind.Kind, "reason", kind.Reason)
			}
		}
		logged = unwatched
		select {
		case <-c.clock.After(pause):
		case <-c.notices:
		case <-ctx.Done():
		}
	}, restBetweenProbes)
	return nil
}

// probe reports whether the cluster has answered, and every watch is open or known to fail.
func (c *cluster) probe(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeInterval)
	defer cancel()
	at := c.clock.Now()
	catalog, err := c.client.Discover(ctx)
	return err == nil && c.Probed(catalog, at)
}
