package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

const (
	pageSize     = 500
	pollInterval = 250 * time.Millisecond
	// purgeTimeout allows for the API server deleting a large history one object at a time.
	purgeTimeout = 10 * time.Minute
)

// UninstallOptions steer Uninstall.
type UninstallOptions struct {
	// DryRun prints what would change, and changes nothing.
	DryRun bool
	// DeleteHistory also deletes the CRDs, and with them every MLRun and report.
	DeleteHistory bool
	// Force goes on although a hub or spoke runs, or another tool owns the objects.
	Force bool
	// Target names the cluster in what is printed.
	Target Target
	// Terminal, if there is one, is asked before the history is deleted.
	Terminal *Terminal
}

// Uninstall removes runhub from a manager or a worker, and prints a line for each change. It is
// safe to repeat, also after it was interrupted.
func Uninstall(ctx context.Context, config *rest.Config, options UninstallOptions, out io.Writer) error {
	c, err := newClient(config)
	if err != nil {
		return err
	}
	return (&uninstaller{UninstallOptions: options, client: c, out: out}).run(ctx)
}

type uninstaller struct {
	UninstallOptions
	client client.Client
	out    io.Writer
}

// stored is an object's kind and metadata.
type stored = metav1.PartialObjectMetadata

func (u *uninstaller) run(ctx context.Context) error {
	found, err := u.survey(ctx)
	if err != nil {
		return explain(err)
	}
	var refusal error
	if !u.Force {
		obstacles, err := u.obstacles(ctx, found)
		if err != nil {
			return explain(err)
		}
		if len(obstacles) > 0 {
			refusal = fmt.Errorf("nothing was changed, because:\n  %s\nThen run this again, or add --force", strings.Join(obstacles, "\n  "))
		}
	}
	if refusal != nil && !u.DryRun {
		return refusal
	}
	if u.DeleteHistory && !u.DryRun && u.Terminal != nil {
		if err := u.confirm(ctx, found); err != nil {
			return err
		}
	}
	return errors.Join(explain(u.remove(ctx, found)), refusal)
}

func (u *uninstaller) remove(ctx context.Context, found installation) error {
	// Access goes first, so that a program which still runs cannot undo the rest.
	if err := u.deleteAll(ctx, slices.Concat(found.access, found.leases)); err != nil {
		return err
	}
	if err := u.releaseRuns(ctx); err != nil {
		return err
	}
	if err := u.restorePods(ctx); err != nil {
		return err
	}
	if u.DeleteHistory {
		return u.purge(ctx, found.crds)
	}
	for _, crd := range found.crds {
		fmt.Fprintln(u.out, describe(crd), "kept, with its objects; --delete-history deletes them")
	}
	return nil
}

func (u *uninstaller) deleteAll(ctx context.Context, objects []*stored) error {
	for _, object := range objects {
		if !u.DryRun {
			if err := u.client.Delete(ctx, object.DeepCopy()); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("deleting %s: %w", describe(object), err)
			}
		}
		u.report("%s deleted", describe(object))
	}
	return nil
}

// purge waits until the CRDs are gone, since an installation made before that would lose them.
func (u *uninstaller) purge(ctx context.Context, crds []*stored) error {
	// An API server sets up a kind's storage at the first request. If that is the deletion of the CRD, the CRD can stay
	// terminating for five minutes. A list with a selector waits for the storage.
	for _, crd := range crds {
		if _, err := u.count(ctx, schema.ParseGroupResource(crd.Name), client.HasLabels{partOfLabel}); err != nil {
			return err
		}
	}
	if err := u.deleteAll(ctx, crds); err != nil || u.DryRun {
		return err
	}
	for _, crd := range crds {
		if err := wait.PollUntilContextTimeout(ctx, pollInterval, purgeTimeout, true, func(ctx context.Context) (bool, error) {
			err := u.client.Get(ctx, client.ObjectKeyFromObject(crd), crd.DeepCopy())
			return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
		}); err != nil {
			return fmt.Errorf("waiting for %s to go, which another party's finalizer on one of its objects can prevent: %w", describe(crd), err)
		}
	}
	return nil
}

func (u *uninstaller) report(format string, args ...any) {
	if u.DryRun {
		format += " (dry run)"
	}
	fmt.Fprintf(u.out, format+"\n", args...)
}

// installation holds the runhub objects that were found on a cluster.
type installation struct {
	// access has the bindings, the roles, the ServiceAccounts, the hubs' addresses and the admission policy, in that order.
	access, leases, crds []*stored
}

// survey searches every namespace, so that it needs none of the flags that install was given.
func (u *uninstaller) survey(ctx context.Context) (found installation, err error) {
	const rbac = "rbac.authorization.k8s.io/v1"
	for _, kind := range []schema.GroupVersionKind{
		schema.FromAPIVersionAndKind(rbac, "ClusterRoleBinding"), schema.FromAPIVersionAndKind(rbac, "RoleBinding"),
		schema.FromAPIVersionAndKind(rbac, "ClusterRole"), schema.FromAPIVersionAndKind(rbac, "Role"),
		schema.FromAPIVersionAndKind("v1", "ServiceAccount"), schema.FromAPIVersionAndKind("v1", "ConfigMap"), schema.FromAPIVersionAndKind("v1", "Secret"),
	} {
		// The label alone is not proof: an operator may put it on objects of their own.
		objects, err := u.list(ctx, kind, func(o *stored) bool { return strings.HasPrefix(o.Name, "runhub-") }, client.MatchingLabels{partOfLabel: "runhub"})
		if err != nil {
			return found, err
		}
		found.access = append(found.access, objects...)
	}
	policy, err := installedPolicy(ctx, u.client)
	if err != nil {
		return found, err
	}
	found.access = append(found.access, policy...)
	found.leases, err = u.list(ctx, schema.FromAPIVersionAndKind("coordination.k8s.io/v1", "Lease"), func(o *stored) bool {
		return o.Name == hubLease || o.Name == spokeLease
	})
	if err != nil {
		return found, err
	}
	found.crds, err = u.list(ctx, schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", "CustomResourceDefinition"), func(o *stored) bool {
		_, group, _ := strings.Cut(o.Name, ".")
		return group == v1alpha1.Group
	})
	return found, err
}

// list returns the wanted objects of a kind. A kind that the cluster does not serve has none.
func (u *uninstaller) list(ctx context.Context, kind schema.GroupVersionKind, wanted func(*stored) bool, options ...client.ListOption) (objects []*stored, err error) {
	for next := ""; ; {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		err := u.client.List(ctx, &page, append(options, client.Limit(pageSize), client.Continue(next))...)
		if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("listing %ss: %w", kind.Kind, err)
		}
		for _, object := range page.Items {
			if wanted(&object) {
				object.SetGroupVersionKind(kind)
				object.ManagedFields = nil
				objects = append(objects, &object)
			}
		}
		if next = page.Continue; next == "" {
			return objects, nil
		}
	}
}

func describe(object *stored) string {
	name := strings.ToLower(object.Kind) + "/" + object.Name
	if object.Namespace != "" {
		name += " in " + object.Namespace
	}
	return name
}

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return fmt.Errorf("%w; use a cluster administrator's credentials", err)
	}
	return fmt.Errorf("%w; check the kubeconfig and the cluster, and run this again", err)
}
