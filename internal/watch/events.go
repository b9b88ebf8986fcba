package watch

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// decoder is a watch.Decoder for one kind.
type decoder struct {
	kind   Kind
	stream *jsontext.Decoder
	close  func()
}

func newDecoder(kind Kind, body io.Reader, stop func()) *decoder {
	return &decoder{kind, jsontext.NewDecoder(endsCleanly{body}, lenient()), stop}
}

// Decode reports a broken connection as a clean end, after which the informer resumes. After any other
// error it lists again, since a resumed watch might send the same event.
func (d *decoder) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
	switch err := json.UnmarshalDecode(d.stream, &event); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "", nil, io.EOF
	case err != nil:
		return "", nil, errors.New("a watch event is malformed") // The cause is left out, since it may quote a proxy's page.
	}
	switch event.Type {
	case watch.Added, watch.Modified, watch.Deleted:
		if object := d.kind.Decode(event.Object); object.GetName() != "" {
			return event.Type, object, nil
		}
		return "", nil, errors.New("the object of a watch event has no name")
	case watch.Bookmark:
		return event.Type, Decode[metav1.PartialObjectMetadata](event.Object), nil
	case watch.Error:
		return event.Type, Decode[metav1.Status](event.Object), nil
	}
	return "", nil, fmt.Errorf("a watch event has the unknown type %q", event.Type)
}

func (d *decoder) Close() { d.close() }

// endsCleanly turns any error of a reader into io.EOF, which tells a broken connection from malformed JSON.
type endsCleanly struct{ io.Reader }

func (r endsCleanly) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	if err != nil {
		return n, io.EOF
	}
	return n, nil
}
