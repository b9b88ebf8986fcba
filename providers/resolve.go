package providers

import (
	"cmp"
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

// resolver works out the identity of one member, and the paths to it.
type resolver struct {
	credentials credentials
	google      *google
}

func (r *resolver) resolve(ctx context.Context, member Member) resolution {
	view, own := r.google.view(), routeOf(member)
	useGoogle := view != nil && own != RouteConfig
	if who := declaredIdentity(member); useGoogle && who.declared() {
		// If Google has paths to the declared cluster, nothing has to be read from the manager.
		if paths := r.google.paths(view, view.Named(gke.Name(who.Identity))); paths != nil {
			return r.viaGoogle(ctx, who, paths)
		}
	}

	access, trouble := r.credentials.find(ctx, member)
	who, cluster := identify(member, clues{profile: r.credentials.profile, access: access}, view)
	listing := &problem{Connecting, "The hub is listing clusters in Google Cloud."}
	if who.Source == IdentityFromKubeconfig && view.Awaits("") {
		// A listing may yet match the endpoint to another identity, and an attempt keeps the first identity that it gets.
		return resolution{trouble: listing}
	}
	if paths := r.google.paths(view, cluster); useGoogle && paths != nil {
		return r.viaGoogle(ctx, who, paths)
	}
	// A listing may be about to give a better way in, or an identity.
	if (useGoogle || who.Source == "") && view.Awaits(who.Identity.Project) {
		return resolution{who: who, trouble: listing}
	}
	if trouble == nil {
		expiry := Expiry{access.Expiry.At, cmp.Or(access.Expiry.File, "Secret "+member.Secret.String())}
		return resolution{who: who, paths: []path{{route: own, config: access.Config, digest: access.Digest, expiry: expiry}}}
	}
	if useGoogle {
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
