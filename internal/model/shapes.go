package model

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/lru"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// maxShapes is far more than the kinds of pod that a fleet runs at one time.
const maxShapes = 1024

// Shapes lets the objects in a cache share equal pod sets and labels. Those would be half of a run's memory, and
// most are alike, as the runs of a sweep are. Nothing may modify what is shared. It is safe for concurrent use.
type Shapes struct{ pods, lists, labels *lru.Cache }

// pod is what pod sets can share although their names or sizes differ.
type pod struct {
	requests   corev1.ResourceList
	nodeLabels map[string]string
}

// NewShapes returns shapes that know none yet.
func NewShapes() Shapes { return Shapes{lru.New(maxShapes), lru.New(maxShapes), lru.New(maxShapes)} }

// PodSets returns an earlier list that is equal. If there is none, it returns sets, with the maps of earlier ones.
func (s Shapes) PodSets(sets []v1alpha1.PodSet) []v1alpha1.PodSet {
	if len(sets) == 0 {
		return sets
	}
	var listKey strings.Builder
	for i := range sets {
		set := &sets[i]
		key := keyOf(set.Requests, func(quantity resource.Quantity) string { return quantity.String() }) + "," + keyOf(set.NodeLabels, strconv.Quote)
		shared := share(s.pods, key, pod{set.Requests, set.NodeLabels})
		set.Requests, set.NodeLabels = shared.requests, shared.nodeLabels
		fmt.Fprint(&listKey, key, set.Name, set.Pods, set.Flavors, set.Accelerator)
	}
	if earlier := share(s.lists, listKey.String(), slices.Clip(sets)); reflect.DeepEqual(earlier, sets) {
		return earlier
	}
	return sets
}

// Labels returns an earlier map that is equal, or else labels.
func (s Shapes) Labels(labels map[string]string) map[string]string {
	if len(labels) == 0 {
		return labels
	}
	return share(s.labels, keyOf(labels, strconv.Quote), labels)
}

// share returns the value that is known under a key. If none is, value becomes that.
func share[T any](known *lru.Cache, key string, value T) T {
	found, _ := known.Get(key)
	if earlier, ok := found.(T); ok {
		return earlier
	}
	known.Add(key, value)
	return value
}

func keyOf[K ~string, V any](entries map[K]V, text func(V) string) string {
	var key strings.Builder
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		key.WriteString(strconv.Quote(string(name)) + text(entries[name]))
	}
	return key.String()
}
