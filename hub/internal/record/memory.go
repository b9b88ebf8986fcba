package record

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/model"
)

// memory has the latest version of each run that has an MLRun, or that goes on without one. So a run
// survives the deletion of its MLRun even while the history is down. It is safe for concurrent use.
type memory struct {
	mu     sync.Mutex
	byName map[types.NamespacedName]*remembered
	byKey  map[model.Key][]*remembered
	// unlisted has the few that have no MLRun, which are asked for whenever a worker changes.
	unlisted sets.Set[*remembered]
}

type remembered struct {
	*store.Cached
	// unlistedAt is when the run last changed while it had no MLRun. It is zero while the run has an MLRun.
	unlistedAt time.Time
}

func (r remembered) listed() bool { return r.unlistedAt.IsZero() }

func newMemory() *memory {
	return &memory{byName: map[types.NamespacedName]*remembered{}, byKey: map[model.Key][]*remembered{}, unlisted: sets.New[*remembered]()}
}

func nameOf(run *v1alpha1.MLRun) types.NamespacedName {
	return types.NamespacedName{Namespace: run.Namespace, Name: run.Name}
}

// put stores a version of a run, if the run is not known yet or replaces returns true for the known version.
func (m *memory) put(next remembered, replaces func(remembered) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	name := client.ObjectKeyFromObject(next)
	known := m.byName[name]
	if known == nil {
		known = &next
		m.byName[name], m.byKey[next.Key] = known, append(m.byKey[next.Key], known)
	} else if replaces(*known) {
		*known = next
	}
	if known.listed() {
		m.unlisted.Delete(known)
	} else {
		m.unlisted.Insert(known)
	}
}

func (m *memory) has(name types.NamespacedName) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.byName[name] != nil
}

func (m *memory) of(key model.Key) (runs []remembered) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, known := range m.byKey[key] {
		runs = append(runs, *known)
	}
	return runs
}

// where returns the runs that fit, in the order of their names.
func (m *memory) where(fits func(remembered) bool) (runs []remembered) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for known := range maps.Values(m.byName) {
		if fits(*known) {
			runs = append(runs, *known)
		}
	}
	return byName(runs)
}

// withoutMLRun returns the unlisted runs, in the order of their names.
func (m *memory) withoutMLRun() (runs []remembered) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for known := range m.unlisted {
		runs = append(runs, *known)
	}
	return byName(runs)
}

func byName(runs []remembered) []remembered {
	slices.SortFunc(runs, func(a, b remembered) int { return cmp.Compare(a.Name, b.Name) })
	return runs
}

// expire forgets the settled runs that have had no MLRun, and no change, since cutoff.
func (m *memory) expire(cutoff time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for known := range m.unlisted {
		if !known.unlistedAt.Before(cutoff) || known.LastedUntil(model.Never()) {
			continue
		}
		m.unlisted.Delete(known)
		delete(m.byName, client.ObjectKeyFromObject(known))
		key := known.Key
		if m.byKey[key] = slices.DeleteFunc(m.byKey[key], func(other *remembered) bool { return other == known }); len(m.byKey[key]) == 0 {
			delete(m.byKey, key)
		}
	}
}
