package link

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestCutHangRestore(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	l, err := New(server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	get := func(patience time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+l.Addr(), nil)
		if err != nil {
			return err
		}
		response, err := server.Client().Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	if err := get(time.Minute); err != nil {
		t.Fatalf("a new link: %v", err)
	}
	l.Cut()
	if err := get(time.Minute); err == nil || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a cut link: got %v, want a prompt failure", err)
	}
	l.Hang()
	if err := get(100 * time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a hung link: got %v, want no answer", err)
	}
	l.Restore()
	if err := get(time.Minute); err != nil {
		t.Errorf("a restored link: %v", err)
	}
}
