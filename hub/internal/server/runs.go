package server

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/user"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

const (
	defaultPageSize = 100
	// maxScan ends a page early if few runs match its labels or kinds, which the database does not index.
	maxScan = 5000
	// flushTimeout is how long an answer waits for the latest changes to be filed.
	flushTimeout = 3 * time.Second
)

// selection is the runs that a reader has asked for, and may see.
type selection struct {
	values url.Values
	filter api.Filter
	query  history.Query
}

// selectionOf parses a request's filter and narrows it to what the reader may list. others names the further parameters allowed.
func (s *Server) selectionOf(ctx context.Context, r request, others ...string) (selected selection, err error) {
	if selected.values, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		return selected, refusal(http.StatusBadRequest, "the query string is malformed; percent-encode each value")
	}
	filter, err := api.ParseFilter(selected.values, others...)
	if err != nil {
		return selected, refusal(http.StatusBadRequest, "%v", err)
	}
	selected.filter = filter
	selected.query, err = s.queryOf(ctx, r, filter)
	return selected, err
}

// queryOf returns the query for what a filter selects among the runs that a reader may list.
func (s *Server) queryOf(ctx context.Context, r request, filter api.Filter) (history.Query, error) {
	q, err := s.access.scope(ctx, r.user, filter.Namespace, "")
	q.Name, q.Job, q.Phases, q.Cluster, q.Window = filter.Name, filter.Job, filter.Phases, filter.Cluster, filter.Window
	for _, name := range filter.Users {
		if name == usage.Unknown {
			name = ""
		}
		q.Users = append(q.Users, name)
	}
	return q, err
}

// flush files the pending changes, and reports whether the history is now up to date.
func (s *Server) flush(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	return s.options.History.Flush(ctx) == nil
}

// open returns the history with the latest changes in it, and what an answer about a window may lack.
func (s *Server) open(ctx context.Context, window model.Span) (history.Store, []usage.Omission, error) {
	current := s.flush(ctx)
	store, err := s.options.History.Store()
	if err != nil {
		return nil, nil, err
	}
	if now := s.options.Clock.Now(); window.To.IsZero() || window.To.After(now) {
		window.To = now
	}
	coverage, err := s.options.History.Coverage(ctx, store, current)
	omissions := append(s.options.Omissions(), coverage.Omissions(window, s.options.ManagerCreatedAt())...)
	if !current {
		omissions = append(omissions, usage.Omission{Reason: usage.OmissionBehind, Message: fmt.Sprintf(
			"The history (%s) lacks the latest changes to runs. The hub's operator can find out why with `runhub doctor`.", s.options.History.State())})
	}
	return s.options.History.Yielding(store), omissions, err
}

func (s *Server) listRuns(ctx context.Context, r request) (*api.RunList, error) {
	selected, err := s.selectionOf(ctx, r, "limit", "cursor")
	if err != nil {
		return nil, err
	}
	limit, err := strconv.Atoi(cmp.Or(selected.values.Get("limit"), strconv.Itoa(defaultPageSize)))
	if err != nil || limit < 1 || limit > api.MaxPageSize {
		return nil, refusal(http.StatusBadRequest, "limit must be from 1 to %d; follow next for more", api.MaxPageSize)
	}
	q := selected.query
	if q.After, err = parseCursor(selected.values.Get("cursor")); err != nil {
		return nil, err
	}
	store, omissions, err := s.open(ctx, q.Window)
	if err != nil {
		return nil, err
	}

	if q.Limit = limit + 1; selected.filter.Kinds != nil || !selected.filter.Labels.Empty() {
		q.Limit = maxScan + 1
	}
	page, scanned, last := &api.RunList{Items: []*v1alpha1.MLRun{}, Completeness: usage.Lacking(omissions...)}, 0, q.After
	for run, err := range store.Runs(ctx, q) {
		if err != nil {
			return nil, err
		}
		if len(page.Items) == limit || scanned == maxScan {
			page.Next = cursorOf(last)
			break
		}
		if scanned, last = scanned+1, history.PositionOf(run); selected.filter.Matches(run) {
			page.Items = append(page.Items, run)
		}
	}
	return page, nil
}

func cursorOf(p history.Position) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d/%s/%s", p.CreatedAt, p.Namespace, p.Name))
}

