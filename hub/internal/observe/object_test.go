package observe

import (
	"testing"

	"runhub.dev/runhub/internal/deepcopy/deepcopytest"
)

func TestDeepCopiesShareNothing(t *testing.T) {
	deepcopytest.Check(t, &JobSet{})
	deepcopytest.Check(t, &Workload{})
	deepcopytest.Check(t, &Report{})
	deepcopytest.Check(t, &SpokeStatus{})
	deepcopytest.Check(t, &Member{})
}
