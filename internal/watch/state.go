package watch

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Availability says whether a kind is watched on a cluster, or why not.
type Availability int

const (
	// Listing means that the cluster has yet to say whether it serves the kind, or to list it.
	Listing Availability = iota
	// Watching means that the kind has been listed, and that no probe since has found its watch failing.
	Watching
	// Absent means that the cluster does not serve the kind, and so has no such objects.
	Absent
	// Unsupported means that the cluster serves the kind only in versions that runhub does not read.
	Unsupported
	// Forbidden means that the credentials lack a permission for the kind.
	Forbidden
	// Failing means that the cluster answers, but fails the requests for the kind.
	Failing
)

// State is what is known of one kind on one cluster.
type State struct {
	// Name and Resource are the Kind's.
	Name     string
	Resource schema.GroupVersionResource
	Availability
	// Since and ConfirmedAt bound the latest span in which no event was missed. Since is zero until
	// every follower has had a list, or the kind was found absent.
	Since, ConfirmedAt time.Time
	// Err is why the kind is Forbidden or Failing. It is nil if the requests hang rather than fail.
	Err error
}

// Current reports whether what is cached is all that the cluster has, as of its last probe.
func (s State) Current() bool { return s.Availability == Watching || s.Availability == Absent }

// Unwatched reports whether the cluster may have objects of the kind, which will not be seen.
func (s State) Unwatched() bool { return !s.Current() && s.Availability != Listing }
