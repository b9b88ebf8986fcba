package ui

import (
	"cmp"
	"maps"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/search"
)

// index holds a card of each MLRun. Its zero value is empty, and it is safe for concurrent use.
type index struct {
	mu sync.Mutex
	// synced is true once the index has received every run.
	synced bool
	// interrupted is a failure that should pass by itself, and refused is a failure that the user has to fix.
	interrupted, refused error
	byUID                map[types.UID]*search.Card
}

func (x *index) apply(event query.Event) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch event.Kind {
	case query.Changed:
		if x.byUID == nil {
			x.byUID = map[types.UID]*search.Card{}
		}
		x.byUID[event.Run.UID] = search.CardOf(event.Run)
	case query.Left, query.Deleted:
		delete(x.byUID, event.Run.UID)
	case query.Synced:
		x.synced, x.interrupted, x.refused = true, nil, nil
	case query.Interrupted:
		x.interrupted, x.refused = event.Err, nil
	}
}

// refuse forgets every run, since the next Follow would not tell of those deleted meanwhile. It
// reports whether the cause is a new one.
func (x *index) refuse(cause error) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	before := x.refused
	x.synced, x.interrupted, x.refused, x.byUID = false, nil, cause, nil
	return before == nil || before.Error() != cause.Error()
}

func (x *index) interruption() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.interrupted
}

func (x *index) search(wanted search.Search, now time.Time) (*search.Listing, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.synced {
		return nil, cmp.Or(x.refused, x.interrupted, api.Refusal(http.StatusServiceUnavailable, "the manager has yet to list its runs"))
	}
	return wanted.Among(maps.Values(x.byUID), now), nil
}
