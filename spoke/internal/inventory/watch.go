package inventory

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/spoke/internal/placement"
)

// remnantLifetime is how long a deleted JobSet waits for its report: far longer than a standby takes
// to become leader.
const remnantLifetime = 15 * time.Minute

// NewNode returns an empty node, of which a client reads only the metadata.
func NewNode() *Node { return &Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}} }

// CacheOptions make a cache hold only JobSets' own pods and Jobs, and everything reduced. Those kinds
// are then read from the inventory, not through a client.
func CacheOptions() (map[client.Object]cache.ByObject, error) {
	ofJobSets, err := labels.Parse(jobset.JobKey)
	return map[client.Object]cache.ByObject{
		&corev1.Pod{}:    {Label: ofJobSets, Transform: reducing(placement.ReducePod)},
		&batchv1.Job{}:   {Label: ofJobSets, Transform: reducing(placement.ReduceJob)},
		&jobset.JobSet{}: {Transform: reducing(ReduceJobSet)},
		NewNode(): {Transform: reducing(func(node *Node) *Node {
			reduced := &Node{ObjectMeta: placement.Identity(&node.ObjectMeta)}
			reduced.Labels = node.Labels
			return reduced
		})},
	}, err
}

func reducing[Full, Reduced client.Object](reduce func(Full) Reduced) toolscache.TransformFunc {
	return func(item any) (any, error) {
		if full, ok := item.(Full); ok {
			return reduce(full), nil
		}
		return item, nil // An informer may offer what it has reduced already.
	}
}

// Watch feeds the inventory from a cache that has CacheOptions. Call it once, before the cache starts.
func (v *Inventory) Watch(ctx context.Context, informers cache.Informers) error {
	return errors.Join(
		follow(ctx, v, informers, &corev1.Pod{}, func(before, after *placement.Pod, _ bool) { v.SetPod(before, after) }),
		follow(ctx, v, informers, &batchv1.Job{}, func(before, after *placement.Job, _ bool) { v.SetJob(before, after) }),
		follow(ctx, v, informers, NewNode(), func(before, after *Node, _ bool) { v.SetNode(before, after) }),
		follow(ctx, v, informers, &jobset.JobSet{}, v.SetJobSet),
	)
}

func follow[T metav1.Object](ctx context.Context, v *Inventory, informers cache.Informers, kind client.Object, set func(before, after T, unseen bool)) error {
	informer, err := informers.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	var none T
	reduced := func(item any) T {
		object, _ := item.(T) // The transform leaves nothing else.
		return object
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(item any) { set(none, reduced(item), false) },
		UpdateFunc: func(was, is any) {
			if before, after := reduced(was), reduced(is); before.GetUID() == after.GetUID() {
				set(before, after, false)
			} else { // Deleted and recreated between two lists.
				set(before, none, true)
				set(none, after, false)
			}
		},
		DeleteFunc: func(item any) {
			tombstone, unseen := item.(toolscache.DeletedFinalStateUnknown)
			if unseen {
				item = tombstone.Obj
			}
			set(reduced(item), none, unseen)
		},
	})
	if err == nil {
		v.caughtUp = append(v.caughtUp, registration.HasSyncedChecker().Done())
	}
	return err
}

// WaitUntilFilled returns once the first list of every kind is in the inventory.
func (v *Inventory) WaitUntilFilled(ctx context.Context) error {
	for _, done := range v.caughtUp {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// NeedLeaderElection is false, because a standby's inventory fills too.
func (*Inventory) NeedLeaderElection() bool { return false }

// Start implements manager.Runnable. It frees what no report has claimed.
func (v *Inventory) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(context.Context) { v.Expire(v.clock.Now().Add(-remnantLifetime)) }, time.Minute)
	return nil
}
