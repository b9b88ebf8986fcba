// Package page draws the read-only page about runs, for the hub and for `runhub ui` alike.
//
// The server renders every view whole. A small script asks for the same URL again and again, and
// patches what differs, so there is one renderer and html/template does all the escaping.
package page

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

const (
	// answerTimeout is shorter than the timeout in the page's script, so that a slow source is not taken for a dead server.
	answerTimeout = 45 * time.Second
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Source supplies what one reader may see. Its errors should come from api.Refusal, with status 503 for a temporary failure.
type Source interface {
	Standing(context.Context) Standing
	Search(context.Context, search.Search) (*search.Listing, error)
	// Run takes the name of a run, or that of its job.
	Run(ctx context.Context, namespace, name string) (*v1alpha1.MLRun, error)
	Usage(context.Context, api.Filter, usage.Grouping, *time.Location) (usage.Report, error)
	// Opener gives what only a hub has: nodes and logs.
	api.Opener
}

// Standing says who reads, and how far runs can be trusted to be current.
type Standing struct {
	// User is who has logged in to a hub. Context names the manager to a user of `runhub ui`.
	User, Context string
	// Namespaces are those on offer. Everywhere is true if the reader may read all at once.
	Namespaces []string
	Everywhere bool
	// Selector, if set, narrows every view.
	Selector   labels.Selector
	TeamLabels []string
	// Notices say why any view may be stale, and WorkerNotices why runs on some workers may be.
	Notices       []string
	WorkerNotices func(workers []string) []string
	Hub           HubState
	Workers       []v1alpha1.WorkerCluster
	WorkersErr    error
	SeenUntil     func(*v1alpha1.MLRun) model.SeenUntil
	// StrayContexts, if set, finds by attempt number the user's contexts that reach a run's stray copies.
	StrayContexts func(context.Context, *v1alpha1.MLRun) map[int32]string
}

// HubState says whether a hub is at work.
type HubState string

// The states of a hub.
const (
	HubRunning HubState = "Running"
	HubStopped HubState = "Stopped"
	HubUnknown HubState = "Unknown"
)

// Page renders the views. It is safe for concurrent use.
type Page struct {
	views views
	clock clock.PassiveClock
}

// New returns a page.
func New(clock clock.PassiveClock) *Page { return &Page{views: parseViews(), clock: clock} }

// visit is one request for a view.
type visit struct {
	*Page
	*http.Request
	w      http.ResponseWriter
	source Source
}

// Handler serves the views from the source that admit returns for a request. If admit returns nil, it must
// have written the response itself.
func (p *Page) Handler(admit func(http.ResponseWriter, *http.Request) Source) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /static/{file}", http.FileServerFS(assets))
	for pattern, view := range map[string]func(visit){
		"/{$}": visit.list, "/usage": visit.usage, "/reliability": visit.reliability, "/fleet": visit.fleet,
		"/runs/{namespace}/{name...}": visit.run, "/logs/{namespace}/{name}": visit.logs,
		"/": func(v visit) {
			v.fail(v.newFrame("No such page", ""), api.Refusal(http.StatusNotFound, "Check the address."))
		},
	} {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
			defer cancel()
			if source := admit(w, r); source != nil {
				view(visit{p, r.WithContext(ctx), w, source})
			}
		})
	}
	return mux
}

// Protect sets the headers that every answer to a browser has.
func Protect(w http.ResponseWriter) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
}

// Gate is what a stranger sees in place of a view. It turns into that view by itself once they are let in.
type Gate struct {
	Title, Advice string
	// Login is the address of a login through an identity provider, and Command is to be run in a terminal. Either may be empty.
	Login, Command string
	// Local is true for `runhub ui`.
	Local bool
}

// Refuse draws a gate.
func (p *Page) Refuse(w http.ResponseWriter, status int, gate Gate) {
	render(w, status, p.views.gate, gateView{frame{Title: gate.Title, Local: gate.Local, Refresh: live}, gate})
}
