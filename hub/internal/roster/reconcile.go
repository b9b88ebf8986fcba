package roster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

const (
	// resyncInterval bounds how long a status that another hub wrote can stand, and how late a change of the spoke
	// shows. Polling is needed because the expiry of a spoke's status raises no event, and it is cheap because it reads
	// only caches.
	resyncInterval = 4 * time.Second
	// resyncJitter spreads the polls of a large fleet, which would otherwise all fall in one moment.
	resyncJitter = 0.25
	// resyncStep gathers those polls into small groups, since waking the hub costs more than a poll does.
	resyncStep = 250 * time.Millisecond
	// maxRetryDelay replaces the library's 1,000 s, after which a repaired fault would linger.
	maxRetryDelay = 30 * time.Second
	// removedInterval is how soon a removed worker's WorkerCluster is deleted after its last attempt has ended.
	removedInterval = 2 * time.Second
	// removedPatience is how long a removed worker may stay out of reach. It is Kueue's default
	// workerLostTimeout.
	removedPatience = 15 * time.Minute
	// cacheLag is the pause after a write that was based on an old WorkerCluster.
	cacheLag = 200 * time.Millisecond
)

// Reconcile implements reconcile.TypedReconciler.
func (r *Roster) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	if members := r.options.Manager.State(multiKueueClusters()); members.Since.IsZero() && members.Availability != watch.Unsupported {
		return reconcile.Result{}, nil // Every name is queued once the MultiKueueClusters are listed.
	}
	member, wanted := r.member(name)
	published, _ := r.published.Get("", name)
	if !wanted && !r.stillFollowed(published) {
		r.options.Provider.Remove(name)
		if published == nil || !r.options.Lease.Held() {
			return reconcile.Result{}, nil
		}
		return reconcile.Result{}, client.IgnoreNotFound(r.client.Delete(ctx, published.DeepCopy()))
	}

	next := reconcile.Result{RequeueAfter: untilResync(r.options.Clock.Now())}
	if !wanted {
		member = &observe.Member{ObjectMeta: metav1.ObjectMeta{Name: name}, Secret: published.Status.KueueSecret, Profile: published.Status.ClusterProfile}
		next.RequeueAfter = removedInterval
	}
	target := Member(member, r.workers(), r.options.KueueNamespace)
	if !wanted {
		target.Identity, target.Removed = providers.Identity(published.Status.Identity), true
	}
	r.options.Provider.Set(target)
	if !r.options.Lease.Held() {
		return next, nil
	}
	err := r.publish(ctx, target, published, !wanted)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return reconcile.Result{RequeueAfter: cacheLag}, nil
	} else if err != nil {
		return reconcile.Result{}, fmt.Errorf("writing WorkerCluster %s: %w", name, err)
	}
	return next, nil
}

func untilResync(now time.Time) time.Duration {
	return now.Add(wait.Jitter(resyncInterval, resyncJitter)).Truncate(resyncStep).Sub(now)
}

// stillFollowed reports whether a worker without a MultiKueueCluster has copies to watch.
func (r *Roster) stillFollowed(worker *v1alpha1.WorkerCluster) bool {
	if worker == nil || givenUp(&worker.Status, r.options.Clock.Now()) {
		return false
	}
	return r.hasUnfinishedCopy(worker.Name) || slices.ContainsFunc(r.options.Runs.Awaiting(worker.Name), func(cached *store.Cached) bool {
		return cached.Active() != nil && slices.Contains(model.OpenOn(cached.Active()), worker.Name)
	})
}

func givenUp(status *v1alpha1.WorkerClusterStatus, now time.Time) bool {
	connected := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionConnected)
	return connected != nil && connected.Status != metav1.ConditionTrue && now.Sub(connected.LastTransitionTime.Time) > removedPatience
}

// hasUnfinishedCopy finds a copy that has not started yet, and so is on no MLRun.
func (r *Roster) hasUnfinishedCopy(name string) bool {
	worker := r.options.Provider.Watches(name)
	if worker == nil {
		return false
	}
	unfinished := func(job *model.Job) bool { return job.Origin == r.options.Origin && !job.Finished() }
	return slices.ContainsFunc(kinds.All(), func(kind kinds.Kind) bool {
		return slices.ContainsFunc(watch.NewFeed[*model.Job](worker.Informer(kind.Resource().GroupResource())).List(), unfinished)
	}) || slices.ContainsFunc(watch.NewFeed[*model.Workload](worker.Informer(kinds.WorkloadResource())).List(), func(wl *model.Workload) bool {
		return wl.Adopted && wl.Finish == nil && kinds.For(wl.Owner.Kind).FromWorkloads
	})
}

