package record

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// readsPerCluster spares a cluster that has just come back a burst of reads.
const readsPerCluster = 4

// verifier runs the live reads of one cluster. It works in the background, so a cluster that hangs
// holds up no reconcile.
type verifier struct {
	lifetime   context.Context //nolint:containedctx // A read outlives the reconcile that asks for it.
	timeout    time.Duration
	slots      *semaphore.Weighted
	background func(func())
	inFlight   sync.Map // Keyed by UID.
}

func newVerifier(lifetime context.Context, timeout time.Duration, background func(func())) *verifier {
	return &verifier{lifetime: lifetime, timeout: timeout, slots: semaphore.NewWeighted(readsPerCluster), background: background}
}

func (v *verifier) start(uid types.UID, read func(context.Context)) {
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
		read(ctx)
	})
}

// verify starts a live read of a job that is in no cache, and reports whether one can be made. If
// that confirms the absence, the key is queued again.
func (w *watches) verify(run *v1alpha1.MLRun, reference correlate.Reference) bool {
	kind, name := kinds.Of(run), run.Spec.Source.Name
	key := kind.Key(run.Namespace, name)
	// A run that was made from a report does not know its job's UID, so any job of that name may be the run's.
	unknown := run.FromReport() && reference.Cluster == ledger.Manager
	if kind.FromWorkloads {
		name = cmp.Or(run.Status.WorkloadName, name)
	} else if reference.UID != run.Spec.Source.UID && !unknown {
		kind = kind.Child()
	}
	c, resource := w.cluster(reference.Cluster), kind.Resource().GroupResource()
	if c == nil || !c.State(resource).Current() {
		return false
	}
	c.verifier.start(reference.UID, func(ctx context.Context) {
		found, err := c.Read(ctx, resource, run.Namespace, name)
		if err == nil && (!unknown || w.accountedFor(key, found)) && !is(found, reference.UID) && w.seen.NoteAbsence(c.name, key, reference.UID, w.Clock.Now()) {
			w.queue.Add(key)
		}
	})
	return true
}

// accountedFor reports whether a live read on the manager found nothing new: no object, an untracked job, or an
// object that the ledger has already.
func (w *watches) accountedFor(key model.Key, found watch.Object) bool {
	if job, ok := found.(*model.Job); found == nil || ok && !correlate.Tracked(job) {
		return true
	}
	return slices.ContainsFunc(w.seen.Get(key).Jobs, func(s ledger.Sighting) bool { return s.Cluster == ledger.Manager && s.UID == found.GetUID() })
}

// is reports whether an object, which may be nil, has this UID or is a Workload of the job with this UID.
func is(found watch.Object, uid types.UID) bool {
	if wl, ok := found.(*model.Workload); ok && wl.Owner.UID == uid {
		return true
	}
	return found != nil && found.GetUID() == uid
}
