package emulator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"reflect"
	"strconv"
	"strings"
	"time"
)

const (
	rivalUserAgent = "runhub-emulator-rival/"

	// rivalPause is far shorter than the real clients' waits, to keep tests fast.
	rivalPause = 25 * time.Millisecond
)

// errReplyLost leaves open whether a request took effect.
var errReplyLost = errors.New("no reply")

// refusalError is an HTTP error or a failed operation.
type refusalError struct {
	status
	retryAfter time.Duration
}

func (e *refusalError) Error() string {
	_, name := e.Code.overHTTP()
	return name + ": " + e.Message
}

func hasCode(err error, c code) bool {
	refusal, found := errors.AsType[*refusalError](err)
	return found && refusal.Code == c
}

// rivalClient is a client of one project and region.
type rivalClient struct {
	http           *http.Client
	endpoint, runs string
	userAgent      string
}

func newRivalClient(r Rival) rivalClient {
	if r.Transport == nil {
		r.Transport = &http.Transport{DisableKeepAlives: true} // A Process need not exit, so it must not hold a connection.
	}
	return rivalClient{
		http:      &http.Client{Transport: r.Transport},
		endpoint:  r.Endpoint,
		runs:      "projects/" + r.Project + "/locations/" + regionOf(r.Location) + "/machineLearningRuns",
		userAgent: rivalUserAgent + r.Producer.String(),
	}
}

func (c rivalClient) get(ctx context.Context, id string) (object, error) {
	var run object
	err := c.read(ctx, c.runs+"/"+id, &run)
	return run, err
}

// create returns "" if it made the run, and otherwise the ID of the run in its
// way, which is taken to be id if the conflict names none.
func (c rivalClient) create(ctx context.Context, id string, run object) (existing string, err error) {
	maybeMade := false
	for {
		err = c.write(ctx, http.MethodPost, c.runs+"?machine_learning_run_id="+url.QueryEscape(id), run)
		if !errors.Is(err, errReplyLost) {
			break
		}
		maybeMade = true
		if err := pause(ctx, 0, err); err != nil {
			return "", err
		}
	}
	refusal, refused := errors.AsType[*refusalError](err)
	if !refused || refusal.Code != codeAlreadyExists {
		return "", err
	}
	existing = id
	for _, detail := range refusal.Details {
		if text(detail, "@type") == resourceInfoType {
			existing = path.Base(text(detail, "resourceName"))
		}
	}
	if maybeMade && existing == id {
		return "", nil
	}
	return existing, nil
}

// update edits the raw run until the edit changes nothing more or a write is
// confirmed. It gives up without an error on a run that is frozen or missing.
func (c rivalClient) update(ctx context.Context, id, mask string, edit func(object)) error {
	// A run that a conflict revealed may still be in a pending operation.
	readableBy := time.Now().Add(pendingFor)
	for {
		overdue := time.Now().After(readableBy)
		err := c.updateOnce(ctx, id, mask, edit)
		// FAILED_PRECONDITION can mean a stale etag as well as a frozen run.
		stale := hasCode(err, codeAborted) || (hasCode(err, codeFailedPrecondition) && strings.Contains(err.Error(), "etag"))
		switch {
		case stale, errors.Is(err, errReplyLost), hasCode(err, codeNotFound) && !overdue:
			if err := pause(ctx, 0, err); err != nil {
				return err
			}
		case hasCode(err, codeFailedPrecondition), hasCode(err, codeNotFound):
			return nil
		default:
			return err
		}
	}
}

func (c rivalClient) updateOnce(ctx context.Context, id, mask string, edit func(object)) error {
	current, err := c.get(ctx, id)
	if err != nil {
		return err
	}
	run := clone(current)
	edit(run)
	if reflect.DeepEqual(run, current) {
		return nil
	}
	for _, name := range []string{"createTime", "updateTime", "endTime"} {
		delete(run, name)
	}
	return c.write(ctx, http.MethodPatch, c.runs+"/"+id+"?update_mask="+mask, run)
}

// write sends a run and awaits the operation.
func (c rivalClient) write(ctx context.Context, method, resource string, run object) error {
	body, err := json.Marshal(run)
	if err != nil {
		return err
	}
	var op struct {
		Name  string  `json:"name"`
		Done  bool    `json:"done"`
		Error *status `json:"error"`
	}
	err = c.send(ctx, method, resource, body, &op)
	for err == nil && !op.Done {
		err = c.read(ctx, op.Name, &op)
	}
	if err == nil && op.Error != nil {
		return &refusalError{status: *op.Error}
	}
	return err
}

func (c rivalClient) read(ctx context.Context, resource string, into any) error {
	for {
		err := c.send(ctx, http.MethodGet, resource, nil, into)
		if !errors.Is(err, errReplyLost) {
			return err
		}
		if err := pause(ctx, 0, err); err != nil {
			return err
		}
	}
}

// send repeats a request for as long as it gets 429 or 503.
func (c rivalClient) send(ctx context.Context, method, resource string, body []byte, into any) error {
	for {
		err := c.sendOnce(ctx, method, resource, body, into)
		refusal, refused := errors.AsType[*refusalError](err)
		if !refused || (refusal.Code != codeResourceExhausted && refusal.Code != codeUnavailable) {
			return err
		}
		if err := pause(ctx, refusal.retryAfter, err); err != nil {
			return err
		}
	}
}

func (c rivalClient) sendOnce(ctx context.Context, method, resource string, body []byte, into any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint+"/"+resource, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", c.userAgent)
	response, err := c.http.Do(request)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: %w", errReplyLost, err)
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return decodeRefusal(response)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

func decodeRefusal(response *http.Response) error {
	var body struct {
		Error struct {
			status
			Name string `json:"status"`
		} `json:"error"`
	}
	if err := json.NewDecoder(response.Body).Decode(&body); err != nil {
		return fmt.Errorf("reading the body of %s: %w", response.Status, err)
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // zero if absent
	refusal := &refusalError{status: body.Error.status, retryAfter: time.Duration(seconds) * time.Second}
	// Over HTTP the number is the HTTP status, and only the name gives the code.
	for c := codeInvalidArgument; c <= codeUnavailable; c++ {
		if _, name := c.overHTTP(); name == body.Error.Name {
			refusal.Code = c
		}
	}
	return refusal
}

// pause waits before another try. If ctx ends first, the error tells of cause
// without wrapping it, so that no caller takes it as a reason to try again.
func pause(ctx context.Context, atLeast time.Duration, cause error) error {
	select {
	case <-time.After(max(atLeast, rivalPause)):
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%w; the last try gave: %s", ctx.Err(), cause.Error())
	}
}
