package tails

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/inventory"
)

// readTimeout frees a reader from a node that does not answer.
const readTimeout = 5 * time.Second

// gone is what a kubelet answers, with status 200, once the container has been removed.
const gone = "unable to retrieve container logs for "

// read returns the tail that was asked for, or one that says why it was missed. It fails only if the spoke may not read logs.
func read(ctx context.Context, pods corev1client.PodsGetter, request inventory.TailRequest) (v1alpha1.Tail, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	tail, last := request.Tail, &lastBytes{}
	// The API's limitBytes would cut off the end, which is what matters.
	stream, err := pods.Pods(request.Job.Namespace).GetLogs(tail.Pod, &corev1.PodLogOptions{
		Container: tail.Container, Previous: request.Previous, TailLines: new(int64(v1alpha1.MaxTailLines)),
	}).Stream(ctx)
	if err == nil {
		defer stream.Close()
		_, err = io.Copy(last, stream)
	}
	switch text := last.String(); {
	case apierrors.IsForbidden(err):
		return tail, err
	case apierrors.IsNotFound(err), strings.HasPrefix(text, gone):
		tail.Missed = "the pod was deleted before its log could be read"
	case errors.Is(err, context.DeadlineExceeded):
		tail.Missed = "its node did not answer"
	case err != nil:
		tail.Missed = model.Clip("its node gave no log: "+err.Error(), model.MaxQuote)
	default:
		tail.Text = text
	}
	return tail, nil
}

// lastBytes keeps the end of what is written to it.
type lastBytes struct{ kept []byte }

func (l *lastBytes) Write(more []byte) (int, error) {
	l.kept = append(l.kept, more...)
	if extra := len(l.kept) - 2*v1alpha1.MaxTailBytes; extra > 0 {
		l.kept = append(l.kept[:0], l.kept[extra:]...)
	}
	return len(more), nil
}

// String returns the end of the text, up to MaxTailBytes. If the text has to be cut, the result begins
// with a whole line where possible.
func (l *lastBytes) String() string {
	text := strings.ToValidUTF8(string(l.kept), "\uFFFD")
	extra := len(text) - v1alpha1.MaxTailBytes
	if extra <= 0 {
		return text
	}
	if _, lines, _ := strings.Cut(text[extra-1:], "\n"); len(lines) > v1alpha1.MaxTailBytes/2 {
		return lines
	}
	return strings.ToValidUTF8(text[extra:], "")
}
