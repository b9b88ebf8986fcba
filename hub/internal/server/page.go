package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apiserver/pkg/authentication/user"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/login"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/page"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

// readerKey is the context key for the user of a request that the page makes to the API within the process. The page
// reads through the API so that it can show nothing the API would refuse. No request from outside can carry this key.
type readerKey struct{}

func (s *Server) pageRoutes() http.Handler {
	views, mux := page.New(s.options.Clock), http.NewServeMux()
	s.door = login.New(login.Options{Secrets: s.options.Sessions, Settings: s.options.Settings, Page: views, Clock: s.options.Clock, Log: s.options.Log})
	s.menus = cache.NewLRUExpireCacheWithClock(maxUsers, s.options.Clock)
	s.door.Register(mux)
	mux.Handle("/", views.Handler(func(w http.ResponseWriter, r *http.Request) page.Source {
		if who := s.door.Admit(w, r); who != nil {
			return reader{s, who}
		}
		return nil
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page.Protect(w)
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) issueLink(w http.ResponseWriter, r request) error {
	if r.Header.Get(authenticationv1.ImpersonateUserHeader) != "" {
		return refusal(http.StatusBadRequest, "a link is only for yourself, since its session would outlast the right to impersonate; leave out --as")
	}
	link, err := s.door.Issue(r.Context(), r.user, r.URL.Query().Get("next"))
	if err != nil {
		return refusal(http.StatusServiceUnavailable, "%v", err)
	}
	send(w, http.StatusOK, link)
	return nil
}

// reader implements page.Source for a user who has logged in.
type reader struct {
	*Server
	who user.Info
}

// answer is an http.ResponseWriter that buffers the API's response to a request made within the process.
type answer struct {
	bytes.Buffer
	header http.Header
	code   int
}

func (a *answer) Header() http.Header  { return a.header }
func (a *answer) WriteHeader(code int) { a.code = code }
func (*answer) Flush()                 {}

// Open implements page.Source.
func (r reader) Open(ctx context.Context, path string, values url.Values) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(context.WithValue(ctx, readerKey{}, r.who), http.MethodGet, path+"?"+values.Encode(), nil)
	if err != nil {
		return nil, err
	}
	got := &answer{header: http.Header{}, code: http.StatusOK}
	if r.routes.ServeHTTP(got, request); got.code == http.StatusOK {
		return io.NopCloser(got), nil
	}
	refused := &apierrors.StatusError{ErrStatus: metav1.Status{Code: http.StatusNotFound, Message: "there is nothing of that name"}}
	_ = json.NewDecoder(got).Decode(&refused.ErrStatus) // An odd name, such as "..", gets a redirect.
	return nil, refused
}

// Search implements page.Source.
func (r reader) Search(ctx context.Context, wanted search.Search) (*search.Listing, error) {
	return api.Get[*search.Listing](ctx, r, api.SearchPath, wanted.Values())
}

// Usage implements page.Source.
func (r reader) Usage(ctx context.Context, filter api.Filter, by usage.Grouping, zone *time.Location) (usage.Report, error) {
	return api.Get[usage.Report](ctx, r, api.UsagePath, api.UsageValues(filter, by, zone))
}

// Run implements page.Source.
func (r reader) Run(ctx context.Context, namespace, name string) (*v1alpha1.MLRun, error) {
	latest := api.Filter{Namespace: namespace, Job: name}
	if kind, job, qualified := strings.Cut(name, "/"); qualified {
		latest.Kinds, latest.Job = kinds.Names{kind}, job
	} else if run, err := api.Get[*v1alpha1.MLRun](ctx, r, api.RunPath(namespace, name), nil); !apierrors.IsNotFound(err) {
		return run, err
	}
	found, err := r.Search(ctx, search.Search{Filter: latest, Order: search.Newest(), Limit: 1})
	if err != nil {
		return nil, err
	} else if len(found.Items) == 0 || latest.Job == "" {
		return nil, api.Refusal(http.StatusNotFound, "no run or job is named %s in namespace %s", name, namespace)
	}
	return api.Get[*v1alpha1.MLRun](ctx, r, api.RunPath(namespace, found.Items[0].Name), nil)
}
