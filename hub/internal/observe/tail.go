package observe

import (
	"time"

	clone "github.com/huandu/go-clone/generic"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

const byJob = "job"

// Tail is a LogTail without its text. The hub holds the text only while writing it to the history.
type Tail struct {
	metav1.ObjectMeta
	Job     model.Key
	Copy    types.UID
	Pod     string
	At      time.Time
	Matches model.Matches
}

// TailResource returns the API resource of LogTails.
func TailResource() schema.GroupVersionResource { return spokeResource("logtails") }

// Tails is the watch of a worker's LogTails.
func Tails(rules model.CauseRules) watch.Kind {
	kind := watch.Reducing("LogTail", TailResource(), func(full *spoke.LogTail) *Tail {
		copied := &full.Copy
		return &Tail{
			ObjectMeta: model.Identity(&full.ObjectMeta), Copy: copied.UID, Pod: full.Tail.Pod, At: full.Tail.At.Time, Matches: rules.Match(full.Tail.Text),
			Job: model.Key{Kind: schema.GroupKind{Group: copied.APIGroup, Kind: copied.Kind}, Namespace: copied.Namespace, Name: copied.Name},
		}
	})
	kind.Indexers = toolscache.Indexers{byJob: watch.Index(func(tail *Tail) []string { return []string{tail.Job.String()} })}
	return kind
}

// TailsOf returns a worker's log tails for the jobs with this key.
func TailsOf(worker watch.Source, key model.Key) []*Tail {
	return watch.NewFeed[*Tail](worker.Informer(TailResource().GroupResource())).Select(byJob, key.String())
}

// GetObjectKind implements runtime.Object.
func (*Tail) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (t *Tail) DeepCopyObject() runtime.Object { return clone.Clone(t) }
