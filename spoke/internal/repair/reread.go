package repair

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/placement"
)

// reread replaces all that a repair rests on with live objects. The watches are independent, so a
// node's label in the cache can be older than the pod that was pinned to it.
func (r *reconciler) reread(ctx context.Context, cached placement.Situation, decision placement.Decision) (placement.Situation, error) {
	nodes := liveNodes{Nodes: cached.Nodes, read: map[string]*metav1.PartialObjectMetadata{}}
	s, err := r.readJob(ctx, cached, nodes, decision.Repair.Pods())
	if err != nil {
		return s, err
	}
	if s.RepairPolicy, err = r.readRepairPolicy(ctx, s.Job); err != nil {
		return s, err
	}
	if decision.Repair.Kind != v1alpha1.RepairSharedDomain {
		s.Neighbour = nil
		return s, nil
	}
	other, err := r.readJob(ctx, placement.Situation{Job: cached.Neighbour.Job}, nodes, nil)
	if err != nil {
		return s, err
	}
	if !other.Job.Running || placement.Judge(other.Job, other.Pods, nodes).Domain != placement.Judge(s.Job, s.Pods, nodes).Domain {
		s.Neighbour = nil
	}
	return s, nil
}

// readJob reads a Job, its pods, and the nodes of its leader and of the suspects. Without a bound
// leader, it reads the nodes of all its pods.
func (r *reconciler) readJob(ctx context.Context, s placement.Situation, nodes liveNodes, suspects []*placement.Pod) (placement.Situation, error) {
	var job batchv1.Job
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: s.Job.Namespace, Name: s.Job.Name}, &job); err != nil {
		return s, err
	} else if job.UID != s.Job.UID {
		return s, apierrors.NewNotFound(batchv1.Resource("jobs"), job.Name)
	}
	var list corev1.PodList
	if err := r.live.List(ctx, &list, client.InNamespace(job.Namespace), client.MatchingLabels{jobset.JobKey: s.Job.JobKey}); err != nil {
		return s, err
	}
	pods := make([]*placement.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = placement.ReducePod(&list.Items[i])
	}
	s.Job, s.Nodes = placement.ReduceJob(&job), nodes
	s.SetPods(pods)

	hasLeader := slices.ContainsFunc(s.Pods, func(p *placement.Pod) bool { return p.Leader && p.Live() && p.Bound() })
	for _, pod := range s.Pods {
		suspect := slices.ContainsFunc(suspects, func(p *placement.Pod) bool { return p.UID == pod.UID })
		if _, done := nodes.read[pod.Node]; done || !pod.Bound() || !pod.Live() || hasLeader && !pod.Leader && !suspect {
			continue
		}
		node := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}}
		if err := r.live.Get(ctx, client.ObjectKey{Name: pod.Node}, node); apierrors.IsNotFound(err) {
			node = nil
		} else if err != nil {
			return s, err
		}
		nodes.read[pod.Node] = node
	}
	return s, nil
}

func (r *reconciler) readRepairPolicy(ctx context.Context, job *placement.Job) (string, error) {
	if job.JobSetName == "" {
		return "", nil
	}
	var js metav1.PartialObjectMetadata
	js.SetGroupVersionKind(jobset.GroupVersion.WithKind("JobSet"))
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: job.Namespace, Name: job.JobSetName}, &js); err != nil || js.UID != job.JobSetUID {
		return "", client.IgnoreNotFound(err)
	}
	return js.Annotations[v1alpha1.RepairAnnotation], nil
}

// liveNodes knows only the nodes that were read, so a pod on any other is not judged.
type liveNodes struct {
	placement.Nodes
	read map[string]*metav1.PartialObjectMetadata // Nil for a node that is gone.
}

func (n liveNodes) Label(node, key string) (value string, known bool) {
	if found := n.read[node]; found != nil {
		return found.Labels[key], true
	}
	return "", false
}
