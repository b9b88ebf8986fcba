package placement

import (
	"testing"

	"runhub.dev/runhub/internal/deepcopy/deepcopytest"
)

func TestDeepCopiesShareNothing(t *testing.T) {
	deepcopytest.Check(t, &Pod{})
	deepcopytest.Check(t, &Job{})
}
