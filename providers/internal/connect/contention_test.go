package connect

import (
	"net/http"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/tools/racetest"
)

// agreeable answers every request at once.
type agreeable struct{}

func (agreeable) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func openAndCloseWatch(b *testing.B, over http.RoundTripper) {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, "http://127.0.0.1/api/v1/configmaps?watch=true", nil)
	if err != nil {
		b.Error(err)
	} else if response, err := over.RoundTrip(request); err != nil || response.Body.Close() != nil {
		b.Errorf("the watch failed: %v", err)
	}
}

func BenchmarkContentionOnStreams(b *testing.B) {
	racetest.Contend(b, func(b *testing.B) func(int, int) {
		s := &streams{next: agreeable{}, clock: clock.RealClock{}, followed: "/api/v1/configmaps", notify: func() {}, released: make(chan struct{})}
		return func(int, int) {
			openAndCloseWatch(b, s)
			s.health()
			s.release()
		}
	})
}

func BenchmarkContentionOnConnection(b *testing.B) {
	racetest.Contend(b, func(b *testing.B) func(int, int) {
		config := &rest.Config{Host: "http://127.0.0.1", WrapTransport: func(http.RoundTripper) http.RoundTripper { return agreeable{} }}
		c, err := New(config)
		if err != nil {
			b.Fatal(err)
		}
		return func(_, round int) {
			if round%1024 == 0 {
				if err := c.Authenticate(config); err != nil {
					b.Error(err)
				}
			}
			openAndCloseWatch(b, c)
		}
	})
}
