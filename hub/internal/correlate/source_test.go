package correlate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

func TestTracked(t *testing.T) {
	for name, tc := range map[string]struct {
		job            model.Job
		tracked, local bool
	}{
		"dispatched":             {job: model.Job{ManagedBy: model.ManagedByMultiKueue}, tracked: true},
		"local":                  {tracked: true, local: true},
		"another manager's copy": {job: model.Job{Origin: "elsewhere"}},
		"another controller's":   {job: model.Job{ManagedBy: model.ManagedByOther}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := correlate.Tracked(&tc.job); got != tc.tracked {
				t.Fatalf("Tracked = %v", got)
			}
			if got := correlate.NewRun(&tc.job, kinds.JobSet().Traits).Spec.Local; tc.tracked && got != tc.local {
				t.Errorf("Local = %v", got)
			}
		})
	}
}

func TestNewRun(t *testing.T) {
	// Pinned, since a hub that named runs differently would record every JobSet again.
	const suffix = "-ffa6a744d7" // printf source-1 | sha256sum
	n := func(count int) string { return strings.Repeat("n", count) }
	for name, tc := range map[string]struct{ jobSet, prefix, label string }{
		"short":             {"llm", "llm", "llm"},
		"longest uncut":     {n(52), n(52), n(52)},
		"55 characters":     {n(55), n(52), n(55)},
		"253 characters":    {n(253), n(52), n(63)},
		"cut after a dot":   {n(51) + "." + n(10) + "." + n(9), n(51), n(51) + "." + n(10)},
		"cut within dashes": {n(50) + strings.Repeat("-", 20) + "n", n(50), n(50)},
	} {
		t.Run(name, func(t *testing.T) {
			created := metav1.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
			got := correlate.NewRun(&model.Job{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: tc.jobSet, UID: "source-1", CreationTimestamp: created},
				Kind:       kinds.JobSet().GroupKind(), ManagedBy: model.ManagedByMultiKueue,
			}, kinds.JobSet().Traits)
			want := &v1alpha1.MLRun{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: namespace, Name: tc.prefix + suffix,
					Labels: map[string]string{"runhub.dev/source-uid": "source-1", "runhub.dev/source-name": tc.label},
				},
				Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: "jobset.x-k8s.io", Kind: "JobSet", Name: tc.jobSet, UID: "source-1", CreatedAt: created}},
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if problems := append(validation.IsDNS1123Subdomain(got.Name), validation.IsValidLabelValue(got.Labels[v1alpha1.SourceNameLabel])...); len(problems) > 0 {
				t.Error(problems)
			}
		})
	}
}

func TestWorkloadOfTheSource(t *testing.T) {
	scenarios{
		"a predecessor's Workload says nothing of a recreated JobSet": func(w *world) {
			w.launch(workerA)
			w.remove(manager)
			w.submit()
			w.finishWorkload("Succeeded")
			w.wait(time.Minute)
			w.wantRun("Queued/WaitingForWorkload")
			w.want("workloadName", "", w.status().WorkloadName)
		},
		"a replacement outranks a deleted Workload": func(w *world) {
			w.enqueue()
			w.reserve(workerA)
			w.removeWorkload()
			w.wantRun("Queued/WaitingForWorkload")
			w.createWorkload(firstWorkload)
			w.wantRun("Queued/WaitingForQuota")
		},
		"a replaced slice does not end the run": func(w *world) {
			w.launch(workerA)
			w.finishWorkload("WorkloadSliceReplaced")
			w.wait(time.Minute)
			w.createWorkload("next-slice")
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.want("workloadName", "next-slice", w.status().WorkloadName)
		},
		"the description outlives the manager's objects": func(w *world) {
			w.launch(workerA)
			w.preempt(workerA)
			before := w.status()
			w.hub.stop()
			w.deleteSource()
			w.hub.start(workerA, workerB)
			w.wait(time.Minute)
			after := w.status()
			w.want("description", []any{"fleet", firstWorkload, before.PodSets, int32(1)}, []any{after.Queue, after.WorkloadName, after.PodSets, after.Totals.Evictions})
		},
	}.play(t)
}

func TestClustersToConsult(t *testing.T) {
	w := newWorld(t)
	wantAll := func(want bool) {
		t.Helper()
		_, all := correlate.ClustersToConsult(w.runs[w.source], w.hub.seen.Get(w.key()))
		w.want("all", want, all)
	}
	w.launch(workerA)
	wantAll(false)
	w.remove(manager)
	wantAll(true) // Any worker may hold the result.
	w.wait(time.Minute)
	wantAll(false)
}
