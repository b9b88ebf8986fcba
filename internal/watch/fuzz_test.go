package watch

import (
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/watch"
)

// FuzzEvents checks that whatever a watch sends, it ends, keeps the events before, and yields no nameless object.
func FuzzEvents(f *testing.F) {
	f.Add(firstEvent[:20])
	f.Add(`{"type":"ADDED"}`)
	f.Add(`{"type":"ERROR","object":null}<html>`)
	f.Fuzz(func(t *testing.T, rest string) {
		s, events := eventsOf(t, firstEvent+rest, syscall.ECONNRESET)
		if first := <-events; first.Type != watch.Modified {
			t.Errorf("the first event is %+v", first)
		}
		for event := range events {
			if object, ok := event.Object.(*item); ok && event.Type != watch.Bookmark && object.Name == "" {
				t.Errorf("got %+v", event)
			}
		}
		if s.isOpen() {
			t.Error("the watch counts as open after its end")
		}
	})
}
