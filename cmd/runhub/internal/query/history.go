package query

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

const (
	// stragglerWait is how long the other hubs get to answer, once one can be used.
	stragglerWait = 200 * time.Millisecond
	// historyTimeout is longer than a hub gives a query.
	historyTimeout = time.Minute
	// maxThrottled is how often a request is repeated after the hub has asked for a pause.
	maxThrottled = 10
)

// NoHistoryError means that no hub could answer. The MLRuns may still have a part of the answer.
type NoHistoryError struct{ cause string }

func (e *NoHistoryError) Error() string { return "the hub's history cannot be read: " + e.cause }

// Omission returns the note that marks an answer as made from the MLRuns alone.
func (e *NoHistoryError) Omission() usage.Omission {
	return usage.Omission{Reason: usage.OmissionNoHistory, Message: fmt.Sprintf(
		"This is from the MLRuns alone, so runs that are past their retention or whose namespace is gone are missing, and so are prices. The hub's history cannot be read: %s.", e.cause)}
}

func noHistory(format string, args ...any) error {
	return &NoHistoryError{fmt.Sprintf(format, args...)}
}

// History is one hub's API.
type History struct {
	*Client
	hub  api.Hub
	url  string
	http *http.Client
}

// History chooses a hub among the addresses that the hubs publish on the manager, unless server gives an
// address. No other server is sent the user's credentials.
func (c *Client) History(ctx context.Context, server string) (*History, error) {
	var published corev1.ConfigMap
	err := c.get(ctx, client.ObjectKey{Namespace: c.hubNamespace, Name: api.HubsConfigMap}, &published)
	hubs := api.HubsIn(&published)
	switch {
	case server != "": // The address may be a forwarded port of any published hub, or have a certificate that this machine trusts.
		for i := range hubs {
			hubs[i].URL = server
		}
		hubs = append(api.Sharing(hubs), api.Hub{URL: server})
	case err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
		return nil, c.explainServer(err)
	case len(hubs) == 0:
		return nil, noHistory("no hub has published its address in namespace %s; ask its operator to run `runhub doctor`, or pass --hub-namespace or --server", c.hubNamespace)
	default:
		hubs = api.Sharing(hubs)
	}
	hub, err := c.choose(ctx, hubs)
	if err != nil {
		return nil, err
	}
	h := &History{Client: c, hub: hub, url: strings.TrimSuffix(hub.URL, "/")}
	h.http, err = hub.Client(c.config)
	return h, err
}

type probed struct {
	api.Hub
	api.Status
	err error
}

// choose probes all the hubs at once. It prefers a hub whose history is ready, and then the history that goes back furthest.
func (c *Client) choose(ctx context.Context, hubs []api.Hub) (api.Hub, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan probed, len(hubs))
	for _, hub := range hubs {
		go func() {
			status, err := hub.Probe(ctx)
			answers <- probed{hub, status, err}
		}()
	}
	var (
		best, latest probed
		enough       <-chan time.Time
	)
	for range hubs {
		select {
		case <-enough:
			return best.Hub, nil
		case answer := <-answers:
			if answer.err == nil && answer.Since.IsZero() {
				answer.err = fmt.Errorf("its history is %s", answer.History)
			}
			if answer.err != nil && (latest.err == nil || answer.StartedAt.After(latest.StartedAt)) {
				latest = answer
			} else if answer.err == nil && (best.URL == "" || answer.betterThan(best)) {
				best, enough = answer, c.Clock.After(stragglerWait)
			}
		}
	}
	if best.URL == "" {
		return best.Hub, noHistory("the hub at %s cannot be used (%v); pass --server if it has another address from here", latest.URL, latest.err)
	}
	return best.Hub, nil
}

func (p probed) betterThan(other probed) bool {
	if ready := p.History == api.HistoryReady; ready != (other.History == api.HistoryReady) {
		return ready
	}
	return p.Since.Before(other.Since)
}

// Open returns the body of an answer, which the caller closes. A refusal is a Kubernetes StatusError.
func (h *History) Open(ctx context.Context, path string, values url.Values) (io.ReadCloser, error) {
	return h.send(ctx, http.MethodGet, path, values)
}

