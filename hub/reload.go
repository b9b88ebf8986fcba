package hub

import (
	"context"
	"reflect"

	"runhub.dev/runhub/hub/internal/roster"
)

// followConfig applies changes to the file's list of workers. A file that has become invalid
// changes nothing.
func (h *hub) followConfig(ctx context.Context, workers *roster.Roster) error {
	if h.options.ConfigFile == "" {
		return nil
	}
	ticker := h.clock.NewTicker(h.config.Connections.ProbeInterval.Duration)
	defer ticker.Stop()
	for lastProblem := ""; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C():
		}
		loaded, err := LoadConfig(h.options.ConfigFile)
		if err != nil {
			if err.Error() != lastProblem {
				h.options.Log.Error(err, "Ignoring the changed configuration")
			}
			lastProblem = err.Error()
			continue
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
	}
}
