package leancache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"
)

func newWatch(ctx context.Context, body io.ReadCloser, blank runtime.Object) watch.Interface {
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcherWithLogger(klog.FromContext(ctx), newDecoder(body, blank), reporter)
}

// decoder is a watch.Decoder for one kind.
type decoder struct {
	body   io.Closer
	stream *jsontext.Decoder
	blank  runtime.Object
}

// lenient accepts what client-go accepts. Looking for duplicates would also cost time.
func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func newDecoder(body io.ReadCloser, blank runtime.Object) *decoder {
	return &decoder{body, jsontext.NewDecoder(body, lenient()), blank}
}

func (d *decoder) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
	// The informer resumes after an end of file, if it is given that very value. Otherwise it lists again.
	switch err := json.UnmarshalDecode(d.stream, &event); {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return "", nil, io.EOF
	case err != nil:
		return "", nil, err
	}

	var object runtime.Object
	switch event.Type {
	case watch.Added, watch.Modified, watch.Deleted, watch.Bookmark:
		object = d.blank.DeepCopyObject()
	case watch.Error:
		object = &metav1.Status{}
	default:
		return "", nil, fmt.Errorf("a watch event has the unknown type %q", event.Type)
	}
	if err := json.Unmarshal(event.Object, object, lenient()); err != nil {
		return "", nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{}) // As client-go does.
	return event.Type, object, nil
}

func (d *decoder) Close() { _ = d.body.Close() }
