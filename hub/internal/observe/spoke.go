package observe

import (
	"slices"
	"time"

	clone "github.com/huandu/go-clone/generic"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// maxVersion is the limit of the WorkerCluster's schema.
const maxVersion = 128

// SpokeStatus is a spoke's heartbeat.
type SpokeStatus struct {
	metav1.ObjectMeta
	Spoke      v1alpha1.Spoke
	ValidUntil time.Time
	// Kinds and ReportRetention are zero for a spoke of a release that does not tell them.
	Kinds           []spoke.WatchedKind
	ReportRetention time.Duration
}

// Spokes is the watch of a worker's SpokeStatuses.
func Spokes() watch.Kind {
	return watch.Reducing("SpokeStatus", spokeResource("spokestatuses"), func(full *spoke.SpokeStatus) *SpokeStatus {
		status := &SpokeStatus{
			ObjectMeta: model.Identity(&full.ObjectMeta),
			Spoke:      v1alpha1.Spoke{Version: model.Clip(full.Version, maxVersion), Repair: model.Clip(full.Repair, model.MaxLabelValue)},
			ValidUntil: full.ValidUntil.Time, ReportRetention: full.ReportRetention.Duration,
		}
		if full.KindsValidUntil.Equal(&full.ValidUntil) {
			status.Kinds = full.Kinds
		}
		return status
	})
}

func spokeResource(name string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: spoke.Group, Version: spoke.Version, Resource: name}
}

// WatchingSince returns since when the spoke has reported every copy of a kind, or zero if it does not.
func (s *SpokeStatus) WatchingSince(kind string) time.Time {
	if i := slices.IndexFunc(s.Kinds, func(k spoke.WatchedKind) bool { return k.Kind == kind }); i >= 0 {
		return s.Kinds[i].Since.Time
	}
	return time.Time{}
}

// GetObjectKind implements runtime.Object.
func (*SpokeStatus) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (s *SpokeStatus) DeepCopyObject() runtime.Object { return clone.Clone(s) }
