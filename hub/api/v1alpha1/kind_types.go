package v1alpha1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// UnwatchedKindsAnnotation on the hub's Lease holds a JSON list of UnwatchedKind. Any user may read the
// Lease, so every user's reports can say which kinds they leave out.
const UnwatchedKindsAnnotation = "runhub.dev/unwatched-kinds"

// UnwatchedReason says why the hub does not watch a kind that a cluster serves.
type UnwatchedReason string

const (
	// UnwatchedExcluded means that the hub's configuration leaves the kind out.
	UnwatchedExcluded UnwatchedReason = "Excluded"
	// UnwatchedForbidden means that the hub's role does not allow it to watch the kind.
	UnwatchedForbidden UnwatchedReason = "Forbidden"
	// UnwatchedUnsupported means that the cluster serves the kind only in versions that the hub cannot read.
	UnwatchedUnsupported UnwatchedReason = "Unsupported"
	// UnwatchedFailing means that the hub's requests for the kind are failing.
	UnwatchedFailing UnwatchedReason = "Failing"
)

// UnwatchedKind is a kind that a cluster serves, and that the hub does not watch there.
type UnwatchedKind struct {
	// kind is the kind's name, such as RayJob.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// reason is Excluded, Forbidden, Unsupported or Failing.
	// +kubebuilder:validation:MaxLength=63
	Reason UnwatchedReason `json:"reason"`

	// since is when the hub last watched the kind. It is empty if this hub never did.
	// +optional
	Since metav1.Time `json:"since,omitzero"`

	// onWorker is true if the kind is unwatched on a worker, and not on the manager. It is set only in the
	// list on the hub's Lease.
	// +optional
	OnWorker bool `json:"onWorker,omitempty"`
}

// String says in a sentence what is missing, and why.
func (u UnwatchedKind) String() string {
	missing, where := "Runs of kind %s are not recorded", "the manager"
	if u.OnWorker {
		missing, where = "Copies of kind %s may be missed", "a worker"
	}
	why := "the hub cannot list it on " + where
	switch u.Reason {
	case UnwatchedExcluded:
		why = "the hub's configuration has it in excludeKinds"
	case UnwatchedForbidden:
		why = "the hub's role on " + where + " does not allow it"
	case UnwatchedUnsupported:
		why = where + " serves it only in versions that the hub cannot read"
	case UnwatchedFailing:
	}
	return fmt.Sprintf(missing+": %s.", u.Kind, why)
}
