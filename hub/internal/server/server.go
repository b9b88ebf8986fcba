// Package server serves the history over HTTPS, read-only, as an API and as a page. The manager says who a reader is, and what
// that reader may see.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/hub/internal/login"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

// Options configure a Server.
type Options struct {
	History *history.Filer
	Manager kubernetes.Interface
	// ManagerCreatedAt is zero while it is unknown.
	ManagerCreatedAt func() time.Time
	SeenUntil        func(*v1alpha1.MLRun) model.SeenUntil
	// Omissions are what the hub is missing just now.
	Omissions func() []usage.Omission
	// Relay is nil if the relay of logs is turned off, and TailRetention is zero if log tails are.
	Relay         Relay
	TailRetention time.Duration
	Prices        usage.Prices
	// Settings and Sessions are for the page's logins. Workers returns the WorkerClusters, sorted by name.
	Settings   config.Server
	Sessions   corev1client.SecretInterface
	Workers    func() []v1alpha1.WorkerCluster
	TeamLabels []string
	Limits     Limits

	Clock   clock.WithTicker
	Log     logr.Logger
	Metrics prometheus.Registerer
}

// Server is an http.Handler.
type Server struct {
	http.Handler
	options Options
	access  *access
	quotas  *quotas
	door    *login.Door
	// menus caches, for each recent reader of the page, the namespaces to offer in the page's menu.
	menus *cache.LRUExpireCache
	// routes are those of the API, which the page reads through.
	routes http.Handler
}

// request is an HTTP request whose user has been authenticated.
type request struct {
	*http.Request
	user user.Info
}

// New returns a server.
func New(options Options) (*Server, error) {
	document, err := openAPI()
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, access: newAccess(options.Manager, options.Clock), quotas: newQuotas(options.Limits, options.Clock)}
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+api.StatusPath, s.status)
	routes.HandleFunc("GET "+api.OpenAPIPath, func(w http.ResponseWriter, _ *http.Request) { send(w, http.StatusOK, document) })
	routes.Handle("GET "+api.RunsPath, s.authenticated(query(s, s.listRuns)))
	routes.Handle("GET "+api.RunsPath+"/{namespace}/{name}", s.authenticated(query(s, s.getRun)))
	routes.Handle("GET "+api.UsagePath, s.authenticated(query(s, s.usage)))
	routes.Handle("GET "+api.NodesPath, s.authenticated(query(s, s.nodes)))
	routes.Handle("GET "+api.SearchPath, s.authenticated(query(s, s.search)))
	routes.Handle("POST "+api.LinksPath, s.authenticated(s.issueLink))
	const attempt = "GET " + api.RunsPath + "/{namespace}/{name}/attempts/{attempt}"
	routes.Handle(attempt+"/tails", s.authenticated(query(s, s.tails)))
	routes.Handle(attempt+"/pods", s.authenticated(s.relayed(s.pods)))
	routes.Handle(attempt+"/pods/{pod}", s.authenticated(s.relayed(s.pod)))
	routes.Handle(attempt+"/pods/{pod}/log", s.authenticated(s.relayed(s.log)))
	routes.Handle("GET "+api.WatchPath, s.authenticated(s.watch))
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			s.refuse(w, refusal(http.StatusMethodNotAllowed, "the API is read-only; use GET"))
		} else {
			s.refuse(w, refusal(http.StatusNotFound, "there is nothing here; %s lists the paths", api.OpenAPIPath))
		}
	})

	requests := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "runhub_api_requests_total", Help: "Requests to the HTTPS API, by their status."}, []string{"code"})
	all := http.NewServeMux()
	all.Handle("/api/", routes)
	all.Handle("/", s.pageRoutes())
	s.routes, s.Handler = routes, promhttp.InstrumentHandlerCounter(requests, all)
	return s, options.Metrics.Register(requests)
}

func (s *Server) status(w http.ResponseWriter, _ *http.Request) {
	send(w, http.StatusOK, api.Status{History: s.options.History.State(), Since: s.options.History.Since()})
}

// authenticated lets a known user through, at the rate that each is allowed.
func (s *Server) authenticated(handle func(http.ResponseWriter, request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, err := s.access.authenticate(r)
		if err == nil {
			err = s.quotas.admit(who.GetName())
		}
		if err == nil {
			who, err = s.access.impersonate(r, who)
		}
		if err == nil {
			err = handle(w, request{r, who})
		}
		if err != nil {
			s.refuse(w, err)
		}
	})
}

// query returns a handler that calls answer during a turn at the database, and sends the result as JSON.
func query[T any](s *Server, answer func(context.Context, request) (T, error)) func(http.ResponseWriter, request) error {
	return func(w http.ResponseWriter, r request) error {
		result, err := inTurn(s, r, answer)
		if err == nil {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // Only a test's writer lacks deadlines.
			send(w, http.StatusOK, result)
		}
		return err
	}
}

// inTurn gives a request its turn at the database, and a time limit.
func inTurn[T any](s *Server, r request, answer func(context.Context, request) (T, error)) (result T, err error) {
	limit := s.options.Limits.QueryTime
	ctx, cancel := context.WithTimeout(r.Context(), limit)
	defer cancel()
	done, err := s.quotas.startQuery(ctx, r.user.GetName())
	if err == nil {
		result, err = answer(ctx, r)
		done()
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = refusal(http.StatusGatewayTimeout, "the query took more than %s; narrow it to a namespace or a shorter window, or try again later", limit)
	}
	return result, err
}

func send[T any](w http.ResponseWriter, code int, body T) {
	setHeaders(w, "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // The client may have left.
}

func setHeaders(w http.ResponseWriter, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
}

// refusal returns an error that the reader is shown as it is.
func refusal(code int32, format string, args ...any) *refusalError {
	return &refusalError{metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: code, Message: fmt.Sprintf(format, args...),
		Reason: apierrors.NewGenericServerResponse(int(code), http.MethodGet, runsResource(), "", "", 0, false).ErrStatus.Reason,
	}}
}

type refusalError struct{ status metav1.Status }

func (e *refusalError) Error() string { return e.status.Message }

// statusOf returns the status to send for an error. Only a refusal's text is shown, since other errors can name files and hosts.
func (s *Server) statusOf(err error) metav1.Status {
	known, ok := errors.AsType[*refusalError](err)
	if !ok {
		if !errors.Is(err, context.Canceled) && s.options.History.Problem() == nil {
			s.options.Log.Error(err, "Could not answer a request")
		}
		known = refusal(http.StatusServiceUnavailable,
			"the hub cannot read its history (%s); try again, or ask its operator to run `runhub doctor`", s.options.History.State())
	}
	return known.status
}

func (s *Server) refuse(w http.ResponseWriter, err error) {
	status := s.statusOf(err)
	switch status.Code {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	send(w, int(status.Code), status)
}
