package server

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

// These tests need a clock that they control. The integration tests have a real manager, and real databases.

func at(hour int) time.Time { return time.Date(2026, 3, 1, hour, 0, 0, 0, time.UTC) }

// manager takes a token for its user's name. The user admin may do all, and the others what rights has.
type manager struct {
	mu        sync.Mutex
	rights    []string
	namespace types.UID
	down      bool
}

func (m *manager) set(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *manager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.down:
		w.WriteHeader(http.StatusInternalServerError)
	case strings.HasSuffix(r.URL.Path, "/tokenreviews"):
		var review authenticationv1.TokenReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		review.Status = authenticationv1.TokenReviewStatus{Authenticated: review.Spec.Token != "forged", User: authenticationv1.UserInfo{Username: review.Spec.Token}}
		send(w, http.StatusOK, review)
	case strings.HasSuffix(r.URL.Path, "/subjectaccessreviews"):
		var review authorizationv1.SubjectAccessReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		action := review.Spec.ResourceAttributes
		review.Status.Allowed = review.Spec.User == "admin" || slices.Contains(m.rights, review.Spec.User+" "+action.Verb+" "+action.Namespace)
		send(w, http.StatusOK, review)
	default:
		send(w, http.StatusOK, corev1.Namespace{ObjectMeta: metav1.ObjectMeta{UID: m.namespace}})
	}
}

// shelf is a store with 12 runs in namespace team, of which the odd ones have a label. A query for the job slow never ends.
type shelf struct{ history.Store }

func run(n int) *v1alpha1.MLRun {
	return &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: fmt.Sprint("r", n)},
		Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{CreatedAt: metav1.NewTime(at(n))}},
		Status:     v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseQueued, Labels: map[string]string{"odd": fmt.Sprint(n%2 == 1)}},
	}
}

func (shelf) Runs(ctx context.Context, q history.Query) iter.Seq2[*v1alpha1.MLRun, error] {
	return func(yield func(*v1alpha1.MLRun, error) bool) {
		if q.Job == "slow" {
			<-ctx.Done()
			yield(nil, ctx.Err())
			return
		}
		for n := 11; n >= 0; n-- {
			visible := (q.NamespaceUID == "" || q.NamespaceUID == "first") && (q.Name == "" || q.Name == run(n).Name)
			if visible && (q.After.Name == "" || at(n).Unix() < q.After.CreatedAt) && !yield(run(n), nil) {
				return
			}
		}
	}
}

func (s shelf) Bundles(ctx context.Context, q history.Query, _ *usage.Tally, live history.LiveSheet) iter.Seq2[*usage.Bundle, error] {
	return func(yield func(*usage.Bundle, error) bool) {
		for run, err := range s.Runs(ctx, q) {
			if err != nil {
				yield(nil, err)
			} else if !yield(&usage.Bundle{Sheet: live(run), Runs: 1}, nil) {
				return
			}
		}
	}
}

func (shelf) File(context.Context, []history.Entry, model.Spans, time.Time) error { return nil }
func (shelf) Ping(context.Context) error                                          { return nil }
func (shelf) Coverage(context.Context) (history.Coverage, error)                  { return history.Coverage{}, nil }
func (shelf) Unsettled(context.Context, func(types.NamespacedName) bool) ([]*v1alpha1.MLRun, error) {
	return nil, nil
}

type idle struct{ history.Recorder }

func (idle) Refile(func())                   {}
func (idle) Adopt([]*v1alpha1.MLRun)         {}
func (idle) Knows(types.NamespacedName) bool { return true }
func (idle) Watching() model.Span            { return model.Span{From: at(0), To: at(20)} }

type rig struct {
	*manager
	t     *testing.T
	clock *clocktesting.FakeClock
	filer *history.Filer
	url   string
}

