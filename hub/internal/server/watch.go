package server

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
)

const (
	// watchReview is how often an open watch's credentials and rights are checked again.
	watchReview = 15 * time.Second
	// watchBacklog is how many changes a reader can fall behind.
	watchBacklog = 4096
)

// watch sends a line for each change to a run that the filter selects.
func (s *Server) watch(w http.ResponseWriter, r request) error {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	selected, err := s.selectionOf(ctx, r)
	if err != nil {
		return err
	}
	done, err := s.quotas.startWatch(r.user.GetName())
	if err != nil {
		return err
	}
	defer done()
	changes, ticker := s.options.History.Follow(ctx, selected.filter.Namespace, watchBacklog), s.options.Clock.NewTicker(watchReview)
	defer ticker.Stop()

	setHeaders(w, "application/jsonl")
	stream := http.NewResponseController(w)
	tell := func(event api.Event) error {
		_ = stream.SetWriteDeadline(time.Now().Add(writeTimeout)) // Only a test's writer lacks deadlines.
		if err := json.NewEncoder(w).Encode(event); err != nil {
			return err
		}
		return stream.Flush()
	}
	for event := (api.Event{Type: api.Watching}); err == nil; {
		if event.Type != "" && tell(event) != nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C():
			event, err = api.Event{Type: api.Watching}, s.reviewWatch(ctx, r, selected)
		case name, open := <-changes:
			if event = (api.Event{}); !open {
				err = refusal(http.StatusGone, "the watch has fallen %d changes behind; watch again, and then list", watchBacklog)
			} else if event.Run, err = s.changedRun(ctx, selected, name); event.Run != nil {
				event.Type = api.Changed
			}
		}
	}
	_ = tell(api.Event{Type: api.Failed, Message: s.statusOf(err).Message}) // The client may have left.
	return nil
}

// reviewWatch fails unless the same request would be given the same runs now.
func (s *Server) reviewWatch(ctx context.Context, r request, selected selection) (err error) {
	if r.user, err = s.reauthenticate(r); err != nil {
		return err
	}
	scope, err := s.access.scope(ctx, r.user, selected.filter.Namespace, "")
	if err == nil && scope.NamespaceUID != selected.query.NamespaceUID {
		return refusal(http.StatusGone, "your rights, or the namespace, have changed; watch again")
	}
	return err
}

// reauthenticate checks the credentials of a long-running request again, and returns its user.
func (s *Server) reauthenticate(r request) (user.Info, error) {
	who, err := s.access.authenticate(r.Request)
	if err != nil {
		return nil, err
	}
	return s.access.impersonate(r.Request, who)
}

// changedRun reads a run that has changed. It returns nil if the run is outside the reader's scope or filter.
func (s *Server) changedRun(ctx context.Context, selected selection, name types.NamespacedName) (changed *v1alpha1.MLRun, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.options.Limits.QueryTime)
	defer cancel()
	store, err := s.options.History.Store()
	if err != nil {
		return nil, err
	}
	q := selected.query
	q.Namespace, q.Name = name.Namespace, name.Name
	for run, err := range store.Runs(ctx, q) {
		if err != nil {
			return nil, err
		} else if selected.filter.Matches(run) {
			changed = run
		}
	}
	return changed, nil
}
