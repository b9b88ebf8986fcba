package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/evidence"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/internal/api"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// Relay reads the pods of live attempts from their workers. evidence.Workers implements it.
type Relay interface {
	Pods(context.Context, *v1alpha1.MLRun, *v1alpha1.Attempt) (*api.PodList, error)
	Pod(ctx context.Context, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, name string) (*corev1.Pod, error)
	Log(ctx context.Context, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error)
}

// subject is the attempt that a path names, whose logs the reader may read.
type subject struct {
	scope   history.Query
	run     *v1alpha1.MLRun
	attempt *v1alpha1.Attempt
}

func (s *Server) subjectOf(ctx context.Context, r request) (found subject, err error) {
	if found.scope, found.run, err = s.findRun(ctx, r, s.access.logScope); err != nil {
		return found, err
	}
	attempts := found.run.Status.Attempts
	i := slices.IndexFunc(attempts, func(a v1alpha1.Attempt) bool { return a.Key() == r.PathValue("attempt") })
	if i < 0 {
		return found, refusal(http.StatusNotFound, "run %s has no attempt of that id; take one from its status.attempts", found.run.Name)
	}
	found.attempt = &attempts[i]
	return found, nil
}

func (s *Server) tails(ctx context.Context, r request) (*api.TailList, error) {
	found, err := s.subjectOf(ctx, r)
	if err != nil {
		return nil, err
	} else if s.options.TailRetention == 0 {
		return nil, refusal(http.StatusNotImplemented, "the hub's operator has turned log tails off")
	}
	store, err := s.options.History.Store()
	if err != nil {
		return nil, err
	}
	tails, err := store.Tails(ctx, found.run.Namespace, found.attempt.UID)
	tails = slices.DeleteFunc(tails, func(tail spoke.Tail) bool { return s.options.Clock.Since(tail.At.Time) > s.options.TailRetention })
	return &api.TailList{Items: append([]spoke.Tail{}, tails...), RetentionSeconds: int64(s.options.TailRetention / time.Second)}, err
}

// relayed wraps a handler that reads from a worker. It holds a turn at the database only while it finds the attempt,
// since a worker can hang.
func (s *Server) relayed(handle func(http.ResponseWriter, request, subject) error) func(http.ResponseWriter, request) error {
	return func(w http.ResponseWriter, r request) error {
		found, err := inTurn(s, r, s.subjectOf)
		switch pod := r.PathValue("pod"); {
		case err != nil:
			return err
		case s.options.Relay == nil:
			return refusal(http.StatusNotImplemented, "the hub's operator has turned the relay of logs off")
		case found.attempt.Local:
			return refusal(http.StatusNotImplemented, "it runs on the manager, so read its pods there")
		case pod != "" && len(validation.IsDNS1123Subdomain(pod)) > 0:
			return refusal(http.StatusBadRequest, "the path has no pod's name; take one from the attempt's pods")
		}
		done, err := s.quotas.startStream(r.user.GetName())
		if err != nil {
			return err
		}
		defer done()
		return workerFailure(handle(w, r, found), found.attempt)
	}
}

// workerFailure turns a worker's error into a refusal that does not show the worker's addresses to the reader.
func workerFailure(err error, attempt *v1alpha1.Attempt) error {
	_, worded := errors.AsType[*refusalError](err)
	switch {
	case err == nil, worded:
		return err
	case errors.Is(err, evidence.ErrCopyGone):
		return refusal(http.StatusGone, "the copy is no longer on %s", attempt.Place())
	case errors.Is(err, evidence.ErrNotConnected):
		return refusal(http.StatusServiceUnavailable, "the hub is not connected to %s; see `runhub clusters`", attempt.Place())
	case apierrors.IsForbidden(err):
		return refusal(http.StatusNotImplemented, "the hub may not read logs on %s; its operator can allow that with `runhub install worker --context WORKER --log-relay`", attempt.Place())
	case apierrors.IsNotFound(err):
		return refusal(http.StatusNotFound, "the attempt has no such pod")
	case apierrors.IsBadRequest(err), apierrors.IsInvalid(err):
		return refusal(http.StatusBadRequest, "%v", err)
	}
	return refusal(http.StatusBadGateway, "%s, or the pod's node, did not answer; try again", attempt.Place())
}

