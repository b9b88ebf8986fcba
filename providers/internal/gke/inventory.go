package gke

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
)

// firstRetry is the pause after a listing that failed. It doubles up to the refresh interval.
const firstRetry = time.Second

// InventoryOptions configure an Inventory.
type InventoryOptions struct {
	Projects, FleetProjects []string
	RefreshInterval         time.Duration
	// GatewayRequestsPerMinute is for each fleet.
	GatewayRequestsPerMinute int
	// Changed is called when the View has changed. It must not block.
	Changed func()
	Clock   clock.Clock
	Log     logr.Logger
}

// Inventory polls projects and fleets, each on its own, so that one that hangs delays no other.
type Inventory struct {
	client  *Client
	options InventoryOptions
	view    atomic.Pointer[View]

	mu      sync.Mutex
	sources []Source
	quotas  map[string]*Quota
}

// NewInventory returns an inventory that has yet to list anything.
func NewInventory(client *Client, options InventoryOptions) *Inventory {
	i := &Inventory{client: client, options: options, quotas: map[string]*Quota{}}
	for _, project := range options.Projects {
		i.sources = append(i.sources, Source{Project: project})
	}
	for _, project := range options.FleetProjects {
		i.sources = append(i.sources, Source{Project: project, Fleet: true})
	}
	i.view.Store(newView(i.sources))
	return i
}

// View returns what is known now.
func (i *Inventory) View() *View { return i.view.Load() }

// Quota returns the quota that an endpoint draws on, or nil.
func (i *Inventory) Quota(endpoint Endpoint) *Quota {
	if endpoint.Fleet == "" {
		return nil
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.quotas[endpoint.Fleet] == nil {
		i.quotas[endpoint.Fleet] = NewQuota(i.options.GatewayRequestsPerMinute)
	}
	return i.quotas[endpoint.Fleet]
}

// Run keeps the View current until ctx ends.
func (i *Inventory) Run(ctx context.Context) {
	i.forEachSource(func(index int) {
		for retry := firstRetry; ; {
			pause := i.options.RefreshInterval
			if i.refresh(ctx, index) {
				retry = firstRetry
			} else if retry < pause {
				pause, retry = retry, 2*retry
			}
			timer := i.options.Clock.NewTimer(wait.Jitter(pause, 0.1))
			select {
			case <-timer.C():
			case <-ctx.Done():
				timer.Stop()
				return
			}
		}
	})
}

// Refresh lists everything once.
func (i *Inventory) Refresh(ctx context.Context) {
	i.forEachSource(func(index int) { i.refresh(ctx, index) })
}

func (i *Inventory) forEachSource(work func(index int)) {
	var running sync.WaitGroup
	for index := range i.View().Sources {
		running.Go(func() { work(index) })
	}
	running.Wait()
}

func (i *Inventory) refresh(ctx context.Context, index int) (complete bool) {
	before := i.View().Sources[index]
	after := i.list(ctx, before)
	if ctx.Err() != nil || reflect.DeepEqual(before, after) {
		return after.Problem == ""
	}
	if after.Problem != before.Problem || !before.Tried {
		i.options.Log.Info("Listed clusters", "source", after.String(), "clusters", len(after.Clusters), "problem", after.Problem)
	}
	i.mu.Lock()
	i.sources[index] = after
	i.view.Store(newView(i.sources))
	i.mu.Unlock()
	i.options.Changed()
	return after.Problem == ""
}

func (i *Inventory) list(ctx context.Context, source Source) Source {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if !source.Fleet {
		return source.after(i.client.listProject(ctx, source.Project))
	}
	if source.Number == "" {
		number, err := i.client.projectNumber(ctx, source.Project)
		if err != nil {
			return source.after(listing{}, err)
		}
		source.Number = number
	}
	return source.after(i.client.listFleet(ctx, source.Project, source.Number))
}

// Source is one project's GKE clusters, or one fleet's members.
type Source struct {
	Project string
	Fleet   bool
	// Number is the project number of a fleet's host project, once it is known.
	Number string
	// Tried is false until the first listing has ended, either way.
	Tried bool
	// Problem says why the last listing failed or was partial, and the fix.
	Problem  string
	Clusters []Cluster
}

// String names the source for a person.
func (s Source) String() string {
	if s.Fleet {
		return "fleet " + s.Project
	}
	return "project " + s.Project
}

// after returns the source as updated by a listing. Only a complete listing removes a cluster.
func (s Source) after(found listing, err error) Source {
	s.Tried, s.Problem = true, ""
	if err != nil {
		s.Problem = err.Error()
		return s
	}
	clusters := slices.Clone(found.clusters)
	if len(found.missing) > 0 {
		missing := slices.Compact(slices.Sorted(slices.Values(found.missing)))
		s.Problem = fmt.Sprintf("the listing is partial, as %.200s did not answer; try again later", strings.Join(missing, ", "))
		for _, earlier := range s.Clusters {
			if !slices.ContainsFunc(found.clusters, func(c Cluster) bool { return s.key(c) == s.key(earlier) }) {
				clusters = append(clusters, earlier)
			}
		}
	}
	slices.SortFunc(clusters, func(a, b Cluster) int { return strings.Compare(s.key(a), s.key(b)) })
	s.Clusters = clusters
	return s
}

func (s Source) key(c Cluster) string {
	if s.Fleet {
		return c.Membership.Location + "/" + c.Membership.ID
	}
	return c.Name.String()
}
