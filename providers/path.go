package providers

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers/internal/connect"
	"runhub.dev/runhub/providers/internal/gke"
)

// path is one way to a worker.
type path struct {
	route  Route
	config *rest.Config
	// digest changes whenever the server, its TLS trust settings or the credentials change.
	digest [sha256.Size]byte
	// cluster is the name and ID that Google lists for the cluster, and is empty if the path is not from Google.
	// Two paths with the same value can be swapped under a running watch. A recreated cluster has a new value.
	cluster string
	quota   *gke.Quota
	expiry  Expiry
}

func (p *path) probe(ctx context.Context, over *connect.Connection, timeout time.Duration) (watch.Catalog, *connect.Failure) {
	ctx, cancel := context.WithTimeout(p.quota.AwaitProbe(ctx), timeout)
	defer cancel()
	return over.Probe(ctx)
}

// try probes the path over a temporary connection, which leaves the connection in use undisturbed.
func (p *path) try(ctx context.Context, timeout time.Duration) *connect.Failure {
	connection, err := connect.New(p.config)
	if err != nil {
		return &connect.Failure{Cause: connect.Unreachable, Detail: err.Error()}
	}
	defer connection.HangUp()
	_, failure := p.probe(ctx, connection, timeout)
	return failure
}

// refreshPaths follows changes to the worker's identity and credentials. If the credentials have become unusable,
// the last good paths stay in use, since the worker's copies go on running and the hub has to see them end.
func (s *supervisor) refreshPaths(ctx context.Context, member Member) *problem {
	ctx, cancel := context.WithTimeout(ctx, s.options.ProbeTimeout)
	defer cancel()
	found := s.resolver.resolve(ctx, member)
	trouble := found.trouble
	if trouble == nil {
		trouble = s.follow(found.paths)
	} else if s.connection == nil {
		s.status.Route = routeOf(member)
	}
	// While an earlier path stays in use, the identity has to remain that of the connected cluster. Only a change
	// to the identity that the operator declares is followed then, and only if the path is not from Google.
	switch {
	case trouble == nil, s.connection == nil:
		s.status.Identification = found.who
	case s.path.cluster == "" && (found.who.declared() || s.status.Identification.declared()):
		s.status.Identification = declaredIdentity(member)
	}
	return trouble
}

// follow replaces the worker's paths. It keeps the route in use if the new paths have it, and otherwise takes the first path.
func (s *supervisor) follow(paths []path) *problem {
	s.paths = paths
	next := s.paths[max(0, s.rank())]
	if next.digest == s.path.digest && next.route == s.path.route {
		return nil
	}
	if err := s.take(next); err != nil {
		s.status.Route = next.route
		return &problem{InvalidCredentials, fmt.Sprintf("The credentials cannot be used (%v). Correct them.", err)}
	}
	return nil
}

// rank is the place of the path in use among the worker's paths, or -1.
func (s *supervisor) rank() int {
	return slices.IndexFunc(s.paths, func(p path) bool { return p.route == s.path.route })
}

// take makes later requests go by a path. The cache is kept, unless the path may lead to another cluster.
func (s *supervisor) take(next path) error {
	if s.connection != nil && next.cluster == s.path.cluster && (next.cluster != "" || s.connection.Serves(next.config)) {
		if err := s.connection.Authenticate(followedBy(s.worker.link, next.config)); err != nil {
			return err
		}
		if next.config.Host != s.path.config.Host {
			s.connection.HangUp() // The watches resume by the new route.
		}
	} else {
		connection, err := connect.New(followedBy(s.worker.link, next.config))
		if err != nil {
			return err
		}
		s.disconnect()
		s.connection = connection
	}
	if s.path.route != "" && next.route != s.path.route {
		s.log.Info("Worker changed route", "route", next.route)
	}
	s.path, s.status.Route, s.reported, s.recognized = next, next.route, nil, false
	return nil
}

// reroute takes the first of these paths that works. If none does, it says how each fails.
func (s *supervisor) reroute(ctx context.Context, candidates []path) (moved bool, failures string) {
	var failed []string
	for _, candidate := range candidates {
		if candidate.route == s.path.route {
			continue
		}
		failure := candidate.try(ctx, s.options.ProbeTimeout)
		if failure == nil && s.take(candidate) == nil {
			return true, ""
		}
		if failure != nil {
			failed = append(failed, fmt.Sprintf("%s (%s)", candidate.route, explain(failure, "", candidate.route).state))
		}
	}
	if failed == nil {
		return false, ""
	}
	return false, " The other routes fail too: " + strings.Join(failed, ", ") + "."
}

// reach probes the worker, by another route if the one in use fails.
func (s *supervisor) reach(ctx context.Context) (catalog watch.Catalog, failure *connect.Failure, otherRoutes string) {
	if catalog, failure = s.path.probe(ctx, s.connection, s.options.ProbeTimeout); failure == nil {
		return catalog, nil, ""
	}
	moved, otherRoutes := s.reroute(ctx, s.paths)
	if moved {
		catalog, failure = s.path.probe(ctx, s.connection, s.options.ProbeTimeout)
	}
	return catalog, failure, otherRoutes
}
