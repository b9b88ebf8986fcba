package trial

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"k8s.io/utils/ptr"
)

// roles waits until both hubs are ready, and just one of them leads.
func (t *trial) roles(ctx context.Context) (leader, standby *daemon, err error) {
	err = persist(ctx, func(ctx context.Context) error {
		leader, standby = nil, nil
		for _, hub := range t.hubs {
			leading, err := leads(ctx, hub)
			if err != nil {
				return err
			}
			if leading {
				leader = hub
			} else {
				standby = hub
			}
		}
		if leader == nil || standby == nil {
			return errors.New("the hubs are not a leader and a standby")
		}
		return nil
	})
	return leader, standby, err
}

// leads asks the hub itself, since the Lease names its holder by a random ID.
func leads(ctx context.Context, hub *daemon) (bool, error) {
	address, err := hub.awaitReady(ctx)
	if err != nil {
		return false, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return false, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	return bytes.Contains(metrics, []byte("\nrunhub_leader 1\n")), err
}

// countTakeovers notes how often the hubs' Lease has changed hands.
func (t *trial) countTakeovers(ctx context.Context) error {
	return persist(ctx, func(ctx context.Context) error {
		lease, err := t.hubs[0].lease(ctx)
		if err == nil {
			t.journal.add("Takeovers of the hubs' Lease", int(ptr.Deref(lease.LeaseTransitions, 0)))
		}
		return err
	})
}
