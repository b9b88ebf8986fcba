package model

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// maxShapes is far more than the kinds of pod that a fleet runs at one time.
const maxShapes = 1024

// Shapes lets the pod sets in a cache share their requests and node labels. Those maps would be a third
// of a run's memory, and most are alike. It is safe for concurrent use.
type Shapes struct{ known *lru.Cache }

type shape struct {
	requests   corev1.ResourceList
	nodeLabels map[string]string
}

// NewShapes returns shapes that know none yet.
func NewShapes() Shapes { return Shapes{lru.New(maxShapes)} }

// Share gives pod sets the maps of an earlier one that is equal. Nothing may modify them afterwards.
func (s Shapes) Share(sets []v1alpha1.PodSet) {
	for i := range sets {
		set := &sets[i]
		var key strings.Builder
		for _, name := range slices.Sorted(maps.Keys(set.Requests)) {
			quantity := set.Requests[name]
			key.WriteString(strconv.Quote(string(name)) + quantity.String())
		}
		for _, name := range slices.Sorted(maps.Keys(set.NodeLabels)) {
			key.WriteString("," + strconv.Quote(name) + strconv.Quote(set.NodeLabels[name]))
		}
		found, _ := s.known.Get(key.String())
		if earlier, ok := found.(shape); ok {
			set.Requests, set.NodeLabels = earlier.requests, earlier.nodeLabels
		} else {
			s.known.Add(key.String(), shape{set.Requests, set.NodeLabels})
		}
	}
}
