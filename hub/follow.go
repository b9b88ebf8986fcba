package hub

import (
	"bytes"
	"context"
	"errors"
	"reflect"

	"runhub.dev/runhub/hub/internal/roster"
)

// errManagerChanged makes the hub start afresh. Its causes are too rare to be worth swapping
// informers under a running controller.
var errManagerChanged = errors.New("the manager has changed")

// followManager returns errManagerChanged once the manager serves other optional APIs
// than current, or can be reached only at another address. It takes two looks in a row, because an
// API server that is starting has yet to list its CRDs.
func (h *hub) followManager(ctx context.Context, target *managerCluster, current optionalAPIs) error {
	differed := false
	return h.poll(ctx, func() error {
		served, err := target.optionalAPIs()
		differs := served.String() != current.String()
		if err != nil {
			differs = h.managerMoved(ctx, target)
		}
		if differs && differed {
			return errManagerChanged
		}
		differed = differs
		return nil
	})
}

// managerMoved asks GKE again, since a rotation of its credentials gives a cluster a new address and CA.
func (h *hub) managerMoved(ctx context.Context, target *managerCluster) bool {
	if !target.viaGKE {
		return false
	}
	found, err := h.findManager(ctx)
	if err != nil {
		return false
	}
	if found.config.Host == target.config.Host && bytes.Equal(found.config.CAData, target.config.CAData) {
		return false
	}
	_, err = h.preflight(ctx, found) // Starting afresh must not end the hub.
	return err == nil
}

// followConfig applies changes to the file's list of workers. A file that has become invalid
// changes nothing.
func (h *hub) followConfig(ctx context.Context, workers *roster.Roster) error {
	if h.options.ConfigFile == "" {
		return nil
	}
	lastProblem := ""
	return h.poll(ctx, func() error {
		loaded, err := LoadConfig(h.options.ConfigFile)
		if err != nil {
			if err.Error() != lastProblem {
				h.options.Log.Error(err, "Ignoring the changed configuration")
			}
			lastProblem = err.Error()
			return nil
		}
		lastProblem = ""
		last := h.latest.Swap(loaded)
		if !reflect.DeepEqual(loaded.Workers, last.Workers) {
			h.options.Log.Info("Applying the changed list of workers")
			workers.Configure(loaded.Workers)
		}
		rest := *loaded
		if rest.Workers = last.Workers; !reflect.DeepEqual(&rest, last) {
			h.options.Log.Info("The configuration has changes outside `workers`, which take effect at the next restart")
		}
		return nil
	})
}

func (h *hub) poll(ctx context.Context, look func() error) error {
	ticker := h.clock.NewTicker(h.config.Connections.ProbeInterval.Duration)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C():
			if err := look(); err != nil {
				return err
			}
		}
	}
}
