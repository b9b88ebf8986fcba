package stall

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/placement"
)

func TestEachStepThatCanStall(t *testing.T) {
	made := metav1.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	pod := func(node string, trouble placement.Trouble) []*placement.Pod {
		return []*placement.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "p", CreationTimestamp: made}, Node: node, BoundAt: made.Time, Trouble: &trouble}}
	}
	waiting := func(reason string) []*placement.Pod {
		return pod("n", placement.Trouble{Waiting: placement.Waiting{Container: "main", Reason: reason, Message: "no such Secret", Since: made.Time}})
	}
	jobSet, batch := kinds.JobSet().GroupKind(), schema.GroupKind{Group: "batch", Kind: "Job"}
	for name, tc := range map[string]struct {
		kind      schema.GroupKind
		situation Situation
		want      v1alpha1.ProblemReason
		mentions  string
		after     time.Duration
	}{
		"no Jobs":            {jobSet, Situation{}, v1alpha1.JobsNotCreated, "controller", patience},
		"a Job is refused":   {jobSet, Situation{Refusal: "completions is required"}, v1alpha1.JobsNotCreated, "completions is required", patience},
		"no pods":            {batch, Situation{}, v1alpha1.PodsNotCreated, "The Job has no pods", patience},
		"a pod is refused":   {batch, Situation{Refusal: "exceeded quota"}, v1alpha1.PodsNotCreated, "exceeded quota", patience},
		"a gate":             {batch, Situation{Pods: pod("", placement.Trouble{Gate: "example.com/gate"})}, v1alpha1.PodsGated, "example.com/gate", kubeletPatience},
		"no node":            {batch, Situation{Pods: pod("", placement.Trouble{Unschedulable: "0/3 nodes", UnschedulableAt: made.Time})}, v1alpha1.PodsUnschedulable, "0/3 nodes", patience},
		"no image":           {batch, Situation{Pods: pod("n", placement.Trouble{BadImage: "trainer:lates"})}, v1alpha1.ImagePullFailed, "trainer:lates", 0},
		"no volume":          {batch, Situation{Pods: waiting("ContainerCreating")}, v1alpha1.ContainersNotStarted, "mount a volume", kubeletPatience},
		"no Secret":          {batch, Situation{Pods: waiting("CreateContainerConfigError")}, v1alpha1.ContainersNotStarted, "no such Secret", 0},
		"a probe that fails": {batch, Situation{Pods: waiting("")}, v1alpha1.PodsNotReady, "probes", kubeletPatience},
	} {
		s := tc.situation
		s.Job = &model.Job{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: made}, Kind: tc.kind, Progress: model.Progress{Pods: []hub.PodCount{{Count: 1}}, Unready: 1}}
		s.Now = made.Time
		if early := Explain(s); early.Tentative != (tc.after > 0) || early.RecheckAfter != tc.after {
			t.Errorf("%s, at once: got %+v", name, early)
		}
		s.Now = made.Add(tc.after)
		if got := Explain(s); got.Reason != tc.want || got.Tentative || !strings.Contains(got.Message, tc.mentions) {
			t.Errorf("%s: got %+v", name, got)
		}
		if s.Job.Suspended = true; Explain(s).Reason != "" {
			t.Errorf("%s: a suspended job is said to be stuck", name)
		}
	}
}
