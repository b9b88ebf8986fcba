package mldiag

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	clocktesting "k8s.io/utils/clock/testing"
)

const (
	runsPath = "/v1alpha/projects/ml/locations/us-east4/machineLearningRuns"
	// Answers carry the project's number, not its ID.
	numbered = "projects/123456/locations/us-east4"
	ourRun   = `{"name":"` + numbered + `/machineLearningRuns/ours"}`
)

func now() time.Time { return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC) }

func ours() Name { return Name{Destination{Project: "ml", Region: "us-east4"}, "ours"} }

func want[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// failure returns nil for no error.
func failure(t *testing.T, err error) *Error {
	t.Helper()
	found, ok := errors.AsType[*Error](err)
	if err != nil && !ok {
		t.Fatalf("%v is not an *Error", err)
	}
	return found
}

// service is a transport that delivers every request to one test server, whatever host it names.
type service struct {
	*httptest.Server

	mu       sync.Mutex
	requests []string
}

func serve(t *testing.T, handler http.HandlerFunc) *service {
	s := &service{Server: httptest.NewServer(handler)}
	t.Cleanup(s.Close)
	return s
}

func (s *service) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Method+" "+r.URL.RequestURI())
	s.mu.Unlock()
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", s.Listener.Addr().String()
	return s.Client().Transport.RoundTrip(r)
}

func (s *service) client(options Options) *Client {
	options.Endpoint, options.Transport, options.Clock = s.URL+"/v1alpha/", s, clocktesting.NewFakePassiveClock(now())
	return New(options)
}

func answer(code int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

// call makes one request about our run.
func call(ctx context.Context, c *Client, kind Call) (operation Operation, err error) {
	switch kind {
	case CallCreate:
		return c.Create(ctx, ours(), NewRun("ours", Workload{}))
	case CallUpdate:
		return c.Update(ctx, ours(), NewRun("ours", Workload{}))
	case CallPoll:
		return c.Poll(ctx, ours().Destination, "op-1")
	case CallList:
		_, err = list(ctx, c, time.Time{}, time.Time{})
	default:
		_, err = c.Get(ctx, ours())
	}
	return "", err
}

func list(ctx context.Context, c *Client, from, to time.Time) (ids []string, last error) {
	for run, err := range c.List(ctx, ours().Destination, from, to) {
		if last = err; err == nil {
			ids = append(ids, run.ID())
		}
	}
	return ids, last
}

func TestRequests(t *testing.T) {
	for kind, request := range map[Call]string{
		CallGet:    "GET " + runsPath + "/ours",
		CallList:   "GET " + runsPath + "?pageSize=200",
		CallCreate: "POST " + runsPath + "?machineLearningRunId=ours",
		CallUpdate: "PATCH " + runsPath + "/ours?updateMask=%2A",
		CallPoll:   "GET /v1alpha/projects/ml/locations/us-east4/operations/op-1",
	} {
		t.Run(string(kind), func(t *testing.T) {
			s := serve(t, answer(503, ""))
			var observed []string
			c := s.client(Options{Observe: func(call Call, to Destination, cause Cause, _ time.Duration) {
				observed = append(observed, fmt.Sprintf("%s %s %s", call, to, cause))
			}})
			_, err := call(t.Context(), c, kind)
			want(t, "cause", Unavailable, CauseOf(err))
			want(t, "requests, with no retry", []string{request}, s.requests)
			want(t, "observed", []string{string(kind) + " ml/us-east4 ServiceUnavailable"}, observed)
		})
	}
}

func TestGetChecksTheAnswer(t *testing.T) {
	for name, tc := range map[string]struct {
		body string
		want Cause
	}{
		"a project number": {ourRun, ""},
		"another run":      {`{"name":"` + numbered + `/machineLearningRuns/theirs"}`, Unavailable},
		"an empty object":  {"{}", Unavailable},
		"null":             {"null", Unavailable},
		"a login page":     {"<html>", Unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			run, err := serve(t, answer(200, tc.body)).client(Options{}).Get(t.Context(), ours())
			want(t, "cause", tc.want, CauseOf(err))
			want(t, "has a run", tc.want == "", run != nil)
		})
	}
}

