package evidence

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// The hub may read the log of any pod on a worker, but a reader may read only the logs of a run. So each pod has to be
// proved to be the run's: the attempt's copy is on that worker now, and the pod belongs to that copy.

// Why an attempt's pods cannot be read.
var (
	ErrNotConnected = errors.New("the hub is not connected to its worker")
	ErrCopyGone     = errors.New("its copy is no longer on its worker")
)

// copyOf returns an attempt's worker, and whether the copy there has finished.
func (w *Workers) copyOf(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) (on *worker, finished bool, err error) {
	w.mu.Lock()
	on = w.byName[attempt.Cluster]
	w.mu.Unlock()
	kind := kinds.Of(run).Child()
	resource := kind.Resource().GroupResource()
	if on == nil || !on.watches.State(resource).Current() {
		return nil, false, ErrNotConnected
	}
	if kind.FromWorkloads {
		if wl, found := watch.NewFeed[*model.Workload](on.watches.Informer(resource)).Get(run.Namespace, run.Status.WorkloadName); found && wl.UID == attempt.UID {
			return on, wl.Finish != nil, nil
		}
	} else if job, found := watch.NewFeed[*model.Job](on.watches.Informer(resource)).Get(run.Namespace, run.Spec.Source.Name); found && job.UID == attempt.UID {
		return on, job.Finished(), nil
	}
	return nil, false, ErrCopyGone
}

// proves reports whether a pod certainly belongs to an attempt. It is stricter than kinds.OwnsPod, which serves a user
// who may read any pod of the namespace anyway.
func proves(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, pod *corev1.Pod) bool {
	onlyLabelled := kinds.Of(run).Child().PodLabel != "" && metav1.GetControllerOfNoCopy(pod) == nil && kinds.WorkloadOfPod(pod) == "" &&
		pod.Labels[kinds.Of(run).Child().PodUIDLabel] == ""
	return kinds.OwnsPod(run, attempt, pod) && !pod.CreationTimestamp.Before(attempt.CreatedAt) && !onlyLabelled
}

// Pods returns an attempt's pods, with only their names and container states.
func (w *Workers) Pods(ctx context.Context, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) (*api.PodList, error) {
	on, finished, err := w.copyOf(run, attempt)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	all, err := on.core.Pods(run.Namespace).List(ctx, metav1.ListOptions{LabelSelector: kinds.PodSelector(run), ResourceVersion: "0"})
	if err != nil {
		return nil, err
	}
	list := &api.PodList{Items: []corev1.Pod{}, Finished: finished}
	for i := range all.Items {
		if pod := &all.Items[i]; proves(run, attempt, pod) {
			list.Items = append(list.Items, *statesOf(pod))
		}
	}
	slices.SortFunc(list.Items, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// Pod returns one of an attempt's pods. Any other pod is reported as not found.
func (w *Workers) Pod(ctx context.Context, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, name string) (*corev1.Pod, error) {
	_, pod, err := w.prove(ctx, run, attempt, name)
	if err != nil {
		return nil, err
	}
	return statesOf(pod), nil
}

// Log opens the log of one of an attempt's pods. The caller closes the stream.
func (w *Workers) Log(ctx context.Context, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, name string, options *corev1.PodLogOptions) (io.ReadCloser, error) {
	on, _, err := w.prove(ctx, run, attempt, name)
	if err != nil {
		return nil, err
	}
	return on.core.Pods(run.Namespace).GetLogs(name, options).Stream(ctx)
}

func (w *Workers) prove(ctx context.Context, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, name string) (*worker, *corev1.Pod, error) {
	on, _, err := w.copyOf(run, attempt)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pod, err := on.core.Pods(run.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil && !proves(run, attempt, pod) {
		err = apierrors.NewNotFound(corev1.Resource("pods"), name)
	}
	return on, pod, err
}

// statesOf reduces a pod to the container states that tell which restart a log belongs to. The right to read logs does
// not include the right to see a pod's spec.
func statesOf(pod *corev1.Pod) *corev1.Pod {
	bare := func(state corev1.ContainerState) (kept corev1.ContainerState) {
		switch {
		case state.Terminated != nil:
			kept.Terminated = &corev1.ContainerStateTerminated{ExitCode: state.Terminated.ExitCode, ContainerID: state.Terminated.ContainerID}
		case state.Waiting != nil:
			kept.Waiting = &corev1.ContainerStateWaiting{Reason: state.Waiting.Reason}
		case state.Running != nil:
			kept.Running = state.Running
		}
		return kept
	}
	reduced := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID}}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		reduced.Status.ContainerStatuses = append(reduced.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: status.Name, ContainerID: status.ContainerID, RestartCount: status.RestartCount, State: bare(status.State), LastTerminationState: bare(status.LastTerminationState),
		})
	}
	return reduced
}
