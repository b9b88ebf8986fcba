package query

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"runhub.dev/runhub/cmd/runhub/internal/jobs"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// watchLag is how long a source's watch gets to deliver its last state. That covers one reconnection.
const watchLag = 3 * retryInterval

// sourceWatch watches a run's job and remembers its result, which would otherwise be lost if the job is
// deleted while the hub cannot record it.
type sourceWatch struct {
	*Client
	v1alpha1.Source
	reader jobs.Reader
	// object is the name of the job, or of the Workload that stands for it.
	object string

	cancel context.CancelFunc
	// done is closed when the watch has no more to learn. Only then may result be read.
	done   chan struct{}
	result v1alpha1.Result
}

// watchSource starts watching a job. It returns once no later change can be missed, unless the manager is
// unreachable. The caller must call stop.
func (c *Client) watchSource(ctx context.Context, namespace string, source v1alpha1.Source, object string) *sourceWatch {
	reader := jobs.Reader{Client: c.sources, Kind: kinds.For(schema.GroupKind{Group: source.APIGroup, Kind: source.Kind}), Namespace: namespace}
	w := &sourceWatch{Client: c, Source: source, reader: reader, object: object, done: make(chan struct{})}
	ctx, w.cancel = context.WithCancel(ctx)
	version, more := w.relist(ctx)
	go func() {
		defer close(w.done)
		for more && ctx.Err() == nil {
			if version != "" {
				version, more = w.watchFrom(ctx, version)
			}
			if more {
				c.Pause(ctx)
			}
			if more && version == "" {
				version, more = w.relist(ctx)
			}
		}
	}()
	return w
}

func (w *sourceWatch) stop() {
	w.cancel()
	<-w.done
}

func (w *sourceWatch) selector() string {
	return fields.OneTermEqualSelector("metadata.name", w.object).String()
}

// relist and watchFrom return the resource version from which to resume, or "" if a list is due, and whether to keep watching.
func (w *sourceWatch) relist(ctx context.Context) (version string, more bool) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, version, err := w.reader.List(ctx, metav1.ListOptions{FieldSelector: w.selector()})
	if err != nil {
		return "", IsPassing(w.explainServer(err))
	}
	return version, len(found) == 1 && w.unfinished(found[0])
}

func (w *sourceWatch) watchFrom(ctx context.Context, version string) (_ string, more bool) {
	watcher, err := w.reader.Watch(ctx, metav1.ListOptions{FieldSelector: w.selector(), ResourceVersion: version, AllowWatchBookmarks: true})
	if err == nil {
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			object, ok := event.Object.(*unstructured.Unstructured)
			if !ok || event.Type == watch.Error {
				err = apierrors.FromObject(event.Object)
				break
			}
			if event.Type != watch.Bookmark && (!w.unfinished(w.reader.Reduce(object)) || event.Type == watch.Deleted) {
				return "", false
			}
			version = object.GetResourceVersion()
		}
	}
	if outdated(err) {
		return "", true
	}
	return version, err == nil || IsPassing(w.explainServer(err))
}

// unfinished reports whether the job is the run's source and has no result yet. It saves the source's result in w.result.
func (w *sourceWatch) unfinished(job *model.Job) bool {
	if job.JobUID() != w.UID {
		return false
	}
	w.result = job.Result
	return w.result.Phase == ""
}

// look reads the source afresh, and returns its result if it was seen to have one.
func (w *sourceWatch) look(ctx context.Context) (sourceState, v1alpha1.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	state := sourceDeleted
	switch job, err := w.reader.Get(ctx, w.object); {
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		state = sourceHidden
	case apierrors.IsNotFound(err):
	case err != nil:
		return sourceHidden, v1alpha1.Result{}, w.explainServer(err)
	case job.JobUID() == w.UID && !job.Terminating:
		return sourceLives, job.Result, nil
	case job.JobUID() == w.UID:
		return sourceDeleted, job.Result, nil
	}
	timer := w.Clock.NewTimer(watchLag)
	defer timer.Stop()
	select {
	case <-w.done:
		return state, w.result, nil
	case <-timer.C():
		return state, v1alpha1.Result{}, nil
	}
}