func (r *Roster) publish(ctx context.Context, member providers.Member, published *v1alpha1.WorkerCluster, removed bool) error {
	if published == nil {
		published = &v1alpha1.WorkerCluster{ObjectMeta: metav1.ObjectMeta{Name: member.Name}}
		if err := r.client.Create(ctx, published); err != nil {
			return err
		}
	}
	status, _ := r.options.Provider.Status(member.Name)
	wanted := published.DeepCopy()
	wanted.Status.KueueSecret, wanted.Status.ClusterProfile, wanted.Status.Removed = member.Secret.Name, member.Profile.Name, removed
	describe(&wanted.Status, status, r.options.Clock.Now())
	if worker := r.options.Provider.Watches(member.Name); worker != nil && status.State == providers.Connected {
		describeKinds(&wanted.Status, worker.States())
		if resource := observe.Spokes().Resource.GroupResource(); worker.State(resource).Availability != watch.Listing {
			describeSpoke(&wanted.Status, watch.NewFeed[*observe.SpokeStatus](worker.Informer(resource)).List(), r.options.Clock.Now())
		}
	}
	if store.SameStatus(&wanted.Status, &published.Status) {
		return nil
	}
	return r.client.Status().Patch(ctx, wanted, client.MergeFromWithOptions(published, client.MergeFromWithOptimisticLock{}))
}

// describe folds the provider's view into a WorkerCluster's status.
func describe(into *v1alpha1.WorkerClusterStatus, status providers.Status, now time.Time) {
	set := func(conditionType string, holds metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&into.Conditions, metav1.Condition{
			Type: conditionType, Status: holds, Reason: reason, Message: model.Clip(message, model.MaxMessage), LastTransitionTime: metav1.NewTime(now),
		})
	}
	switch status.State {
	case providers.Connecting:
		// Keep the condition that an earlier hub process wrote until this process knows better, so that a restart writes nothing.
		if meta.FindStatusCondition(into.Conditions, v1alpha1.ConditionConnected) == nil {
			set(v1alpha1.ConditionConnected, metav1.ConditionUnknown, string(status.State), status.Message)
		}
		return
	case providers.Connected:
		set(v1alpha1.ConditionConnected, metav1.ConditionTrue, string(status.State), status.Message)
	default:
		set(v1alpha1.ConditionConnected, metav1.ConditionFalse, string(status.State), status.Message)
	}
	into.Route, into.ClusterUID = string(status.Route), cmp.Or(status.ClusterUID, into.ClusterUID)
	if into.Removed {
		return // The labels that identified the worker were deleted with its MultiKueueCluster.
	}
	who := status.Identification
	if into.Identity = v1alpha1.ClusterIdentity(who.Identity); into.Identity.Known() {
		set(v1alpha1.ConditionIdentified, metav1.ConditionTrue, string(who.Source), "The worker's name in Google Cloud is known.")
	} else {
		set(v1alpha1.ConditionIdentified, metav1.ConditionFalse, "IdentityUnknown", "Attempts on this worker have no run ID. "+who.Advice)
	}
}

// describeKinds lists the kinds that are not watched. What an earlier process found of a kind stands
// until this one has tried to list it, so a restart writes nothing.
func describeKinds(into *v1alpha1.WorkerClusterStatus, states []watch.State) {
	var unwatched []v1alpha1.UnwatchedKind
	for _, state := range states {
		earlier := slices.IndexFunc(into.UnwatchedKinds, func(kind v1alpha1.UnwatchedKind) bool { return kind.Kind == state.Name })
		if state.Availability == watch.Listing && earlier >= 0 {
			unwatched = append(unwatched, into.UnwatchedKinds[earlier])
		}
		for _, kind := range kinds.Unwatched([]watch.State{state}) {
			if earlier >= 0 {
				kind.Since = into.UnwatchedKinds[earlier].Since
			}
			unwatched = append(unwatched, kind)
		}
	}
	into.UnwatchedKinds = unwatched
}
