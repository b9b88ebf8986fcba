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

func (s *streams) openWatches() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open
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
		"a streaming list's headers":     {streamingListURL, 200, Health{}},
		"no streaming lists there":       {streamingListURL, 422, Health{}},
		"an expired version":             {watchURL, 410, Health{}},
		"throttled":                      {listURL, 429, Health{}},
		"another resource's watch":       {"/api/v1/services?watch=true", 200, Health{}},
		"another resource's refusal":     {"/api/v1/services", 403, Health{}},
		"a forbidden watch":              {watchURL, 403, Health{Failure: &Failure{Cause: Forbidden, Detail: "the server refused to watch /api/v1/configmaps", Code: 403}}},
		"a failing list":                 {listURL, 500, Health{Failure: &Failure{Cause: ListFailed, Detail: "HTTP 500: the server refused to list /api/v1/configmaps", Code: 500}}},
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
			if len(done) > 0 || len(notices) != 1 || s.health() != (Health{}) {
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

func TestAStreamingListCountsOnceItHasLanded(t *testing.T) {
	const (
		item = `{"type":"ADDED","object":{}}`
		end  = `{"type":"BOOKMARK","object":{"metadata":{"annotations":{"k8s.io/initial-events-end":"true"}}}}`
	)
	for name, tc := range map[string]struct {
		body string
		want Health
	}{
		"under way":    {item, Health{}},
		"landed":       {item + end, Health{Watching: true, Since: time.Unix(1, 0)}},
		"and going on": {item + end + item + end, Health{Watching: true, Since: time.Unix(1, 0)}},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := newStreams(func(*http.Request) (*http.Response, error) {
				return answer(200, iotest.OneByteReader(strings.NewReader(tc.body))), nil
			})
			response, _ := get(t.Context(), s, streamingListURL)
			if _, err := io.ReadFull(response.Body, make([]byte, len(tc.body))); err != nil || s.health() != tc.want {
				t.Errorf("got %+v, %v; want %+v", s.health(), err, tc.want)
			}
			response.Body.Close()
			if open := s.openWatches(); open != 0 {
				t.Errorf("%d watches are open after the close", open)
			}
		})
	}
}

func TestWhichRefusalsAreHeldOnceSynced(t *testing.T) {
	const tooLarge = `{"message":"Timeout: Too large resource version: 9, current: 1"}`
	for name, tc := range map[string]struct {
		url, body string
		code      int
		wantHeld  bool
	}{
		"a gateway's timeout":         {watchURL, "timeout", 504, true},
		"a new list":                  {listURL, "", 503, true},
		"another resource":            {"/api/v1/services?watch=true", "", 401, true},
		"a streaming list falls back": {streamingListURL, "", 503, false},
		"an expired version":          {watchURL, "gone", 410, false},
		"a watch from too far ahead":  {watchURL, tooLarge, 504, false},
		"a list from too far ahead":   {listURL, tooLarge, 504, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, _ := newStreams(func(r *http.Request) (*http.Response, error) {
					if r.Header.Get("Authorization") != "" {
						t.Error("a try carries the token of the one before")
					}
					r.Header.Set("Authorization", "Bearer stale") // As an exec plugin's transport does.
					return answer(tc.code, strings.NewReader(tc.body)), nil
				})
				s.follow(httptest.NewRequest(http.MethodGet, s.followed, nil), answer(200, http.NoBody)) // It has been listed.
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				time.AfterFunc(time.Minute, s.release)
				response, err := get(ctx, s, tc.url)
				if held := err != nil; held != tc.wantHeld || s.health().Failure != nil {
					t.Fatalf("held = %t, with the failure %+v; want %t, and none", held, s.health().Failure, tc.wantHeld)
				}
				if err == nil {
					if body, _ := io.ReadAll(response.Body); string(body) != tc.body {
						t.Errorf("the informer reads %q", body)
					}
				}
			})
		})
	}
}
