package record

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// refusalsToFail is how many writes in a row the manager must refuse before the hub counts as unable to write.
const refusalsToFail = 5

// refusals counts the writes that the manager refuses. It catches faults that no access review shows: an admission
// policy, a full etcd, an outdated CRD.
type refusals struct {
	mu     sync.Mutex
	inARow int
	last   error
	lastAt time.Time
}

// note takes the result of a write.
func (r *refusals) note(err error, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var status apierrors.APIStatus
	switch {
	case err == nil:
		r.inARow = 0
	// An exceeded quota does not count, since one tenant must not be able to take the hub out of service.
	case errors.As(err, &status) && !strings.Contains(status.Status().Message, "exceeded quota"):
		r.inARow, r.last, r.lastAt = r.inARow+1, err, now
	}
}

// problem returns an error if the manager keeps refusing writes. Refusals that are no longer being retried do not count.
func (r *refusals) problem(now time.Time) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inARow < refusalsToFail || now.Sub(r.lastAt) > 2*maxRetryDelay {
		return nil
	}
	return fmt.Errorf("the manager refuses the hub's writes (%w); remove what that names, such as an admission policy, or update the CRDs with `runhub install manager --context MANAGER`", r.last)
}

// WriteProblem says why the manager refuses every MLRun that the hub writes, if it does.
func (c *Controller) WriteProblem() error { return c.refusals.problem(c.Clock.Now()) }
