package doctor

import (
	"fmt"
	"slices"
	"strings"

	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"

	"runhub.dev/runhub/internal/daemon"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/watch"
)

// servedKinds returns the kinds of job that a cluster serves and that the configuration does not exclude.
func (d *Doctor) servedKinds(catalog watch.Catalog) []kinds.Kind {
	return slices.DeleteFunc(kinds.Except(d.Config.ExcludeKinds), func(kind kinds.Kind) bool { return !catalog.Serves(kind.Resource()) })
}

// kindOf returns the kind of job that a permission is for, if it is for one.
func kindOf(p daemon.Permission) (kinds.Kind, bool) {
	all := kinds.All()
	if i := slices.IndexFunc(all, func(kind kinds.Kind) bool { return kind.Group == p.Group && kind.Resource().Resource == p.Resource }); i >= 0 {
		return all[i], true
	}
	return kinds.Kind{}, false
}

// withoutUnusedKinds leaves out the permissions for kinds that a cluster lacks, or the hub leaves out.
func (d *Doctor) withoutUnusedKinds(permissions []daemon.Permission, catalog watch.Catalog) []daemon.Permission {
	served := d.servedKinds(catalog)
	return slices.DeleteFunc(permissions, func(p daemon.Permission) bool {
		kind, isJob := kindOf(p)
		return isJob && !slices.ContainsFunc(served, func(used kinds.Kind) bool { return used.GroupKind() == kind.GroupKind() })
	})
}

// judgeKinds names the kinds that a cluster serves, and those of them that the hub cannot watch.
func judgeKinds(wanted []kinds.Kind, catalog watch.Catalog, missing []daemon.Permission) finding {
	var watched, forbidden, unsupported []string
	for _, kind := range wanted {
		resource := kind.Resource()
		refused := slices.ContainsFunc(missing, func(p daemon.Permission) bool {
			return p.Group == resource.Group && p.Resource == resource.Resource && p.Verb != "get"
		})
		switch versions := catalog[resource.GroupResource()]; {
		case versions == nil:
		case !catalog.Serves(resource):
			unsupported = append(unsupported, fmt.Sprintf("%s %s, not %s", kind.Kind, strings.Join(versions, " and "), kind.Version))
		case refused:
			forbidden = append(forbidden, kind.Kind)
		default:
			watched = append(watched, kind.Kind)
		}
	}
	switch {
	case forbidden != nil:
		return finding{Failed, fmt.Sprintf("The hub's role does not allow %s, so such runs are missing or incomplete.", strings.Join(forbidden, ", ")),
			"Grant the permissions above, or list these kinds under excludeKinds in the hub's configuration."}
	case unsupported != nil:
		return finding{Warning, fmt.Sprintf("The cluster serves %s, so their runs are missing or incomplete.", strings.Join(unsupported, "; ")),
			"Install a release of their operator that serves that version, or list them under excludeKinds in the hub's configuration."}
	case watched == nil:
		return ok("Any kind, by its Workloads.")
	}
	return ok("%s, and any other kind by its Workloads.", strings.Join(watched, ", "))
}

// inServedVersion returns a kind of Kueue's in the version that the hub would watch, if there is one.
func inServedVersion(kind watch.Kind, catalog watch.Catalog) (watch.Kind, bool) {
	versions := kinds.InKueueVersions(kind)
	if i := slices.IndexFunc(versions, func(kind watch.Kind) bool { return catalog.Serves(kind.Resource) }); i >= 0 {
		return versions[i], true
	}
	return kind, false
}

func itemsOf[T watch.Object](list *metainternalversion.List) (items []T) {
	for _, object := range list.Items {
		if item, ok := object.(T); ok {
			items = append(items, item)
		}
	}
	return items
}
