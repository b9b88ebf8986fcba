package providers

import (
	"context"
	"fmt"

	"runhub.dev/runhub/providers/internal/gke"
)

// resolution answers two questions about a member, separately: who it is, and how to reach it.
type resolution struct {
	who Identification
	// paths lead to one cluster, the preferred one first. There are none if there is trouble.
	paths   []path
	trouble *problem
}

// resolver belongs to one member.
type resolver struct {
	credentials credentials
	google      *google
}

func (r *resolver) resolve(ctx context.Context, member Member) resolution {
	view, own := r.google.view(), routeOf(member)
	if who := declaredIdentity(member); who.Source != "" && own != RouteConfig {
		// Then nothing has to be read from the manager.
		if paths := r.google.paths(view.Named(gke.Name(who.Identity))); paths != nil {
			return r.viaGoogle(ctx, who, paths)
		}
	}

	access, trouble := r.credentials.find(ctx, member)
	who, cluster := identify(member, clues{profile: r.credentials.profile, access: access}, view)
	if paths := r.google.paths(cluster); paths != nil && own != RouteConfig && !(who.Source == IdentityFromKubeconfig && view.Awaits("")) {
		return r.viaGoogle(ctx, who, paths)
	}
	// A source that outranks the one at hand may be about to answer. An attempt keeps its first identity.
	if who.settled() && own != RouteConfig && view.Awaits(who.Identity.Project) || !who.settled() && view.Awaits("") {
		return resolution{trouble: &problem{Connecting, "The hub is listing clusters in Google Cloud."}}
	}
	if trouble == nil {
		return resolution{who: who, paths: []path{{route: own, config: access.Config, digest: access.Digest}}}
	}
	if view != nil && own != RouteConfig {
		trouble = &problem{trouble.state, whyNot(view, who, cluster) + " " + trouble.message}
	}
	return resolution{who: who, trouble: trouble}
}

func (r *resolver) viaGoogle(ctx context.Context, who Identification, paths []path) resolution {
	if err := r.google.client.CheckToken(ctx); err != nil {
		return resolution{who: who, trouble: &problem{NoCredentials, fmt.Sprintf("The hub has no Google token: %v.", err)}}
	}
	return resolution{who: who, paths: paths}
}
