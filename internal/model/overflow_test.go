package model

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// growing has an admission at each second from 1 on, with as many pods as that.
func growing(seconds int) (all []v1alpha1.Allocation) {
	for second := 1; second <= seconds; second++ {
		all = MergeAllocations(all, admittedAt(second, int64(second), "a100"))
	}
	return all
}

func TestTimeWithoutRoomForItsAllocationIsUnknown(t *testing.T) {
	forty, backToFour := growing(40), admittedAt(500, 4, "a100")
	for name, tc := range map[string]struct {
		changes  []change
		from, to int
		want     string
	}{
		"all that fit":                    {[]change{allocated(growing(31))}, 31, 41, "310 a100 +0"},
		"the time before stands":          {[]change{allocated(forty)}, 30, 32, "61 a100 +0"},
		"the time after":                  {[]change{allocated(forty)}, 32, 42, "+310"},
		"the job's own size is its bound": {[]change{allocated(forty), following(watching(Life{}, version(40, true, 40)))}, 40, 50, "+400"},
		"a known size is exact again":     {[]change{allocated(forty, backToFour)}, 490, 510, "40 a100 +310"},
		"unless even times were dropped":  {[]change{allocated(growing(400), backToFour)}, 500, 510, "+310"},
		"another watcher had the room":    {[]change{allocated(admittedAt(40, 40, "a100"), forty)}, 40, 50, "400 a100 +0"},
	} {
		if got := gpuSeconds(tc.from, tc.to, tc.changes...); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestOverflowingAllocationsFitTheSchemaAndSettle(t *testing.T) {
	for _, seconds := range []int{32, 40, 400} {
		all := growing(seconds)
		if len(all) != maxAllocations || len(all[len(all)-1].Admissions) > maxAdmissions {
			t.Errorf("of %d, got %d allocations, the last with %d admissions", seconds, len(all), len(all[len(all)-1].Admissions))
		}
		for _, again := range [][]v1alpha1.Allocation{all, admittedAt(seconds, int64(seconds), "a100")} {
			if diff := cmp.Diff(all, MergeAllocations(all, again)); diff != "" {
				t.Errorf("of %d, one that is known changes them:\n%s", seconds, diff)
			}
		}
	}
}

func TestTimeWithoutRoomForItsIntervals(t *testing.T) {
	for name, tc := range map[string]struct {
		version func(second int) *Job
		want    string
	}{
		"only its readiness changes": {func(second int) *Job { return version(second, second%2 == 1, 4) }, "40 a100 +0"},
		"it grows and shrinks":       {func(second int) *Job { return version(second, true, int64(2+second%2)) }, "+40"},
	} {
		var life Life
		for second := 1; second <= 300; second++ {
			life = watching(life, tc.version(second))
		}
		if got := gpuSeconds(200, 210, allocated(admittedAt(0, 4, "a100")), following(life)); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}
