package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/page"
	"runhub.dev/runhub/internal/usage"
)

const (
	// A tenant's menu of namespaces is drawn from the first maxOffered that have runs. Each namespace costs an access
	// review, so the menu is cached for menuLifetime. The menu itself grants no access.
	maxOffered, concurrentReviews = 1000, 16
	menuLifetime                  = time.Minute
)

// Standing implements page.Source.
func (r reader) Standing(ctx context.Context) page.Standing {
	workers := r.options.Workers()
	s := page.Standing{
		User: r.who.GetName(), TeamLabels: r.options.TeamLabels, Hub: page.HubRunning, SeenUntil: r.options.SeenUntil,
		WorkerNotices: func(names []string) []string { return disconnected(workers, names) },
	}
	for _, omission := range r.options.Omissions() {
		if omission.Reason == usage.OmissionNoHub {
			s.Hub, s.Notices = page.HubStopped, []string{omission.Message}
		}
	}
	var err error
	if s.Everywhere, err = r.access.allows(ctx, r.who, listingRuns()); err != nil {
		s.Everywhere = true // The view's own request then says what is wrong.
	} else {
		s.Namespaces = r.menu(ctx, s.Everywhere)
	}
	fleet := listingRuns()
	fleet.Resource = "workerclusters"
	if allowed, err := r.access.allows(ctx, r.who, fleet); allowed {
		s.Workers = workers
	} else {
		s.WorkersErr = cmp.Or(err, errors.New("you may not read WorkerClusters; ask an administrator for the ClusterRole runhub-fleet-viewer"))
	}
	return s
}

func disconnected(workers []v1alpha1.WorkerCluster, names []string) (notices []string) {
	for _, name := range slices.Sorted(slices.Values(names)) {
		if !slices.ContainsFunc(workers, func(w v1alpha1.WorkerCluster) bool {
			return w.Name == name && meta.IsStatusConditionTrue(w.Status.Conditions, v1alpha1.ConditionConnected)
		}) {
			notices = append(notices, "Runs on "+name+" may be stale: the hub is not connected to it.")
		}
	}
	return notices
}

// menu returns the namespaces that have runs which the reader may list.
func (r reader) menu(ctx context.Context, everywhere bool) []string {
	key := fmt.Sprintf("%t %q %q", everywhere, r.who.GetName(), r.who.GetGroups())
	cached, _ := r.menus.Get(key)
	if names, found := cached.([]string); found {
		return names
	}
	store, err := r.options.History.Store()
	if err != nil {
		return nil
	}
	names, _ := store.Namespaces(ctx, maxOffered) // The view's own request says what is wrong.
	var reviews errgroup.Group
	reviews.SetLimit(concurrentReviews)
	for i := range names {
		action := listingRuns()
		if action.Namespace = names[i]; !everywhere {
			reviews.Go(func() error {
				allowed, err := r.access.allows(ctx, r.who, action)
				if !allowed {
					names[i] = ""
				}
				return err
			})
		}
	}
	err = reviews.Wait()
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); err == nil && len(names) > 0 {
		r.menus.Add(key, names, menuLifetime)
	}
	return names
}
