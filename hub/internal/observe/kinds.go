package observe

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueuev1beta1 "sigs.k8s.io/kueue/apis/kueue/v1beta1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// Kind is an API kind with its reduction. A cache that applies Transform holds this package's
// types, so it is read through Open, not through a client.
type Kind struct {
	Object    client.Object
	Resource  schema.GroupVersionResource
	Transform toolscache.TransformFunc
}

// CachedBy reports whether the worker with that mapper, which knows only what is cached, has the kind.
func (k Kind) CachedBy(mapper meta.RESTMapper) bool {
	_, err := mapper.KindFor(k.Resource)
	return err == nil
}

// KueueAPI is the kinds of one version of Kueue's API.
type KueueAPI struct {
	Workloads, Members Kind
}

// Sources is the manager's JobSets. However many labels one has, it keeps these.
func Sources(teamLabels ...string) Kind {
	return kind(&jobset.JobSet{}, jobset.GroupVersion.WithResource("jobsets"), func(js *jobset.JobSet) *JobSet { return Source(js, teamLabels...) })
}

// Copies is a worker's JobSets.
func Copies() Kind { return kind(&jobset.JobSet{}, jobset.GroupVersion.WithResource("jobsets"), Copy) }

// Reports is a worker's JobSetReports.
func Reports() Kind { return kind(&spoke.JobSetReport{}, spokeResource("jobsetreports"), report) }

// Spokes is a worker's SpokeStatuses.
func Spokes() Kind { return kind(&spoke.SpokeStatus{}, spokeResource("spokestatuses"), spokeStatus) }

func spokeResource(name string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: spoke.Group, Version: spoke.Version, Resource: name}
}

// KueueAPIs returns the versions that the hub reads, the preferred one first.
func KueueAPIs() []KueueAPI {
	return []KueueAPI{{
		Workloads: kind(&kueue.Workload{}, kueue.GroupVersion.WithResource("workloads"), workloadV1beta2),
		Members:   kind(&kueue.MultiKueueCluster{}, kueue.GroupVersion.WithResource("multikueueclusters"), memberV1beta2),
	}, {
		Workloads: kind(&kueuev1beta1.Workload{}, kueuev1beta1.GroupVersion.WithResource("workloads"), workloadV1beta1),
		Members:   kind(&kueuev1beta1.MultiKueueCluster{}, kueuev1beta1.GroupVersion.WithResource("multikueueclusters"), memberV1beta1),
	}}
}

func kind[Full client.Object, Reduced Object](object Full, resource schema.GroupVersionResource, reduce func(Full) Reduced) Kind {
	return Kind{Object: object, Resource: resource, Transform: func(item any) (any, error) {
		if full, ok := item.(Full); ok {
			return reduce(full), nil
		}
		return item, nil // An informer may offer what it has reduced already.
	}}
}
