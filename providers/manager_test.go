package providers

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"k8s.io/utils/clock"

	"runhub.dev/runhub/providers/internal/fakeapi"
)

// A hub that stops cancels its probe, while it gives up its Lease over the same socket.
func TestACancelledProbeLeavesTheManagersSocketOpen(t *testing.T) {
	t.Parallel()
	server := fakeapi.Start(t)
	manager, err := ConnectManager(server.Config("token"), time.Minute, clock.RealClock{})
	if err != nil {
		t.Fatal(err)
	}
	defer manager.HangUp()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server.Handle(func(w http.ResponseWriter, r *http.Request) {
		cancel()
		fakeapi.Hang(w, r)
	}, fakeapi.Discovery)
	if _, err := manager.Probe(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}

	server.Handle(nil, fakeapi.Discovery)
	if _, err := manager.Probe(t.Context()); err != nil {
		t.Fatal(err)
	}
	if requests := server.Requests(); requests[0].RemoteAddr != requests[1].RemoteAddr {
		t.Errorf("the probes came from %s and %s, want one socket", requests[0].RemoteAddr, requests[1].RemoteAddr)
	}
}
