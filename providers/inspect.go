package providers

import (
	"context"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/internal/watch"
)

// Inspection is the result of one try at a member.
type Inspection struct {
	Status Status
	// Config sends nothing but GET. It is nil unless the cluster answered.
	Config *rest.Config
	// Client uses the same connection, and Catalog is what the cluster serves.
	Client  *watch.Client
	Catalog watch.Catalog
	Expiry  Expiry
}

// Inspect tries to connect to each member once, as Start would, but caches nothing. Afterwards,
// Listings returns what Google's APIs answered. Call Inspect only on a provider that is not started.
func (p *Provider) Inspect(ctx context.Context, members []Member) []Inspection {
	if p.google != nil {
		p.google.inventory.Refresh(ctx)
	}
	inspections := make([]Inspection, len(members))
	var group errgroup.Group
	group.SetLimit(concurrentSyncs)
	for i, member := range members {
		group.Go(func() error {
			inspections[i] = p.newSupervisor(newWorker(member, p.newLink(), func() {}), nil).inspect(ctx, member)
			return nil
		})
	}
	_ = group.Wait()
	return inspections
}

func (s *supervisor) inspect(ctx context.Context, member Member) (inspection Inspection) {
	trouble := s.refreshPaths(ctx, member)
	if trouble == nil {
		catalog, failure, otherRoutes := s.reach(ctx)
		if failure != nil {
			trouble = s.explain(failure, "its API")
			trouble.message += otherRoutes
		} else if trouble = s.recognize(ctx, member); trouble == nil {
			inspection.Config, inspection.Client, inspection.Catalog = s.connection.Config(), s.connection.Client(), catalog
			trouble = &problem{Connected, "The cluster answers."}
		}
	}
	inspection.Status, inspection.Expiry = s.status, s.path.expiry
	inspection.Status.State, inspection.Status.Message = trouble.state, trouble.message
	return inspection
}