func (s *Server) pods(w http.ResponseWriter, r request, found subject) error {
	list, err := s.options.Relay.Pods(r.Context(), found.run, found.attempt)
	if err == nil {
		send(w, http.StatusOK, list)
	}
	return err
}

func (s *Server) pod(w http.ResponseWriter, r request, found subject) error {
	pod, err := s.options.Relay.Pod(r.Context(), found.run, found.attempt, r.PathValue("pod"))
	if err == nil {
		send(w, http.StatusOK, pod)
	}
	return err
}

func logOptionsOf(r request) (*corev1.PodLogOptions, error) {
	options := &corev1.PodLogOptions{}
	for name, values := range r.URL.Query() {
		var err error
		switch value := values[0]; name {
		case "container":
			options.Container = value
		case "follow":
			options.Follow, err = strconv.ParseBool(value)
		case "previous":
			options.Previous, err = strconv.ParseBool(value)
		case "timestamps":
			options.Timestamps, err = strconv.ParseBool(value)
		case "sinceTime":
			options.SinceTime = &metav1.Time{}
			err = options.SinceTime.UnmarshalQueryParameter(value)
		case "sinceSeconds":
			err = runtime.Convert_Slice_string_To_Pointer_int64(&values, &options.SinceSeconds, nil)
		case "tailLines":
			err = runtime.Convert_Slice_string_To_Pointer_int64(&values, &options.TailLines, nil)
		case "limitBytes":
			err = runtime.Convert_Slice_string_To_Pointer_int64(&values, &options.LimitBytes, nil)
		default:
			return nil, refusal(http.StatusBadRequest, "there is no parameter %.80q; use container, follow, previous, timestamps, sinceTime, sinceSeconds, tailLines or limitBytes", name)
		}
		if err != nil {
			return nil, refusal(http.StatusBadRequest, "%s is malformed; write it as for a pod's log in Kubernetes", name)
		}
	}
	return options, nil
}

// log passes a stream on for as long as the reader keeps the right to it.
func (s *Server) log(w http.ResponseWriter, r request, found subject) error {
	options, err := logOptionsOf(r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stream, err := s.options.Relay.Log(ctx, found.run, found.attempt, r.PathValue("pod"), options)
	if err != nil {
		return err
	}
	defer stream.Close()
	go func() {
		defer cancel()
		s.whileAllowed(ctx, r, found.scope)
	}()
	setHeaders(w, "text/plain; charset=utf-8")
	out := flushing{w}
	if _, err = out.Write(nil); err == nil {
		_, err = io.Copy(out, stream)
	}
	if err != nil {
		panic(http.ErrAbortHandler) // After a clean end, the client would think it had the whole log.
	}
	return nil
}

func (s *Server) whileAllowed(ctx context.Context, r request, scope history.Query) {
	ticker := s.options.Clock.NewTicker(watchReview)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C():
		}
		who, err := s.reauthenticate(r)
		if err != nil {
			return
		}
		if now, err := s.access.logScope(ctx, who, scope.Namespace, scope.Name); err != nil || now.NamespaceUID != scope.NamespaceUID {
			return
		}
	}
}

// flushing sends each write at once, and drops a client that has stopped reading.
type flushing struct{ http.ResponseWriter }

func (f flushing) Write(content []byte) (int, error) {
	control := http.NewResponseController(f.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // Only a test's writer lacks deadlines.
	n, err := f.ResponseWriter.Write(content)
	if err == nil {
		err = control.Flush()
	}
	_ = control.SetWriteDeadline(time.Time{}) // A log can be silent for hours.
	return n, err
}
