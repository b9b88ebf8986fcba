package kinds

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/watch"
)

func TestFor(t *testing.T) {
	for _, kind := range All() {
		if got := For(kind.GroupKind()); got.GroupVersionKind != kind.GroupVersionKind || got.Traits != kind.Traits || got.FromWorkloads {
			t.Errorf("%s: got %+v", kind.Kind, got)
		}
	}
	if got := For(schema.GroupKind{Group: "example.com", Kind: "JobSet"}); !got.FromWorkloads || got.Resource().GroupResource() != WorkloadResource() {
		t.Errorf("a kind with no adapter: got %+v", got)
	}
	if parent := trainJobs(); parent.Child().Kind != "JobSet" || parent.Key("a", "b") != JobSet().Key("a", "b") || batchJobs().Key("a", "b") == JobSet().Key("a", "b") {
		t.Error("a parent, and no other kind, should share its key with its child")
	}
}

func TestForAllocatesNothing(t *testing.T) {
	kind := leaderWorkerSets().GroupKind()
	if got := testing.AllocsPerRun(10, func() { For(kind) }); got != 0 {
		t.Errorf("got %v allocations, on the path of every event", got)
	}
}

func TestIsCalled(t *testing.T) {
	for word, want := range map[string]bool{"Job": true, "jobs": true, "job.batch": true, "JOBS.batch": true, "job.apps": false, "jobset": false, "": false} {
		if got := IsCalled(batchJobs().GroupKind(), word); got != want {
			t.Errorf("%q: got %t", word, got)
		}
	}
}

func TestExcept(t *testing.T) {
	for name, tc := range map[string]struct {
		excluded Names
		want     []string
	}{
		"nothing":                  {},
		"two kinds":                {Names{"jobs", "RayJob"}, []string{"Job", "RayJob"}},
		"a parent":                 {Names{"TrainJob"}, []string{"TrainJob"}},
		"what a parent runs as":    {Names{"JobSet"}, nil},
		"a parent, with its child": {Names{"JobSet", "TrainJob"}, []string{"TrainJob", "JobSet"}},
	} {
		var left []string
		for _, kind := range All() {
			if !slices.ContainsFunc(Except(tc.excluded), func(k Kind) bool { return k.Kind == kind.Kind }) {
				left = append(left, kind.Kind)
			}
		}
		if !slices.Equal(left, tc.want) {
			t.Errorf("%s: left out %v, want %v", name, left, tc.want)
		}
	}
}

func TestUnwatched(t *testing.T) {
	state := func(kind watch.Kind, availability watch.Availability) watch.State {
		return watch.State{Name: kind.Name, Resource: kind.Resource, Availability: availability}
	}
	got := Unwatched([]watch.State{
		state(jobSets().Copies(), watch.Watching), state(trainJobs().Copies(), watch.Absent), state(batchJobs().Copies(), watch.Listing), state(Flavors(), watch.Forbidden),
		state(rayJobs().Copies(), watch.Forbidden), state(mpiJobs().Copies(), watch.Unsupported), state(Workloads(), watch.Failing),
	})
	want := []v1alpha1.UnwatchedKind{
		{Kind: "RayJob", Reason: v1alpha1.UnwatchedForbidden}, {Kind: "MPIJob", Reason: v1alpha1.UnwatchedUnsupported}, {Kind: "Workload", Reason: v1alpha1.UnwatchedFailing},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
