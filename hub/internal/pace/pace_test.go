package pace

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestPacerGivesEachRunOneTurn(t *testing.T) {
	const half = 500 * time.Millisecond
	p, start := New(2), time.Unix(1_000_000, 0)
	for i, step := range []struct {
		at          time.Duration
		uid         types.UID
		wantWait    time.Duration
		wantPending int
	}{
		{0, "a", 0, 0},
		{0, "b", 0, 0},
		{0, "c", half, 1},
		{0, "d", 2 * half, 2},
		{half, "d", half, 2}, // Asking again does not cost it its place.
		{half, "c", 0, 1},
		{2 * half, "d", 0, 0},
	} {
		if wait := p.Wait(step.uid, start.Add(step.at)); wait != step.wantWait || p.Pending(start) != step.wantPending {
			t.Errorf("step %d: wait %s with %d pending, want %s with %d", i, wait, p.Pending(start), step.wantWait, step.wantPending)
		}
	}
}
