package mldiag

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/clock"
)

const (
	requestTimeout = 30 * time.Second
	pageSize       = 200
	// maxResponse allows some 160 KB for each run of a page. A run can be large because it lists its hosts.
	maxResponse = 32 << 20
	// maxPages stops a listing whose pages never end.
	maxPages = 2500
)

// Call names a kind of request, for metrics.
type Call string

// The kinds of request.
const (
	CallGet    Call = "get"
	CallList   Call = "list"
	CallCreate Call = "create"
	CallUpdate Call = "update"
	CallPoll   Call = "poll"
)

// Options configure a Client.
type Options struct {
	// Endpoint is the API's base URL, with its version.
	Endpoint string
	// Credentials is nil if requests are to carry no credentials.
	Credentials CredentialSource
	// Impersonate is a service account to act as.
	Impersonate string
	// Transport defaults to http.DefaultTransport.
	Transport http.RoundTripper
	Clock     clock.PassiveClock
	// Observe, if set, is told of each request. The cause of a success is empty.
	Observe func(call Call, to Destination, cause Cause, took time.Duration)
}

// Client is safe for concurrent use. Every error that it returns is an *Error.
type Client struct {
	options Options
	http    *http.Client
}

// New returns a client. It makes no request, and looks for no credentials.
func New(options Options) *Client {
	transport := cmp.Or(options.Transport, http.DefaultTransport)
	if options.Credentials != nil {
		transport = authorize(transport, options.Credentials, options.Impersonate)
	}
	return &Client{options: options, http: httpClient(transport)}
}

// httpClient follows no redirect, since the transport would send its token along.
func httpClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport: transport, Timeout: requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Get returns a run.
func (c *Client) Get(ctx context.Context, name Name) (*Run, error) {
	run, err := send[Run](ctx, c, request{call: CallGet, to: name.Destination, method: http.MethodGet, path: name.path()})
	if err == nil && run.ID() != name.ID {
		return nil, &Error{Cause: Unavailable, Message: "the answer is not the run that was asked for"}
	}
	return run, err
}

// List yields the runs that were created from one time to another. A zero time sets no limit. An
// error is the last item.
func (c *Client) List(ctx context.Context, in Destination, from, to time.Time) iter.Seq2[*Run, error] {
	var limits []string
	if !from.IsZero() {
		limits = append(limits, fmt.Sprintf("create_time > %q", from.UTC().Format(time.RFC3339)))
	}
	if !to.IsZero() {
		limits = append(limits, fmt.Sprintf("create_time < %q", to.UTC().Format(time.RFC3339)))
	}
	type page struct {
		Runs []Run  `json:"machineLearningRuns"`
		Next string `json:"nextPageToken"`
	}
	return func(yield func(*Run, error) bool) {
		query := url.Values{"pageSize": {strconv.Itoa(pageSize)}}
		if limits != nil {
			query.Set("filter", strings.Join(limits, " AND "))
		}
		for range maxPages {
			answer, err := send[page](ctx, c, request{call: CallList, to: in, method: http.MethodGet, path: in.path() + "/machineLearningRuns", query: query})
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range answer.Runs {
				if !yield(&answer.Runs[i], nil) {
					return
				}
			}
			if answer.Next == "" {
				return
			} else if answer.Next == query.Get("pageToken") {
				break
			}
			query.Set("pageToken", answer.Next)
		}
		yield(nil, &Error{Cause: Unavailable, Message: "the list of runs does not end"})
	}
}

// Operation names a write that the service has yet to finish. An empty Operation means that the write is finished.
type Operation string

// Create asks for a new run. "Already exists" is an error here, or of a later Poll.
func (c *Client) Create(ctx context.Context, name Name, run *Run) (Operation, error) {
	return c.operate(ctx, request{
		call: CallCreate, to: name.Destination, method: http.MethodPost, path: name.Destination.path() + "/machineLearningRuns",
		query: url.Values{"machineLearningRunId": {name.ID}}, body: run,
	})
}

