package lag_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	"runhub.dev/runhub/internal/lag"
)

// server answers every request with one status.
type server int

func (s server) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: int(s), Body: io.NopCloser(strings.NewReader(""))}, nil
}

// client uses a link that expects an answer every ten seconds.
type client struct {
	t     *testing.T
	clock *clocktesting.FakeClock
	link  *lag.Link
}

func (c client) get(status int, url string) io.Closer {
	response, err := c.link.Wrap(server(status)).RoundTrip(httptest.NewRequest(http.MethodGet, url, nil))
	if err != nil {
		c.t.Fatal(err)
	}
	return response.Body
}

func (c client) watch(status int) io.Closer { return c.get(status, "/apis/g/v1/jobsets?watch=true") }

func (c client) wait(seconds int) { c.clock.Step(time.Duration(seconds) * time.Second) }

// probe lets time pass, with an answer after each five seconds.
func (c client) probe(seconds int) {
	for range seconds / 5 {
		c.wait(5)
		c.get(http.StatusOK, "/version")
	}
}

func TestLink(t *testing.T) {
	const ok = http.StatusOK
	for name, tc := range map[string]struct {
		// story starts with an open watch.
		story func(c client, watch io.Closer)
		// wantAge is how old, in seconds, an event at the end of the story can be.
		wantAge    int
		wantBroken bool
	}{
		"all is well":             {func(c client, _ io.Closer) { c.probe(60); c.wait(9) }, 0, false},
		"a routine renewal":       {func(c client, w io.Closer) { c.wait(8); _ = w.Close(); c.wait(1); c.watch(ok) }, 0, false},
		"in the midst of it":      {func(c client, w io.Closer) { c.wait(8); _ = w.Close(); c.wait(1) }, 9, false},
		"the link hangs":          {func(c client, _ io.Closer) { c.probe(10); c.wait(40) }, 40, false},
		"a hang has just ended":   {func(c client, _ io.Closer) { c.wait(35); c.probe(5); c.wait(1) }, 41, false},
		"its backlog is over":     {func(c client, _ io.Closer) { c.wait(35); c.probe(10) }, 0, false},
		"a short cut":             {func(c client, w io.Closer) { c.wait(2); _ = w.Close(); c.wait(4); c.watch(ok) }, 6, false},
		"only the watch is down":  {func(c client, w io.Closer) { _ = w.Close(); c.probe(20) }, 20, true},
		"the watch is refused":    {func(c client, w io.Closer) { _ = w.Close(); c.probe(20); c.watch(http.StatusUnauthorized) }, 20, true},
		"the watch is back":       {func(c client, w io.Closer) { _ = w.Close(); c.probe(20); c.watch(ok); c.probe(5) }, 0, false},
		"another resource's ends": {func(c client, _ io.Closer) { _ = c.get(ok, "/apis/g/v1/workloads?watch=true").Close(); c.probe(20) }, 0, false},
		"the resumed watch has expired, and a list follows": {
			func(c client, w io.Closer) {
				_ = w.Close()
				c.probe(20)
				_ = c.watch(ok).Close()
				c.probe(10)
				c.watch(ok)
			}, 30, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			clock := clocktesting.NewFakeClock(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
			c := client{t, clock, lag.NewLink(clock, 10*time.Second)}
			tc.story(c, c.watch(ok))
			if age := c.link.Lag("jobsets"); age != time.Duration(tc.wantAge)*time.Second {
				t.Errorf("an event can be %s old, want %d s", age, tc.wantAge)
			}
			if broken := c.link.Broken("jobsets"); broken != tc.wantBroken {
				t.Errorf("broken is %t, want %t", broken, tc.wantBroken)
			}
		})
	}
}

// frozenClock jumps ahead of its tickers, as the clock of a stopped process does.
type frozenClock struct {
	clock.RealClock
	skipped *clocktesting.FakeClock
}

func (c frozenClock) Now() time.Time { return time.Now().Add(c.skipped.Since(time.Time{})) }

func TestProcessPulse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall := frozenClock{skipped: clocktesting.NewFakeClock(time.Time{})}
		pulse := lag.ProcessPulse(t.Context(), wall)
		wantAgeAfter := func(pass, want time.Duration) {
			t.Helper()
			time.Sleep(pass)
			synctest.Wait()
			if age := pulse.Lag(); age != want {
				t.Errorf("an event can be %s old, want %s", age, want)
			}
		}
		wantAgeAfter(time.Minute, 0)
		wall.skipped.Step(40 * time.Second)
		wantAgeAfter(0, 40*time.Second)
		wantAgeAfter(2*time.Second, 42*time.Second)
		wantAgeAfter(lag.ReplayTime, 0)
	})
}
