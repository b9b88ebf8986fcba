package watch

import (
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"
)

// eventsOf returns a stream, and the events of a watch that reads some text and then fails with end.
func eventsOf(t *testing.T, text string, end error) (*stream, <-chan watch.Event) {
	s := &stream{Options: Options{Clock: clock.RealClock{}}, kind: kindOf("apples", "v1")}
	body := io.MultiReader(iotest.HalfReader(strings.NewReader(text)), iotest.ErrReader(end))
	return s, s.follow(t.Context(), io.NopCloser(body), func() {}).ResultChan()
}

const firstEvent = `{"object":{"kind":"Apple","metadata":{"name":"a","Name":"b"},"later":1},"type":"MODIFIED"}` + "\n"

func TestHowAStreamEnds(t *testing.T) {
	const halfAnEvent = `{"type":"DELETED","object":{"metadata":{"na`
	for name, tc := range map[string]struct {
		rest string
		end  error
		// code is that of the error event, after which an informer lists again. Without one it resumes.
		code int32
	}{
		"between events":        {"", io.EOF, 0},
		"within an event":       {halfAnEvent, io.EOF, 0},
		"reset between events":  {"", syscall.ECONNRESET, 0},
		"reset within an event": {halfAnEvent, syscall.ECONNRESET, 0},
		"with the server's":     {`{"type":"ERROR","object":{"kind":"Status","code":410}}`, io.EOF, 410},
		"with a proxy's page":   {`<html>`, io.EOF, 500},
		"with a new type":       {`{"type":"MOVED","object":{}}`, io.EOF, 500},
		"with no metadata":      {`{"type":"ADDED","object":{"metadata":1}}`, io.EOF, 500},
	} {
		t.Run(name, func(t *testing.T) {
			s, events := eventsOf(t, firstEvent+tc.rest, tc.end)
			want := watch.Event{Type: watch.Modified, Object: &item{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}
			if diff := cmp.Diff(want, <-events); diff != "" {
				t.Error(diff)
			}
			var code int32
			for event := range events {
				status, ok := event.Object.(*metav1.Status)
				if !ok || event.Type != watch.Error {
					t.Fatalf("got %+v", event)
				}
				code = status.Code
			}
			if code != tc.code || s.isOpen() {
				t.Errorf("got the code %d, want %d; still open: %t", code, tc.code, s.isOpen())
			}
		})
	}
}

func TestABookmarkHasItsResourceVersion(t *testing.T) {
	_, events := eventsOf(t, `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"9"}}}`, io.EOF)
	if diff := cmp.Diff(watch.Event{Type: watch.Bookmark, Object: &item{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "9"}}}, <-events); diff != "" {
		t.Error(diff)
	}
}

func TestStoppingAnEndedWatchDoesNotHideItsSuccessor(t *testing.T) {
	s := &stream{Options: Options{Clock: clock.RealClock{}}, kind: kindOf("apples", "v1")}
	first := s.follow(t.Context(), io.NopCloser(strings.NewReader("")), func() {})
	<-first.ResultChan()
	body, _ := io.Pipe()
	second := s.follow(t.Context(), body, func() {})
	if first.Stop(); !s.isOpen() {
		t.Error("the second watch does not count as open")
	}
	if second.Stop(); s.isOpen() {
		t.Error("a watch counts as open after both were stopped")
	}
}