func newRig(t *testing.T, adjust func(*Limits)) *rig {
	t.Helper()
	r := &rig{t: t, clock: clocktesting.NewFakeClock(at(20)), manager: &manager{namespace: "first", rights: []string{"ada list team", "bob get team"}}}
	upstream := httptest.NewServer(r.manager)
	t.Cleanup(upstream.Close)
	client, err := kubernetes.NewForConfig(&rest.Config{Host: upstream.URL, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
	if err != nil {
		t.Fatal(err)
	}
	r.filer = history.NewFiler(history.Options{Open: func(context.Context) (history.Store, error) { return shelf{}, nil }, Clock: r.clock, Log: logr.Discard()})
	r.filer.Step(t.Context(), idle{})
	limits := DefaultLimits()
	adjust(&limits)
	server, err := New(Options{
		History: r.filer, Manager: client, Limits: limits, Clock: r.clock, Log: logr.Discard(), Metrics: prometheus.NewRegistry(),
		ManagerCreatedAt: func() time.Time { return at(0) }, Omissions: func() []usage.Omission { return nil },
		SeenUntil: func(*v1alpha1.MLRun) model.SeenUntil { return func(string) time.Time { return at(20) } },
	})
	if err != nil {
		t.Fatal(err)
	}
	hub := httptest.NewServer(server)
	t.Cleanup(hub.Close)
	r.url = hub.URL
	return r
}

// open takes "USER TARGET", or "USER as OTHER TARGET".
func (r *rig) open(line string) *http.Response {
	r.t.Helper()
	words := strings.Fields(line)
	request, _ := http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.url+"/api/v1/"+words[len(words)-1], nil)
	if words[0] != "nobody" {
		request.Header.Set("Authorization", "Bearer "+words[0])
	}
	if len(words) == 4 {
		request.Header.Set("Impersonate-User", words[2])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	return response
}

func (r *rig) expect(line string, code int, text string) string {
	r.t.Helper()
	response := r.open(line)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != code || !strings.Contains(string(body), text) {
		r.t.Errorf("%s: got %d and %.300s, want %d and %q", line, response.StatusCode, body, code, text)
	}
	return string(body)
}

func TestAnswers(t *testing.T) {
	const window = "from=2026-03-01T00:00:00Z&to=2026-03-02T00:00:00Z"
	r := newRig(t, func(l *Limits) { l.Rows = 1 })
	for line, want := range map[string]struct {
		code int
		text string
	}{
		"nobody runs":                           {401, "bearer token"},
		"forged runs":                           {401, "bearer token"},
		"nobody status":                         {200, `"history":"Ready"`},
		"admin runs":                            {200, `"next":"","complete":true`},
		"ada runs?namespace=team":               {200, `"r11"`},
		"ada runs":                              {403, "all namespaces"},
		"ada usage?namespace=other&" + window:   {403, "in namespace other"},
		"ada watch?namespace=other":             {403, "in namespace other"},
		"ada runs/team/r1":                      {403, "may not get"},
		"bob runs/team/r1":                      {200, `"r1"`},
		"bob runs/team/none":                    {404, "has no run"},
		"bob runs?namespace=team&name=r1":       {403, "may not list"},
		"admin as ada runs":                     {403, "ada may not"},
		"admin as ada runs?namespace=team":      {200, `"r11"`},
		"ada as admin runs":                     {403, "may not impersonate"},
		"admin runs?namespaces=team":            {400, "no parameter"},
		"admin runs?namespace=a&namespace=b":    {400, "given twice"},
		"admin runs?namespace=a;b":              {400, "malformed"},
		"admin runs?user=a%00":                  {400, "control character"},
		"admin runs?limit=501":                  {400, "from 1 to 500"},
		"admin runs?cursor=MS8vAA":              {400, "cursor"},
		"admin runs?from=yesterday":             {400, "RFC 3339"},
		"admin runs/team/a%00":                  {400, "a namespace and a run"},
		"admin usage":                           {400, "needs a window"},
		"admin usage?timeZone=../x&" + window:   {400, "not a time zone"},
		"admin usage?by=label:odd&" + window:    {422, "more than 1 rows"},
		"admin usage?by=user&by=kind&" + window: {200, `"by":"user,kind"`},
		"admin nothing":                         {404, "openapi.json"},
	} {
		r.expect(line, want.code, want.text)
	}
}

func TestPagesAddUpToTheList(t *testing.T) {
	r := newRig(t, func(*Limits) {})
	var got []string
	for page := (api.RunList{}); ; {
		if err := json.Unmarshal([]byte(r.expect("admin runs?limit=3&labelSelector=odd%3Dtrue&cursor="+page.Next, 200, "")), &page); err != nil || len(got) > 6 {
			t.Fatal(err, got)
		}
		for _, item := range page.Items {
			got = append(got, item.Name)
		}
		if page.Next == "" {
			break
		}
	}
	if diff := cmp.Diff(strings.Fields("r11 r9 r7 r5 r3 r1"), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLimits(t *testing.T) {
	r := newRig(t, func(l *Limits) { l.Burst, l.Watches = 3, 1 })
	watch := r.open("admin watch")
	defer watch.Body.Close()
	r.expect("admin watch", 429, "1 watches open")
	r.expect("admin runs", 200, "")
	r.expect("admin runs", 429, "20 requests a second")
	r.expect("ada runs?namespace=team", 200, "")
	r.clock.Step(time.Second)
	r.expect("admin runs", 200, "")

	newRig(t, func(l *Limits) { l.QueryTime = time.Millisecond }).expect("admin runs?job=slow", 504, "narrow it")
}

func TestAccessEndsWithinAMinute(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*manager)
		code   int
		says   string
	}{
		"the right is withdrawn":     {func(m *manager) { m.rights = nil }, 403, "may not list"},
		"the manager is down":        {func(m *manager) { m.down = true }, 503, "cannot ask the manager"},
		"the namespace is recreated": {func(m *manager) { m.namespace = "second" }, 200, `"items":[]`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(*Limits) {})
			watch := r.open("ada watch?namespace=team&labelSelector=odd%3Dtrue")
			defer watch.Body.Close()
			lines := bufio.NewScanner(watch.Body)
			next := func(want string) {
				t.Helper()
				if lines.Scan(); !strings.Contains(lines.Text(), want) {
					t.Fatalf("got %q, want %s", lines.Text(), want)
				}
			}
			next("WATCHING")
			r.filer.File(history.Entry{Run: run(2)})
			r.filer.File(history.Entry{Run: run(3)})
			r.expect("ada runs?namespace=team", 200, `"r3"`)
			next(`"r3"`)

			r.set(func() { tc.change(r.manager) })
			r.clock.Step(watchReview)
			next("ERROR")
			r.expect("ada runs?namespace=team", tc.code, tc.says)
		})
	}
}

func TestTheDocumentHasEveryField(t *testing.T) {
	var document struct {
		Components struct {
			Schemas map[string]struct{ Properties map[string]json.RawMessage }
		}
	}
	if err := json.Unmarshal([]byte(newRig(t, func(*Limits) {}).expect("nobody openapi.json", 200, "labelChanges")), &document); err != nil {
		t.Fatal(err)
	}
	for _, kind := range []reflect.Type{
		reflect.TypeFor[api.RunList](), reflect.TypeFor[api.Event](), reflect.TypeFor[api.Status](), reflect.TypeFor[usage.Report](), reflect.TypeFor[usage.Row](), reflect.TypeFor[usage.Omission](),
		reflect.TypeFor[api.Link](), reflect.TypeFor[search.Listing](), reflect.TypeFor[search.Summary](),
	} {
		var fields []string
		for _, field := range reflect.VisibleFields(kind) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				fields = append(fields, name)
			}
		}
		slices.Sort(fields)
		if diff := cmp.Diff(fields, slices.Sorted(maps.Keys(document.Components.Schemas[kind.Name()].Properties))); diff != "" {
			t.Errorf("%s (-Go +OpenAPI):\n%s", kind.Name(), diff)
		}
	}
}