// bodies is a transport that needs no socket, for answers that are huge or many.
type bodies func(*http.Request) io.Reader

func (b bodies) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(b(r))}, nil
}

func (b bodies) client() *Client {
	return New(Options{Endpoint: "http://127.0.0.1/v1alpha/", Transport: b, Clock: clocktesting.NewFakePassiveClock(now())})
}

// spaces never ends, and counts what was read.
type spaces struct{ read int }

func (s *spaces) Read(p []byte) (int, error) {
	n := copy(p, strings.Repeat(" ", 128))
	for n < len(p) {
		n += copy(p[n:], p[:n])
	}
	s.read += n
	return n, nil
}

func TestAnEndlessAnswerIsCutOffOneBytePastTheLimit(t *testing.T) {
	padding := &spaces{}
	run, err := bodies(func(*http.Request) io.Reader { return io.MultiReader(strings.NewReader(ourRun), padding) }).client().Get(t.Context(), ours())
	want(t, "error", &Error{Cause: Unavailable, Message: "the answer is over 32 MiB"}, failure(t, err))
	want(t, "has a run", false, run != nil)
	want(t, "bytes read", maxResponse+1, len(ourRun)+padding.read)
}

func TestNoRedirectIsFollowed(t *testing.T) {
	for _, code := range []int{301, 302, 307, 308} {
		t.Run(http.StatusText(code), func(t *testing.T) {
			s := serve(t, answer(code, "", "Location", "/elsewhere"))
			_, err := call(t.Context(), s.client(Options{}), CallUpdate)
			want(t, "cause", Unavailable, CauseOf(err))
			want(t, "requests", 1, len(s.requests))
		})
	}
}

func TestTransportFailuresNameNoAddress(t *testing.T) {
	for name, tc := range map[string]struct {
		timeout time.Duration
		want    string
	}{
		"a dropped connection": {time.Minute, "EOF"},
		"a deadline":           {0, "no answer in time"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), tc.timeout)
			defer cancel()
			s := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
			_, err := s.client(Options{}).Get(ctx, ours())
			want(t, "error", &Error{Cause: Unavailable, Message: tc.want}, failure(t, err))
		})
	}
}

func TestOperations(t *testing.T) {
	const named = `{"name":"` + numbered + `/operations/op-2"`
	for name, tc := range map[string]struct {
		body      string
		operation Operation
		err       *Error
	}{
		"pending":               {named + `,"done":false}`, "op-2", nil},
		"done is left out":      {named + "}", "op-2", nil},
		"done":                  {named + `,"done":true,"response":` + ourRun + "}", "", nil},
		"done with no response": {named + `,"done":true}`, "", nil},
		"failed":                {named + `,"done":true,"error":{"code":3,"message":"bad"}}`, "", &Error{Cause: Rejected, Message: "bad", OfOperation: true}},
		"an unknown code":       {named + `,"done":true,"error":{"code":17}}`, "", &Error{Cause: Unavailable, Message: "UNKNOWN", OfOperation: true}},
		"something else":        {"{}", "", &Error{Cause: Unavailable, Message: "the answer is not an operation"}},
	} {
		for _, kind := range []Call{CallCreate, CallUpdate, CallPoll} {
			t.Run(name+"/"+string(kind), func(t *testing.T) {
				operation, err := call(t.Context(), serve(t, answer(200, tc.body)).client(Options{}), kind)
				want(t, "operation", tc.operation, operation)
				want(t, "error", tc.err, failure(t, err))
			})
		}
	}
}

