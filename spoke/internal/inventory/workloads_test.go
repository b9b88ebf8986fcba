package inventory

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/internal/cause"
	"runhub.dev/runhub/spoke/internal/placement"
)

func batchJob() schema.GroupKind { return schema.GroupKind{Group: "batch", Kind: "Job"} }

func runningCopy() *model.Job {
	job := &model.Job{ObjectMeta: named("copy"), Kind: batchJob(), RunsAs: batchJob(), Origin: "multikueue", PrebuiltWorkload: "wl"}
	job.Active, job.Suspension.At = 1, metav1.NewTime(at(1))
	return job
}

func admitted(owner model.Owner) *model.Workload {
	return &model.Workload{
		ObjectMeta: named("wl"), Origin: "multikueue", Owner: owner, Adopted: owner.Name != "", AdmittedAt: at(1), Assigned: []hub.PodSet{{Name: "main", Pods: 4}},
	}
}

func TestOnlyCopiesOfOtherKindsAreReported(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*model.Job)
		want   bool
	}{
		"a copy":                               {func(*model.Job) {}, true},
		"the worker's own":                     {func(j *model.Job) { j.Origin = "" }, false},
		"a child that has its parent's labels": {func(j *model.Job) { j.Controller.UID = "parent" }, false},
	} {
		v, _ := newInventory()
		job := runningCopy()
		tc.change(job)
		if v.Observe(job, heard()); (v.Account(ReportKey{"team", "copy"}).Job != nil) != tc.want {
			t.Errorf("%s: want it reported: %t", name, tc.want)
		}
	}
}

func TestWorkloadTellsWhatACopyHeldAndWhichPodFailed(t *testing.T) {
	v, _ := newInventory()
	key, wl := ReportKey{"team", "copy"}, admitted(model.Owner{Kind: batchJob(), Name: "copy", UID: "copy"})
	v.ObserveWorkload(admitted(model.Owner{}), heard())
	v.Observe(runningCopy(), heard())
	v.ObserveWorkload(wl, heard())
	for name, created := range map[string]int{"of-the-last-copy": -5, "own": 2} {
		pod := &placement.Pod{ObjectMeta: named(name), Workload: "wl", Trouble: &placement.Trouble{Stops: []cause.Stop{{ID: name, Pod: name, At: at(created + 1)}}}}
		pod.CreationTimestamp.Time = at(created)
		v.ObservePod(nil, pod)
		v.ObservePod(pod, nil)
	}
	v.ObserveWorkload(wl, gone())
	v.Observe(runningCopy(), gone())

	account := v.Account(key)
	if len(account.Allocations) != 1 || account.Allocations[0].PodSets[0].Pods != 4 || len(account.Interruptions) != 1 || account.Interruptions[0].Pod != "own" {
		t.Errorf("got %+v and %+v", account.Allocations, account.Interruptions)
	}
	v.Recorded(key, account)
	v.Expire(at(11))
	expectEmpty(t, v)
}

func TestWorkloadStandsInForAKindWithNoAdapter(t *testing.T) {
	v, _ := newInventory()
	key := ReportKey{"team", "wl"}
	v.ObserveWorkload(admitted(model.Owner{Kind: schema.GroupKind{Kind: "Pod"}, Name: "notebook", UID: "pod"}), heard())
	if account := v.Account(key); account.Job == nil || account.Name != "notebook" || !account.StartedAt.Equal(at(1)) || len(account.Allocations) != 1 {
		t.Errorf("got %+v", account)
	}
	v.Unwatch(kinds.WorkloadResource())
	expectEmpty(t, v)
}