func (h *History) send(ctx context.Context, method, path string, values url.Values) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, h.url+path+"?"+values.Encode(), nil)
	if err != nil {
		return nil, err
	}
	for throttled := 0; ; throttled++ {
		response, err := h.http.Do(request)
		if failure, ok := errors.AsType[*url.Error](err); ok {
			return nil, failure.Err
		} else if err != nil {
			return nil, err
		} else if response.StatusCode == http.StatusOK {
			return response.Body, nil
		}
		refusal := &apierrors.StatusError{ErrStatus: metav1.Status{Message: response.Status}}
		_ = json.NewDecoder(response.Body).Decode(&refusal.ErrStatus) // If the body is not a Status, the HTTP code is enough.
		_ = response.Body.Close()
		if refusal.ErrStatus.Code = int32(response.StatusCode); response.StatusCode != http.StatusTooManyRequests || throttled == maxThrottled {
			return nil, refusal
		}
		h.Pause(ctx)
	}
}

// fetch gets and decodes one answer of the hub. It fails with a NoHistoryError, unless the fault lies with the request itself.
func fetch[T any](ctx context.Context, h *History, path string, values url.Values) (result T, err error) {
	limited, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	body, err := h.Open(limited, path, values)
	if err == nil {
		defer body.Close()
		err = json.NewDecoder(body).Decode(&result)
	}
	refusal, refused := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return result, ctx.Err()
	case !refused:
		return result, noHistory("the hub at %s did not answer (%v)", h.url, err)
	case refusal.ErrStatus.Code == http.StatusNotFound:
		return result, ErrNoRun
	case slices.Contains([]int32{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusGatewayTimeout}, refusal.ErrStatus.Code):
		return result, &Error{message: "the hub refuses: " + refusal.Error()}
	}
	return result, noHistory("the hub at %s answers HTTP %d: %v", h.url, refusal.ErrStatus.Code, refusal)
}

// Nodes has the hub rank the nodes of a window.
func (h *History) Nodes(ctx context.Context, window model.Span) (usage.NodeReport, error) {
	return fetch[usage.NodeReport](ctx, h, api.NodesPath, Filter{Window: window}.Values())
}

// Lists yields the matching runs a page at a time, newest first.
func (h *History) Lists(ctx context.Context, filter Filter) iter.Seq2[*api.RunList, error] {
	return func(yield func(*api.RunList, error) bool) {
		values := filter.Values()
		values.Set("limit", strconv.Itoa(api.MaxPageSize))
		for {
			page, err := fetch[api.RunList](ctx, h, api.RunsPath, values)
			if !yield(&page, err) || err != nil || page.Next == "" {
				return
			}
			values.Set("cursor", page.Next)
		}
	}
}

// Answers reports whether the hub still serves its history.
func (h *History) Answers(ctx context.Context) bool {
	status, err := h.hub.Probe(ctx)
	return err == nil && !status.Since.IsZero()
}

// Link returns an address at which the user can log in to the hub's page, once, and go on to a path of it.
func (h *History) Link(ctx context.Context, next string) (address string, expiresAt time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := h.send(ctx, http.MethodPost, api.LinksPath, url.Values{"next": {next}})
	if err != nil {
		return "", expiresAt, fmt.Errorf("the hub at %s gives no link: %w", h.url, err)
	}
	defer body.Close()
	var link api.Link
	err = json.NewDecoder(body).Decode(&link)
	return h.url + link.Path, link.ExpiresAt, err
}

// Run returns one run whole.
func (h *History) Run(ctx context.Context, namespace, name string) (*v1alpha1.MLRun, error) {
	return fetch[*v1alpha1.MLRun](ctx, h, api.RunPath(namespace, name), nil)
}

// Find is like Client.Find, but searches the history, for a name that has no MLRun.
func (h *History) Find(ctx context.Context, namespace, name string) (*v1alpha1.MLRun, error) {
	t, err := parseTarget(name)
	if err != nil {
		return nil, err
	}
	if t.kind == "" {
		if run, err := h.Run(ctx, namespace, t.name); !errors.Is(err, ErrNoRun) {
			return run, err
		}
	}
	var runs []*v1alpha1.MLRun
	for page, err := range h.Lists(ctx, Filter{Namespace: namespace, Job: t.name}) {
		if err != nil {
			return nil, err
		}
		// Runs come newest first, so once one is of the preferred kind, later pages cannot have a better match.
		if runs = append(runs, page.Items...); slices.ContainsFunc(runs, func(run *v1alpha1.MLRun) bool { return t.prefers(kinds.Of(run).GroupKind()) }) {
			break
		}
	}
	existing, err := h.existing(ctx, namespace, t, runs)
	if err != nil {
		return nil, err
	}
	run, _, err := t.choose(runs, existing)
	if run == nil && err == nil {
		err = ErrNoRun
	}
	return run, err
}
