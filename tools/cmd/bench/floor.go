package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// readyLine is what the floor prints once it watches every worker.
const readyLine = "watching"

// floorGroup is the API group of the floor whose workers begin with that one. Its MLRuns are copies of
// the hub's, under the same schema. If it wrote the hub's own, the hub would work in its windows.
func floorGroup(firstWorker int) string {
	return fmt.Sprintf("floor-%d.%s", firstWorker, v1alpha1.Group)
}

// runFloor makes one status patch for each worker event. It caches nothing, decides nothing, decodes
// three fields of the event, and none of the answer.
func runFloor(ctx context.Context, on access) error {
	group, ctx := errgroup.WithContext(ctx)
	events := make(chan *glimpse, 10*inFlight)
	for _, worker := range on.workers {
		follow, err := worker.watch(ctx, "/apis/jobset.x-k8s.io/v1alpha2/jobsets")
		if err != nil {
			return err
		}
		group.Go(func() error { return follow(func(js *glimpse) { events <- js }) })
	}
	for range writers {
		group.Go(func() error {
			for {
				select {
				case <-ctx.Done():
					return nil
				case js := <-events:
					if err := patchRestarts(ctx, on, js); err != nil {
						return err
					}
				}
			}
		})
	}
	fmt.Println(readyLine)
	return group.Wait()
}

func patchRestarts(ctx context.Context, on access, js *glimpse) error {
	run, err := strconv.Atoi(strings.TrimPrefix(js.Metadata.Name, "run-"))
	if err != nil {
		return err
	}
	url := fmt.Sprintf("%s/apis/%s/v1alpha1/namespaces/%s/mlruns/%s/status", on.manager.config.Host, floorGroup(on.first), namespaceOf(run%len(on.workers)), recordName(run))
	_, err = fetch(ctx, on.manager.client, http.MethodPatch, url, "application/json-patch+json",
		fmt.Appendf(nil, `[{"op":"add","path":"/status/attempts/0/restarts","value":%d}]`, js.Status.Restarts))
	return err
}

// startFloor gives a floor as many workers as the stage's first fleet has, and returns its load. It keeps
// nothing of a run, so ten on each worker cost it as much as more would.
func (f *fleet) startFloor(ctx context.Context, name string) (*load, error) {
	l := f.newLoad(f.newPopulation(f.manager, f.members), 10*f.members)
	first := l.population.first
	errs := []error{f.copyMLRuns(ctx, floorGroup(first), l.runs), f.storage.putAll(ctx, l.population.copies(l.runs))}
	for i := range f.members {
		errs = append(errs, f.front.writeKubeconfig(first+i, f.home))
	}
	command, err := f.baseline("floor", first)
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	if l.process, err = f.box.Run(name, command); err != nil {
		return nil, err
	}
	return l, await(ctx, l.process, func(context.Context) error {
		if !strings.Contains(l.process.Output(), readyLine) {
			return errors.New("it is connecting")
		}
		return l.follow(ctx, f.admin, floorGroup(first))
	})
}

func (f *fleet) copyMLRuns(ctx context.Context, group string, count int) error {
	var (
		original apiextensionsv1.CustomResourceDefinition
		named    = metav1.ObjectMeta{Name: "mlruns." + group}
		c        = f.manager.Client
	)
	if err := c.Get(ctx, client.ObjectKey{Name: "mlruns." + v1alpha1.Group}, &original); err != nil {
		return err
	}
	original.Spec.Group = group
	return errors.Join(
		f.storage.putAll(ctx, f.load.population.records(group, 0, count)),
		c.Create(ctx, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: named, Spec: original.Spec}),
		c.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named, Rules: []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{"mlruns/status"}, Verbs: []string{"patch"}}}}),
		c.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: named, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: named.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: sandbox.HubNamespace, Name: sandbox.HubServiceAccount}},
		}),
	)
}
