package server

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/usage"
)

// maxPreemptors bounds the lookups for one run. The most recent preemptors are looked up first.
const maxPreemptors = 32

// namePreemptors fills in the preemptors that a run knows only by UID, if the reader may read those preemptors' runs.
func (s *Server) namePreemptors(ctx context.Context, r request, run *v1alpha1.MLRun) error {
	named := map[types.UID]v1alpha1.Preemptor{}
	for i := range slices.Backward(run.Status.Attempts) {
		interruptions := run.Status.Attempts[i].Interruptions
		for j := range slices.Backward(interruptions) {
			stop := &interruptions[j]
			if stop.PreemptorUID == "" || stop.Preemptor.Name != "" {
				continue
			}
			if _, known := named[stop.PreemptorUID]; !known && len(named) < maxPreemptors {
				preemptor, err := s.readablePreemptor(ctx, r, stop.PreemptorUID)
				if err != nil {
					return err
				}
				named[stop.PreemptorUID] = preemptor
			}
			if stop.Preemptor = named[stop.PreemptorUID]; stop.Preemptor.Namespace == run.Namespace {
				stop.Preemptor.Namespace = ""
			}
		}
	}
	return nil
}

// readablePreemptor names a preempting job. It returns the zero value if the job has no run, or the reader may not read the run.
func (s *Server) readablePreemptor(ctx context.Context, r request, job types.UID) (preemptor v1alpha1.Preemptor, err error) {
	found, err := s.first(ctx, history.Query{JobUID: job})
	if found == nil {
		return preemptor, err
	}
	scope, err := s.access.scope(ctx, r.user, found.Namespace, found.Name)
	if refused, ok := errors.AsType[*refusalError](err); ok && refused.status.Code == http.StatusForbidden {
		return preemptor, nil
	} else if err != nil {
		return preemptor, err
	}
	if found, err = s.first(ctx, scope); found == nil {
		return preemptor, err
	}
	return v1alpha1.Preemptor{Kind: found.Spec.Source.Kind, Name: found.Spec.Source.Name, Namespace: found.Namespace}, nil
}

// nodes reports on the nodes. The reader has to be allowed to list runs everywhere, since the report draws on every
// tenant's runs.
func (s *Server) nodes(ctx context.Context, r request) (report usage.NodeReport, err error) {
	values := r.URL.Query()
	for name := range values {
		if name != "from" && name != "to" {
			return report, refusal(http.StatusBadRequest, "there is no parameter %.80q; use from and to", name)
		}
	}
	filter, err := api.ParseFilter(values)
	if err != nil {
		return report, refusal(http.StatusBadRequest, "%v", err)
	} else if filter.Window.From.IsZero() || filter.Window.To.IsZero() {
		return report, refusal(http.StatusBadRequest, "nodes needs a window; give from and to, such as 2026-03-01T00:00:00Z")
	}
	if everywhere, err := s.access.allows(ctx, r.user, listingRuns()); err != nil {
		return report, err
	} else if !everywhere {
		return report, refusal(http.StatusForbidden, "%s may not list MLRuns in all namespaces, which the nodes' record is made from; ask for a ClusterRoleBinding to runhub-viewer", r.user.GetName())
	}
	store, omissions, err := s.open(ctx, filter.Window)
	if err != nil {
		return report, err
	}
	now := s.options.Clock.Now().Truncate(time.Second)
	return history.RankNodes(ctx, store, filter.Window, now, s.liveSheets(now), omissions...)
}
