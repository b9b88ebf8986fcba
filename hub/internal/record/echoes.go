package record

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// echoes recognizes the watch event that only repeats one of this hub's writes. The event and the answer to the
// write both carry the new resourceVersion, and either can arrive first. It is safe for concurrent use.
type echoes struct {
	mu sync.Mutex
	// first has the version that arrived first, by MLRun. That is empty until one has.
	first map[types.UID]string
}

// expect is called before a write.
func (e *echoes) expect(uid types.UID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.first == nil {
		e.first = map[types.UID]string{}
	}
	e.first[uid] = ""
}

// cancel is called after a write that has failed, and when an MLRun is gone.
func (e *echoes) cancel(uid types.UID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.first, uid)
}

// pairing says what an answer or an event has turned out to be.
type pairing int

const (
	// news may be another writer's change, so the run has to be looked at.
	news pairing = iota
	// unpaired arrived first. The other of the two will tell what it was.
	unpaired
	// echo means that the answer and the event agree.
	echo
)

// arrived takes the version in an answer or in an event.
func (e *echoes) arrived(uid types.UID, version string) pairing {
	e.mu.Lock()
	defer e.mu.Unlock()
	first, expected := e.first[uid]
	if expected && first == "" {
		e.first[uid] = version
		return unpaired
	}
	if delete(e.first, uid); expected && first == version {
		return echo
	}
	return news
}