// Update replaces a run with a changed one from Get, if its etag is still current.
func (c *Client) Update(ctx context.Context, name Name, run *Run) (Operation, error) {
	return c.operate(ctx, request{
		call: CallUpdate, to: name.Destination, method: http.MethodPatch, path: name.path(), query: url.Values{"updateMask": {"*"}}, body: run,
	})
}

// Poll returns the operation again while it is unfinished, and its error if it failed.
func (c *Client) Poll(ctx context.Context, in Destination, operation Operation) (Operation, error) {
	return c.operate(ctx, request{call: CallPoll, to: in, method: http.MethodGet, path: in.path() + "/operations/" + url.PathEscape(string(operation))})
}

// operate ignores an operation's response, which may be missing. Callers read the run instead.
func (c *Client) operate(ctx context.Context, r request) (Operation, error) {
	operation, err := send[struct {
		Name  string  `json:"name"`
		Done  bool    `json:"done"`
		Error *status `json:"error"`
	}](ctx, c, r)
	switch {
	case err != nil:
		return "", err
	case operation.Error != nil:
		failure := operation.Error.asError(nameOfRPCCode(operation.Error.Code))
		failure.OfOperation = true
		return "", failure
	case operation.Done:
		return "", nil
	case !strings.Contains(operation.Name, "operations/"), strings.Trim(path.Base(operation.Name), ".") == "": // Dots would poll another path.
		return "", &Error{Cause: Unavailable, Message: "the answer is not an operation"}
	}
	return Operation(path.Base(operation.Name)), nil
}

type request struct {
	call         Call
	to           Destination
	method, path string
	query        url.Values
	body         *Run
}

func send[Answer any](ctx context.Context, c *Client, r request) (*Answer, error) {
	start := c.options.Clock.Now()
	var answer Answer
	content, failure := c.exchange(ctx, r)
	if failure == nil && json.Unmarshal(content, &answer) != nil {
		failure = &Error{Cause: Unavailable, Message: "the answer is not the JSON that was expected"}
	}
	if c.options.Observe != nil {
		c.options.Observe(r.call, r.to, cmp.Or(failure, &Error{}).Cause, c.options.Clock.Since(start))
	}
	if failure != nil {
		return nil, failure
	}
	return &answer, nil
}

func (c *Client) exchange(ctx context.Context, r request) ([]byte, *Error) {
	var body []byte
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return nil, &Error{Cause: Rejected, Message: err.Error()}
		}
	}
	target := strings.TrimSuffix(strings.TrimRight(c.options.Endpoint, "/")+"/"+r.path+"?"+r.query.Encode(), "?")
	request, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(body))
	if err != nil {
		return nil, &Error{Cause: Rejected, Message: err.Error()}
	}
	request.Header.Set("User-Agent", "runhub")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, transportFailure(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxResponse+1))
	switch {
	case err != nil:
		return nil, transportFailure(err)
	case len(content) > maxResponse:
		return nil, &Error{Cause: Unavailable, Message: "the answer is over 32 MiB"}
	case response.StatusCode/100 == 2:
		return content, nil
	}
	failure := httpFailure(response.StatusCode, r.method, content)
	failure.RetryAfter = retryAfter(response.Header.Get("Retry-After"), c.options.Clock.Now())
	return nil, failure
}

func httpFailure(code int, method string, content []byte) *Error {
	var answer struct {
		Error *status `json:"error"`
	}
	if json.Unmarshal(content, &answer) == nil && answer.Error != nil && (answer.Error.Status != "" || answer.Error.Code == code) {
		return answer.Error.asError(cmp.Or(answer.Error.Status, nameOfHTTPCode(code, method)))
	}
	failure := (&status{Message: fmt.Sprintf("HTTP %d, and not from the API", code)}).asError(nameOfHTTPCode(code, method))
	if failure.Cause == NotFound { // A proxy's 404 says nothing about a run.
		failure.Cause = Unavailable
	}
	return failure
}

// transportFailure drops the URL and the ports, which would differ from try to try.
func transportFailure(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok && wrapper.Timeout() {
		return &Error{Cause: Unavailable, Message: "no answer in time"}
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &Error{Cause: Unavailable, Message: err.Error()}
}