func parseCursor(cursor string) (p history.Position, err error) {
	if cursor == "" {
		return p, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(cursor)
	if parts := strings.Split(string(text), "/"); err == nil && len(parts) == 3 && areNames(parts[1], parts[2]) {
		if p.CreatedAt, err = strconv.ParseInt(parts[0], 10, 64); err == nil {
			p.Namespace, p.Name = parts[1], parts[2]
			return p, nil
		}
	}
	return p, refusal(http.StatusBadRequest, "cursor is not the next of a page; pass that as it is, or start again without one")
}

func areNames(namespace, name string) bool {
	return len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) == 0
}

func (s *Server) getRun(ctx context.Context, r request) (*v1alpha1.MLRun, error) {
	_, run, err := s.findRun(ctx, r, s.access.scope)
	if err != nil {
		return nil, err
	}
	return run, s.namePreemptors(ctx, r, run)
}

// findRun returns the run that a path names, within the scope of one of the reader's rights.
func (s *Server) findRun(ctx context.Context, r request, scopeOf func(context.Context, user.Info, string, string) (history.Query, error)) (scope history.Query, run *v1alpha1.MLRun, err error) {
	namespace, name := r.PathValue("namespace"), r.PathValue("name")
	if !areNames(namespace, name) {
		return scope, nil, refusal(http.StatusBadRequest, "the path has to name a namespace and a run")
	}
	if scope, err = scopeOf(ctx, r.user, namespace, name); err != nil {
		return scope, nil, err
	}
	s.flush(ctx)
	if run, err = s.first(ctx, scope); run == nil && err == nil {
		err = refusal(http.StatusNotFound, "namespace %s has no run %s; to find one by its job's name, list them with the parameter job", namespace, name)
	}
	return scope, run, err
}

// first returns a run that a query selects, or nil.
func (s *Server) first(ctx context.Context, q history.Query) (run *v1alpha1.MLRun, err error) {
	store, err := s.options.History.Store()
	if err != nil {
		return nil, err
	}
	for run, err = range store.Runs(ctx, q) {
		break
	}
	return run, err
}

func (s *Server) usage(ctx context.Context, r request) (report usage.Report, err error) {
	selected, err := s.selectionOf(ctx, r, "by", "timeZone")
	if err != nil {
		return report, err
	}
	filter := selected.filter
	tally := &usage.Tally{Window: filter.Window, Labels: filter.Labels, Kinds: filter.Kinds, Prices: s.options.Prices, Now: s.options.Clock.Now().Truncate(time.Second)}
	if filter.Window.From.IsZero() || filter.Window.To.IsZero() {
		return report, refusal(http.StatusBadRequest, "usage needs a window; give from and to, such as 2026-03-01T00:00:00Z")
	}
	if tally.By, err = usage.ParseGrouping(cmp.Or(strings.Join(selected.values["by"], ","), string(usage.ByNamespace))); err != nil {
		return report, refusal(http.StatusBadRequest, "by: %v", err)
	}
	if tally.Zone, err = usage.ParseZone(selected.values.Get("timeZone")); err != nil {
		return report, refusal(http.StatusBadRequest, "timeZone: %v", err)
	}
	store, omissions, err := s.open(ctx, filter.Window)
	if err != nil {
		return report, err
	}

	for bundle, err := range store.Bundles(ctx, selected.query, tally, s.liveSheets(tally.Now)) {
		if err != nil {
			return report, err
		}
		if tally.AddBundle(bundle) && tally.Rows() > s.options.Limits.Rows {
			return report, refusal(http.StatusUnprocessableEntity, "the report would have more than %d rows; group by fewer keys, or shorten the window", s.options.Limits.Rows)
		}
	}
	return tally.Report(omissions...), nil
}

func (s *Server) liveSheets(now time.Time) history.LiveSheet {
	return func(run *v1alpha1.MLRun) *usage.Sheet { return usage.SheetOf(run, now, s.options.SeenUntil(run)) }
}

func (s *Server) search(ctx context.Context, r request) (*search.Listing, error) {
	wanted, err := search.Parse(r.URL.Query())
	if err != nil {
		return nil, refusal(http.StatusBadRequest, "%v", err)
	}
	scope, err := s.queryOf(ctx, r, wanted.Filter)
	if err != nil {
		return nil, err
	}
	store, omissions, err := s.open(ctx, wanted.Window)
	if err != nil {
		return nil, err
	}
	now := s.options.Clock.Now().Truncate(time.Second)
	listing, err := store.Search(ctx, scope, wanted, now, s.liveSheets(now))
	if err == nil {
		listing.Completeness = usage.Lacking(omissions...)
	}
	return listing, err
}
