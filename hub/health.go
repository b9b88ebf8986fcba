package hub

import (
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/go-logr/logr"
)

var errStarting = errors.New("the hub is starting, and has yet to list the manager")

// health says whether the hub can record runs. It ignores the workers, because a sick worker must not take the hub out
// of service. A standby is ready too.
type health struct {
	log logr.Logger

	mu      sync.Mutex
	problem error
}

// set stores the problem, or nil. It logs each change, since people seldom read a probe's answer.
func (h *health) set(problem error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch was := h.problem; {
	case errors.Is(problem, errStarting):
	case problem == nil && was != nil && !errors.Is(was, errStarting):
		h.log.Info("The hub is ready again")
	case problem != nil && (was == nil || was.Error() != problem.Error()):
		h.log.Error(problem, "The hub is not ready, and keeps trying")
	}
	h.problem = problem
}

func (h *health) check() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.problem
}

// probes stands in for controller-runtime's handler, which withholds the reason for a failure.
func (h *health) probes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := h.check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, "ok")
	})
	return routes
}
