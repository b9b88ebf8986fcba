package record

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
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
}

type remembered struct {
	*store.Cached
	// unlistedAt is when the run last changed while it had no MLRun. It is zero while the run has an MLRun.
	unlistedAt time.Time
}

func (r remembered) listed() bool { return r.unlistedAt.IsZero() }

func newMemory() *memory {
	return &memory{byName: map[types.NamespacedName]*remembered{}, byKey: map[model.Key][]*remembered{}}
}

func nameOf(run *v1alpha1.MLRun) types.NamespacedName {
	return types.NamespacedName{Namespace: run.Namespace, Name: run.Name}
}

// put stores a version of a run, if the run is not known yet or replaces returns true for the known version.
func (m *memory) put(next remembered, replaces func(remembered) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	name := client.ObjectKeyFromObject(next)
	if known := m.byName[name]; known == nil {
		m.byName[name], m.byKey[next.Key] = &next, append(m.byKey[next.Key], &next)
	} else if replaces(*known) {
		*known = next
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
	slices.SortFunc(runs, func(a, b remembered) int { return cmp.Compare(a.Name, b.Name) })
	return runs
}

// expire forgets the settled runs that have had no MLRun, and no change, since cutoff.
func (m *memory) expire(cutoff time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, known := range m.byName {
		if known.listed() || !known.unlistedAt.Before(cutoff) || known.LastedUntil(model.Never()) {
			continue
		}
		delete(m.byName, name)
		key := known.Key
		if m.byKey[key] = slices.DeleteFunc(m.byKey[key], func(other *remembered) bool { return other == known }); len(m.byKey[key]) == 0 {
			delete(m.byKey, key)
		}
	}
}
