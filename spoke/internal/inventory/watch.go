package inventory

import (
	"context"
	"errors"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/constants"

	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/spoke/internal/placement"
)

// remnantLifetime is how long a deleted job waits for its report: far longer than a standby takes
// to become leader.
const remnantLifetime = 15 * time.Minute

// CacheOptions make a cache hold what placement needs: JobSets' own pods and Jobs, and nodes, all
// reduced. Those kinds are then read from the inventory, not through a client.
func CacheOptions() (map[client.Object]cache.ByObject, error) {
	ofJobSets, err := labels.Parse(jobset.JobKey)
	return map[client.Object]cache.ByObject{
		&corev1.Pod{}:  {Label: ofJobSets, Transform: watch.Transform(placement.ReducePod)},
		&batchv1.Job{}: {Label: ofJobSets, Transform: watch.Transform(placement.ReduceJob)},
		&corev1.Node{}: {Transform: watch.Transform(reduceNode)},
	}, err
}

// Reported returns the kinds to watch for reports: every JobSet, and those jobs of other kinds and Workloads that
// MultiKueue has sent. A parent kind, such as TrainJob, is left out, since the job that it creates is reported instead.
func Reported() (watched []watch.Kind) {
	sent := func(kind watch.Kind) watch.Kind {
		kind.Selector = kueue.MultiKueueOriginLabel
		return kind
	}
	for _, kind := range kinds.All() {
		switch {
		case kind.Parent:
		case kind.AlwaysRecorded:
			watched = append(watched, kind.Sources())
		default:
			watched = append(watched, sent(kind.Sources()))
		}
	}
	return append(watched, kinds.InKueueVersions(sent(kinds.Workloads()))...)
}

// Kinds returns all that the inventory needs watched, beside what is in CacheOptions.
func Kinds() []watch.Kind {
	return slices.Concat(Reported(), kinds.InKueueVersions(kinds.Flavors()), []watch.Kind{otherPods()})
}

// otherPods returns the watch of the pods that Kueue has started for any kind of job but JobSet.
func otherPods() watch.Kind {
	kind := watch.Reducing("Pod", corev1.SchemeGroupVersion.WithResource("pods"), placement.ReducePod)
	kind.Selector = constants.PodSetLabel + ",!" + jobset.JobKey
	return kind
}

// Watch feeds the inventory from a cache that has CacheOptions, and from the watches of Kinds. Call it
// once, before the cache starts. lag returns how old an event about a resource can be.
func (v *Inventory) Watch(ctx context.Context, informers cache.Informers, cluster watch.Source, lag func(resource string) time.Duration) error {
	v.cluster = cluster
	v.caughtUp = append(v.caughtUp, cluster.Follow(kinds.FlavorResource(), watch.Follower{Changed: func(watch.Change[watch.Object]) {}}))
	for _, kind := range slices.CompactFunc(Reported(), func(a, b watch.Kind) bool { return a.Name == b.Name }) {
		resource := kind.Resource.GroupResource()
		v.caughtUp = append(v.caughtUp, cluster.Follow(resource, watch.Follower{
			Changed: func(change watch.Change[watch.Object]) {
				switch heard := change.Heard(v.clock.Now(), lag(resource.Resource)); object := change.Object.(type) {
				case *model.Job:
					v.Observe(object, heard)
				case *model.Workload:
					v.ObserveWorkload(object, heard)
				}
			},
			Stopped: func() { v.Unwatch(resource) },
		}))
	}
	return errors.Join(
		follow(ctx, v, informers, &corev1.Pod{}, v.SetPod),
		follow(ctx, v, informers, &batchv1.Job{}, v.SetJob),
		follow(ctx, v, informers, &corev1.Node{}, v.SetNode),
	)
}

func follow[T watch.Object](ctx context.Context, v *Inventory, informers cache.Informers, kind client.Object, set func(before, after T)) error {
	feed, err := watch.Open[T](ctx, informers, kind)
	if err != nil {
		return err
	}
	caughtUp, err := feed.Follow(beforeAndAfter(set))
	v.caughtUp = append(v.caughtUp, caughtUp)
	return err
}

// beforeAndAfter passes on a deletion as a change from the object's final state to none.
func beforeAndAfter[T watch.Object](set func(before, after T)) func(watch.Change[T]) {
	return func(change watch.Change[T]) {
		if change.Gone {
			var none T
			change.Previous, change.Object = change.Object, none
		}
		set(change.Previous, change.Object)
	}
}

// WaitUntilFilled returns once the inventory has the first list of every kind that the spoke is able to list.
func (v *Inventory) WaitUntilFilled(ctx context.Context) error {
	return watch.AllClosed(ctx, v.caughtUp...)
}

// NeedLeaderElection is false, because a standby's inventory fills too.
func (*Inventory) NeedLeaderElection() bool { return false }

// Start implements manager.Runnable. It starts following the pods outside JobSets, and calls Expire once a minute.
func (v *Inventory) Start(ctx context.Context) error {
	if v.WaitUntilFilled(ctx) == nil { // A pod's job is found through its Workload, so Workloads are listed first.
		v.cluster.Follow(otherPods().Resource.GroupResource(), watch.Follower{Changed: watch.Typed(beforeAndAfter(v.ObservePod))})
	}
	wait.UntilWithContext(ctx, func(context.Context) { v.Expire(v.clock.Now().Add(-remnantLifetime)) }, time.Minute)
	return nil
}
