// Package kinds has one adapter for each kind of job, which reduces its objects to a model.Job.
// Any other kind is known by its Workloads alone. CONTRIBUTING.md shows how to add an adapter.
//
// An adapter declares the few fields that it reads, so runhub links no operator's code.
package kinds

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// All returns every kind that has an adapter. A parent comes before the kind that it runs as.
func All() []Kind {
	return []Kind{
		trainJobs(),
		jobSets(),
		batchJobs(),
		kubeflowJobs("PyTorchJob"),
		kubeflowJobs("TFJob"),
		kubeflowJobs("XGBoostJob"),
		kubeflowJobs("PaddleJob"),
		kubeflowJobs("JAXJob"),
		mpiJobs(),
		rayJobs(),
		rayClusters(),
		appWrappers(),
		leaderWorkerSets(),
	}
}

// Kind is a kind of job.
type Kind struct {
	schema.GroupVersionKind
	model.Traits
	// Controller is the value of managedBy that names the kind's own controller.
	Controller string
	// NoSuspendedCondition is true if the kind has no Suspended condition, so that only a job's spec shows a suspension.
	NoSuspendedCondition bool
	// DeletedByTTL is true if a finished job of this kind is deleted after its spec.ttlSecondsAfterFinished.
	DeletedByTTL bool
	// Selector leaves out objects that can be of no interest. It is optional.
	Selector string
	// PodLabel is the pod label that holds the job's name, and PodUIDLabel the one that holds the job's UID.
	// Without a PodLabel, pods are matched to their job by the Workload that Kueue notes on them.
	PodLabel, PodUIDLabel string

	read func(jsontext.Value) reading
}

// adapters spares each watch event the building of the list.
//
//nolint:gochecknoglobals // It is made once, and only ever read.
var adapters = sync.OnceValue(func() map[schema.GroupKind]Kind {
	byKind := map[schema.GroupKind]Kind{}
	for _, kind := range All() {
		byKind[kind.GroupKind()] = kind
	}
	return byKind
})

// Lookup returns the adapter of a kind, if it has one.
func Lookup(kind schema.GroupKind) (Kind, bool) {
	adapted, found := adapters()[kind]
	return adapted, found
}

// For returns the adapter of a kind, or else the Kind that stands for it by its Workloads.
func For(kind schema.GroupKind) Kind {
	if adapted, found := Lookup(kind); found {
		return adapted
	}
	return Kind{GroupVersionKind: kind.WithVersion(""), Traits: model.Traits{RunsAs: kind, FromWorkloads: true, Gated: true, ReadyReason: v1alpha1.ReasonPodsReady}}
}

// Of returns the kind of a run's source.
func Of(run *v1alpha1.MLRun) Kind {
	return For(schema.GroupKind{Group: run.Spec.Source.APIGroup, Kind: run.Spec.Source.Kind})
}

// KeyOf returns the key of a run's source.
func KeyOf(run *v1alpha1.MLRun) model.Key { return Of(run).Key(run.Namespace, run.Spec.Source.Name) }

// Key returns the key of a job of this kind.
func (k Kind) Key(namespace, name string) model.Key {
	return model.Key{Kind: k.RunsAs, Namespace: namespace, Name: name}
}

// Object returns the kind of the objects that are watched for this kind: the kind itself, or Workload if it has no adapter.
func (k Kind) Object() schema.GroupVersionKind {
	if k.FromWorkloads {
		return kueue.GroupVersion.WithKind(workloadKind)
	}
	return k.GroupVersionKind
}

// Resource returns the resource of Object.
func (k Kind) Resource() schema.GroupVersionResource {
	object := k.Object()
	return object.GroupVersion().WithResource(strings.ToLower(object.Kind) + "s")
}

// Child returns the kind that a parent runs as, such as JobSet for TrainJob. For any other kind, it returns the kind itself.
func (k Kind) Child() Kind {
	if k.Parent {
		return For(k.RunsAs)
	}
	return k
}

// IsCalled reports whether a word is one that kubectl would take for a kind, such as job, jobs or job.batch.
func IsCalled(kind schema.GroupKind, word string) bool {
	name, group, qualified := strings.Cut(strings.ToLower(word), ".")
	singular := strings.ToLower(kind.Kind)
	return (name == singular || name == singular+"s") && (!qualified || group == kind.Group)
}

// Names are kinds as a person writes them.
type Names []string

// Has reports whether one of the names is that kind's.
func (n Names) Has(kind schema.GroupKind) bool {
	return slices.ContainsFunc(n, func(name string) bool { return IsCalled(kind, name) })
}

// Except returns the kinds to watch when the excluded kinds get no runs. An excluded kind is still watched
// if a parent that is not excluded runs as that kind.
func Except(excluded Names) []Kind {
	all := All()
	return slices.DeleteFunc(All(), func(k Kind) bool {
		return !slices.ContainsFunc(all, func(user Kind) bool {
			return !excluded.Has(user.GroupKind()) && (user.GroupKind() == k.GroupKind() || user.RunsAs == k.GroupKind())
		})
	})
}

// Unwatched returns the kinds of job, and Workloads, that a cluster serves and that are not watched there.
func Unwatched(states []watch.State) (unwatched []v1alpha1.UnwatchedKind) {
	reasons := map[watch.Availability]v1alpha1.UnwatchedReason{
		watch.Forbidden: v1alpha1.UnwatchedForbidden, watch.Unsupported: v1alpha1.UnwatchedUnsupported, watch.Failing: v1alpha1.UnwatchedFailing,
	}
	for _, state := range states {
		if _, adapted := Lookup(schema.GroupKind{Group: state.Resource.Group, Kind: state.Name}); state.Unwatched() && (adapted || state.Name == workloadKind) {
			unwatched = append(unwatched, v1alpha1.UnwatchedKind{Kind: state.Name, Reason: reasons[state.Availability], Since: metav1.NewTime(state.ConfirmedAt.Truncate(time.Second))})
		}
	}
	return unwatched
}
