package tails

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// maxTails is the most LogTails that a cluster keeps, which comes to 16 MiB of text.
	maxTails = 1000
	// maxTailsPerCopy leaves room for a few interruptions.
	maxTailsPerCopy = 24
)

// shelved is what is remembered of a LogTail.
type shelved struct {
	name, namespace string
	copy            types.UID
	createdAt       time.Time
	// digest is the digest of the tail's text. It is empty for a tail that an earlier spoke wrote.
	digest string
}

// shelf has the cluster's LogTails, by name.
type shelf map[string]shelved

// surplus returns a tail that has to go, if there is one. When the shelf is full, that is the oldest of the
// namespace which has the most, so one team's crashes cost no other team its tails.
func (s shelf) surplus(expiredBefore time.Time) (name string, found bool) {
	byCopy, byNamespace := map[types.UID]int{}, map[string]int{}
	for _, tail := range s {
		byCopy[tail.copy]++
		byNamespace[tail.namespace]++
	}
	oldestFirst := slices.SortedFunc(maps.Values(s), func(a, b shelved) int { return cmp.Or(a.createdAt.Compare(b.createdAt), cmp.Compare(a.name, b.name)) })
	most := slices.Max(append(slices.Collect(maps.Values(byNamespace)), 0))
	for _, tail := range oldestFirst {
		if tail.createdAt.Before(expiredBefore) || byCopy[tail.copy] > maxTailsPerCopy || len(s) > maxTails && byNamespace[tail.namespace] == most {
			return tail.name, true
		}
	}
	return "", false
}
