//nolint:bodyclose // The bodies are in memory, and when they close is under test.
package connect

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	clocktesting "k8s.io/utils/clock/testing"
)

const (
	listURL          = "/gateway/api/v1/configmaps"
	watchURL         = listURL + "?watch=true"
	streamingListURL = watchURL + "&sendInitialEvents=true"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func answer(code int, body io.Reader) *http.Response {
	return &http.Response{StatusCode: code, Body: io.NopCloser(body)}
}

// newStreams returns streams, and a channel with one value for each time that they notified.
func newStreams(next transportFunc) (*streams, chan struct{}) {
	notices := make(chan struct{}, 10)
	return &streams{
		next: next, clock: clocktesting.NewFakePassiveClock(time.Unix(1, 0)), followed: "/api/v1/configmaps",
		notify: func() { notices <- struct{}{} }, released: make(chan struct{}),
	}, notices
}

func get(ctx context.Context, s *streams, url string) (*http.Response, error) {
	return s.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodGet, url, nil))
}

func TestStreamsFollowOneResource(t *testing.T) {
	now := time.Unix(1, 0)
	for name, tc := range map[string]struct {
		url  string
		code int
		want Health
	}{
		"a list":                         {listURL, 200, Health{Since: now}},
		"a resumed watch is no new span": {watchURL, 200, Health{Watching: true}},
		"a streaming list":               {streamingListURL, 200, Health{Watching: true, Since: now}},
		"no streaming lists there":       {streamingListURL, 422, Health{}},
		"an expired version":             {watchURL, 410, Health{}},
		"throttled":                      {listURL, 429, Health{}},
		"another resource's watch":       {"/api/v1/services?watch=true", 200, Health{}},
		"another resource's refusal":     {"/api/v1/services", 403, Health{}},
		"a forbidden watch":              {watchURL, 403, Health{Failure: &Failure{Forbidden, "the server refused to watch /api/v1/configmaps"}}},
		"a failing list":                 {listURL, 500, Health{Failure: &Failure{ListFailed, "HTTP 500: the server refused to list /api/v1/configmaps"}}},
	} {
		t.Run(name, func(t *testing.T) {
			s, notices := newStreams(func(*http.Request) (*http.Response, error) { return answer(tc.code, http.NoBody), nil })
			if response, err := get(t.Context(), s, tc.url); err != nil || response.StatusCode != tc.code {
				t.Fatalf("got %+v, %v; want the server's answer", response, err)
			}
			if diff := cmp.Diff(tc.want, s.health()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if notified := len(notices) > 0; notified != (tc.want.Failure != nil) {
				t.Errorf("notified = %t", notified)
			}
		})
	}
}

func TestABrokenWatchEndsCleanlyAndOnce(t *testing.T) {
	s, _ := newStreams(func(*http.Request) (*http.Response, error) {
		return answer(200, io.MultiReader(strings.NewReader("event"), iotest.ErrReader(syscall.ECONNRESET))), nil
	})
	first, _ := get(t.Context(), s, watchURL)
	if content, err := io.ReadAll(first.Body); err != nil || string(content) != "event" || s.health().Watching {
		t.Errorf("read %q, %v, and %+v; want the event, a clean end and no watch", content, err, s.health())
	}
	second, _ := get(t.Context(), s, watchURL)
	first.Body.Close()
	if !s.health().Watching {
		t.Error("closing the broken watch hid its successor")
	}
	second.Body.Close()
	if s.health().Watching {
		t.Error("still watching after both were closed")
	}
}

func TestARequestIsHeldUntilItIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := make(chan error, 3) // The outcome of each try.
		link <- syscall.ECONNREFUSED
		link <- syscall.ECONNREFUSED
		link <- nil
		s, notices := newStreams(func(*http.Request) (*http.Response, error) { return answer(200, http.NoBody), <-link })
		done := make(chan error, 1)
		go func() {
			_, err := get(t.Context(), s, watchURL)
			done <- err
		}()
		for tries := 1; tries <= 2; tries++ {
			synctest.Wait()
			if len(done) > 0 || len(notices) != tries || s.health() != (Health{}) {
				t.Fatalf("after %d failures: %d results, %d notices, %+v", tries, len(done), len(notices), s.health())
			}
			s.release()
		}
		if err := <-done; err != nil || !s.health().Watching {
			t.Errorf("got %v and %+v, want an open watch", err, s.health())
		}
	})
}

func TestAReleaseDuringATryIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := make(chan error)
		s, _ := newStreams(func(*http.Request) (*http.Response, error) { return answer(200, http.NoBody), <-link })
		go func() {
			synctest.Wait()
			s.release()
			link <- syscall.ECONNREFUSED
			link <- nil
		}()
		if _, err := get(t.Context(), s, watchURL); err != nil {
			t.Error(err)
		}
	})
}

func TestAHeldRequestEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newStreams(func(*http.Request) (*http.Response, error) { return nil, syscall.ECONNREFUSED })
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := get(ctx, s, watchURL); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's error", err)
		}
	})
}
