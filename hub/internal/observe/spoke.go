package observe

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// maxVersion is the limit of the WorkerCluster's schema.
const maxVersion = 128

// SpokeStatus is a spoke's heartbeat.
type SpokeStatus struct {
	metav1.ObjectMeta
	Spoke      v1alpha1.Spoke
	ValidUntil time.Time
}

func spokeStatus(full *spoke.SpokeStatus) *SpokeStatus {
	return &SpokeStatus{
		ObjectMeta: identity(&full.ObjectMeta),
		Spoke:      v1alpha1.Spoke{Version: Clip(full.Version, maxVersion), Repair: Clip(full.Repair, maxLabelValue)},
		ValidUntil: full.ValidUntil.Time,
	}
}
