package tails

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
)

const (
	// upkeepInterval is how often old tails are deleted. It is also the longest pause between tries to
	// list the LogTails at startup.
	upkeepInterval = time.Minute
	// retryTime is for how long a tail is held while it cannot be written.
	retryTime    = 15 * time.Minute
	writeTimeout = 10 * time.Second

	cannotKeep = "Keeping no log tails; to allow them, run `runhub install worker --context WORKER --log-tails`, or start the spoke with --log-tails=false"
)

// awaitShelf fills the shelf with the cluster's LogTails, without their text, and retries until it
// can. It returns false if ctx ends first.
func (k *keeper) awaitShelf(ctx context.Context) bool {
	for pause := time.Second; ; pause = min(2*pause, upkeepInterval) {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(schema.GroupVersionKind{Group: v1alpha1.Group, Version: v1alpha1.Version, Kind: "LogTailList"})
		err := k.live.List(ctx, &list)
		if err == nil {
			k.shelf = shelf{}
			for _, item := range list.Items {
				k.shelve(&item.ObjectMeta, "")
			}
			return true
		} else if pause == time.Second && ctx.Err() == nil {
			k.Log.Info(cannotKeep, "cause", err.Error())
		}
		select {
		case <-ctx.Done():
			return false
		case <-k.Clock.After(pause):
		}
	}
}

func (k *keeper) shelve(m *metav1.ObjectMeta, digest string) {
	k.shelf[m.Name] = shelved{
		name: m.Name, namespace: m.Labels[v1alpha1.TailNamespaceLabel], copy: types.UID(m.Labels[v1alpha1.TailCopyLabel]), createdAt: m.CreationTimestamp.Time, digest: digest,
	}
}

func (k *keeper) keepWriting(ctx context.Context) {
	ticker, upkeep := k.Clock.NewTicker(settleTime/2), k.Clock.NewTicker(upkeepInterval)
	defer ticker.Stop()
	defer upkeep.Stop()
	var unwritten []held
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C():
			unwritten = k.writeAll(ctx, append(unwritten, k.takeDue()...))
		case <-upkeep.C():
			k.forgetLeaders()
			_ = k.makeRoom(ctx) // The next upkeep tries again.
		}
	}
}

// writeAll writes the due tails, and returns the ones that are to be tried again.
func (k *keeper) writeAll(ctx context.Context, due []held) []held {
	for i, next := range due {
		err := k.write(ctx, next)
		if err != nil && !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) && k.Clock.Since(next.readAt) < retryTime {
			return due[max(i, len(due)-maxTails):]
		} else if err != nil {
			k.Log.Info("Could not keep a log tail", "namespace", next.job.Namespace, "pod", next.tail.Pod, "reason", apierrors.ReasonForError(err)) // The error can quote the log.
		}
	}
	return nil
}

func (k *keeper) write(ctx context.Context, next held) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	job, digest := next.job, model.Digest(next.tail.Text)
	object := &v1alpha1.LogTail{
		ObjectMeta: metav1.ObjectMeta{Name: string(job.UID) + "-" + next.id},
		Copy:       v1alpha1.CopyReference{APIGroup: job.Kind.Group, Kind: job.Kind.Kind, Namespace: job.Namespace, Name: job.Name, UID: job.UID}, Tail: next.tail,
	}
	origin, err := k.originOf(ctx, job)
	earlier, exists := k.shelf[object.Name]
	// Only a leader pod's tail is ever replaced, since only that log is read twice on purpose. A failed
	// pod's log comes again merely because the spoke has restarted.
	if origin == "" || exists && (earlier.digest == digest || next.tail.Missed != "" || next.tail.Occasion == v1alpha1.OccasionFailed) {
		return err
	}
	if exists {
		if err := k.discard(ctx, object.Name); err != nil {
			return err
		}
	}
	object.Labels = map[string]string{kueue.MultiKueueOriginLabel: origin, v1alpha1.TailNamespaceLabel: job.Namespace, v1alpha1.TailCopyLabel: string(job.UID)}
	if err := client.IgnoreAlreadyExists(k.client.Create(ctx, object)); err != nil {
		return err
	}
	object.CreationTimestamp.Time = k.Clock.Now()
	k.shelve(&object.ObjectMeta, digest)
	return k.makeRoom(ctx)
}

// originOf returns the manager that sent a job or its parent. The origin of a parent is recorded only on the job's report.
func (k *keeper) originOf(ctx context.Context, job *model.Job) (string, error) {
	if job.Origin != "" {
		return job.Origin, nil
	}
	var report v1alpha1.JobSetReport
	err := k.client.Get(ctx, client.ObjectKey{Namespace: job.Namespace, Name: string(job.UID)}, &report)
	return report.Spec.Origin, client.IgnoreNotFound(err)
}

func (k *keeper) makeRoom(ctx context.Context) error {
	for {
		name, found := k.shelf.surplus(k.Clock.Now().Add(-k.Retention))
		if !found {
			return nil
		} else if err := k.discard(ctx, name); err != nil {
			return err
		}
	}
}

func (k *keeper) discard(ctx context.Context, name string) error {
	err := client.IgnoreNotFound(k.client.Delete(ctx, &v1alpha1.LogTail{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	if err == nil {
		delete(k.shelf, name)
	}
	return err
}
