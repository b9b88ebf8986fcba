package emulator

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

type runKey struct {
	destination
	id string
}

func (k runKey) String() string { return k.project + "/" + k.region + "/" + k.id }

// revision is a run as one write left it. It is never changed once staged.
type revision struct {
	key              runKey
	fields           object // the writable ones, with projects by ID
	etag             string
	created, updated time.Time
	sealed           bool             // created with list_existing_sessions_only
	protected        sets.Set[string] // leaves last set by a rival or the service
}

// write is an accepted change to a run. A delete has no revision.
type write struct {
	key      runKey
	revision *revision
	due      time.Time
}

// store keeps two views. Writes are judged against accepted, so that of two
// concurrent ones only one can win, while reads see readable, which lags.
type store struct {
	accepted, readable map[runKey]*revision
	staged             []*write // accepted and not yet readable, oldest first
}

func newStore() store {
	return store{accepted: map[runKey]*revision{}, readable: map[runKey]*revision{}}
}

func (st *store) stage(w *write) {
	w.applyTo(st.accepted)
	st.staged = append(st.staged, w)
}

// publish makes w readable, after any earlier writes to the same run.
func (st *store) publish(w *write) {
	last := slices.Index(st.staged, w)
	if last < 0 {
		return
	}
	w.applyTo(st.readable)
	earlier := slices.DeleteFunc(st.staged[:last+1], func(other *write) bool { return other.key == w.key })
	st.staged = append(earlier, st.staged[last+1:]...)
}

// publishDue runs before every read, which spares the store a timer per write.
func (st *store) publishDue(now time.Time) {
	for len(st.staged) > 0 && !st.staged[0].due.After(now) {
		st.publish(st.staged[0])
	}
}

func (w *write) applyTo(view map[runKey]*revision) {
	if w.revision == nil {
		delete(view, w.key)
		return
	}
	view[w.key] = w.revision
}