func TestUpdateSendsBackWhatItDoesNotKnow(t *testing.T) {
	const kept = `"etag":"e1","future":{"big":9007199254740993,"list":[null,1.10,1e400]},"name":"` + numbered + `/machineLearningRuns/ours",`
	sent := make(chan string, 1)
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{`+kept+`"runPhase":"ACTIVE","tools":[{"smon":{}}],"createTime":"c","updateTime":"u","endTime":"e"}`)
			return
		}
		body, _ := io.ReadAll(r.Body)
		sent <- r.Header.Get("Content-Type") + " " + string(body)
		fmt.Fprint(w, `{"done":true}`)
	}).client(Options{})
	run, err := c.Get(t.Context(), ours())
	if err != nil {
		t.Fatal(err)
	}
	run.SetPhase(Failed)
	if _, err := c.Update(t.Context(), ours(), run); err != nil {
		t.Fatal(err)
	}
	want(t, "body", `application/json {`+kept+`"runPhase":"FAILED","tools":[{"smon":{}}]}`, <-sent)
}

func page(id, next string) string {
	return fmt.Sprintf(`{"machineLearningRuns":[{"name":"%s/machineLearningRuns/%s"}],"nextPageToken":%q}`, numbered, id, next)
}

func TestListPages(t *testing.T) {
	for name, tc := range map[string]struct {
		pages    map[string]string // By token.
		ids      []string
		cause    Cause
		requests int
	}{
		"no runs":              {map[string]string{"": "{}"}, nil, "", 1},
		"past an empty page":   {map[string]string{"": page("a", "+&="), "+&=": `{"nextPageToken":"3"}`, "3": page("b", "")}, []string{"a", "b"}, "", 3},
		"a later page fails":   {map[string]string{"": page("a", "2")}, []string{"a"}, Unavailable, 2},
		"a token that repeats": {map[string]string{"": page("a", "2"), "2": page("b", "2")}, []string{"a", "b"}, Unavailable, 2},
		"a null run":           {map[string]string{"": `{"machineLearningRuns":[null]}`}, nil, Unavailable, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, tc.pages[r.FormValue("pageToken")]) })
			ids, err := list(t.Context(), s.client(Options{}), time.Time{}, time.Time{})
			want(t, "IDs", tc.ids, ids)
			want(t, "cause", tc.cause, CauseOf(err))
			want(t, "requests", tc.requests, len(s.requests))
		})
	}
}

func TestListEndsThoughTheTokensDoNot(t *testing.T) {
	var requests int
	endless := bodies(func(*http.Request) io.Reader {
		requests++
		return strings.NewReader(`{"nextPageToken":"` + strconv.Itoa(requests) + `"}`)
	})
	_, err := list(t.Context(), endless.client(), time.Time{}, time.Time{})
	want(t, "error", &Error{Cause: Unavailable, Message: "the list of runs does not end"}, failure(t, err))
	want(t, "requests", maxPages, requests)
}

func TestListStopsWithItsCaller(t *testing.T) {
	s := serve(t, answer(200, page("a", "2")))
	for range s.client(Options{}).List(t.Context(), ours().Destination, time.Time{}, time.Time{}) {
		break
	}
	want(t, "requests", 1, len(s.requests))
}

func TestListFilter(t *testing.T) {
	from, to := now().In(time.FixedZone("", 3600)), now().Add(time.Hour)
	for name, tc := range map[string]struct {
		from, to time.Time
		want     string
	}{
		"from": {from: from, want: `create_time > "2026-03-01T12:00:00Z"`},
		"to":   {to: to, want: `create_time < "2026-03-01T13:00:00Z"`},
		"both": {from, to, `create_time > "2026-03-01T12:00:00Z" AND create_time < "2026-03-01T13:00:00Z"`},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, func(w http.ResponseWriter, r *http.Request) {
				want(t, "filter", tc.want, r.FormValue("filter"))
				fmt.Fprint(w, map[string]string{"": page("a", "2"), "2": "{}"}[r.FormValue("pageToken")])
			})
			if _, err := list(t.Context(), s.client(Options{}), tc.from, tc.to); err != nil {
				t.Error(err)
			}
		})
	}
}
