package record

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
)

// readsPerCluster spares a cluster that has just come back a burst of reads.
const readsPerCluster = 4

// verifier confirms, by live reads on one cluster, that JobSets which are in no cache are really
// gone. It works in the background, so a cluster that hangs holds up no reconcile.
type verifier struct {
	reader     client.Reader
	lifetime   context.Context //nolint:containedctx // A read outlives the reconcile that asks for it.
	timeout    time.Duration
	slots      *semaphore.Weighted
	absent     func(types.NamespacedName, types.UID)
	background func(func())
	inFlight   sync.Map // Keyed by UID.
}

func (w *watches) newVerifier(lifetime context.Context, name string, c cluster.Cluster) *verifier {
	return &verifier{
		reader: c.GetAPIReader(), lifetime: lifetime, timeout: w.ReadTimeout, slots: semaphore.NewWeighted(readsPerCluster),
		background: w.background,
		absent: func(jobSet types.NamespacedName, uid types.UID) {
			if w.seen.NoteAbsence(name, jobSet, uid, w.Clock.Now()) {
				w.queue.Add(jobSet)
			}
		},
	}
}

func (v *verifier) start(kind schema.GroupVersionKind, name types.NamespacedName, uid types.UID) {
	if _, running := v.inFlight.LoadOrStore(uid, struct{}{}); running {
		return
	}
	v.background(func() {
		defer v.inFlight.Delete(uid)
		if v.slots.Acquire(v.lifetime, 1) != nil {
			return
		}
		defer v.slots.Release(1)
		ctx, cancel := context.WithTimeout(v.lifetime, v.timeout)
		defer cancel()
		var found metav1.PartialObjectMetadata
		found.SetGroupVersionKind(kind)
		if err := v.reader.Get(ctx, name, &found); err == nil && found.UID != uid || saysAbsent(err, name) {
			v.absent(name, uid)
		}
	})
}

// saysAbsent accepts only the API server's own word about this object. A proxy, or a server that
// has lost the CRD, answers 404 too.
func saysAbsent(err error, name types.NamespacedName) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name == name.Name
}
