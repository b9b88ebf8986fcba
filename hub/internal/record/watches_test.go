package record

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

func TestAReportMovesWithTheNameThatItTellsOf(t *testing.T) {
	report := func(name string) *observe.Report {
		return &observe.Report{ObjectMeta: named("report", "report"), Copy: &model.Job{ObjectMeta: named(name, "copy")}}
	}
	c, first, second := watching(t, "a", &fakeSource{}), report("old"), report("new")
	c.reportChanged(watch.Change[*observe.Report]{Object: first})
	c.reportChanged(watch.Change[*observe.Report]{Object: second, Previous: first})
	if diff := cmp.Diff([]model.Key{second.Copy.Key()}, c.seen.Keys()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheManagersWorkloadsAreFiledUnderTheirJobs(t *testing.T) {
	job := model.Owner{Kind: schema.GroupKind{Group: "batch", Kind: "Job"}, Name: "train", UID: "job"}
	pod := model.Owner{Kind: schema.GroupKind{Kind: "Pod"}, Name: "train", UID: "pod"}
	for name, tc := range map[string]struct {
		versions []model.Workload
		want     []string
	}{
		"a Job's":                       {[]model.Workload{{Owner: job}}, []string{"Job has a Workload, gone=false"}},
		"one that loses its owner":      {[]model.Workload{{Owner: job}, {}}, []string{"Job has a Workload, gone=true"}},
		"a pod's stands in for it":      {[]model.Workload{{Owner: pod}}, []string{"Pod has a Workload, gone=false", "Pod has a stand-in for pod"}},
		"another manager's is not ours": {[]model.Workload{{Owner: pod, Origin: "elsewhere"}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c, change := watching(t, ledger.Manager, &fakeSource{}), watch.Change[*model.Workload]{Witnessed: true}
			for _, wl := range tc.versions {
				wl.ObjectMeta = named("workload", "workload")
				change.Previous, change.Object = change.Object, &wl
				c.workloadChanged(change)
			}
			var got []string
			for _, key := range c.seen.Keys() {
				for _, wl := range c.seen.Get(key).Workloads {
					got = append(got, fmt.Sprintf("%s has a Workload, gone=%t", key.Kind.Kind, wl.Gone))
				}
				for _, s := range c.seen.Get(key).Jobs {
					got = append(got, fmt.Sprintf("%s has a stand-in for %s", key.Kind.Kind, s.StandsFor))
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestExcludedKindsAreWatchedWhileTheyHaveLiveRuns(t *testing.T) {
	run := func(kind string, phase v1alpha1.Phase, attempts ...v1alpha1.Attempt) *store.Cached {
		return store.Hold(&v1alpha1.MLRun{Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: "ray.io", Kind: kind}}, Status: v1alpha1.MLRunStatus{Phase: phase, Attempts: attempts}})
	}
	runs := []runtime.Object{run("RayJob", v1alpha1.PhaseSucceeded), run("RayCluster", v1alpha1.PhaseRunning), run("RayService", v1alpha1.PhaseCancelled, v1alpha1.Attempt{})}
	if got := WithoutLiveRuns(kinds.Names{"RayJob", "rayclusters", "RayService.ray.io", "Job"}, runs); !slices.Equal(got, kinds.Names{"RayJob", "Job"}) {
		t.Errorf("got %v", got)
	}
}
