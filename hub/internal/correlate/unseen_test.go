package correlate

import (
	"cmp"
	"reflect"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

func TestRunOfReport(t *testing.T) {
	submitted := []schema.GroupKind{{Group: "jobset.x-k8s.io", Kind: "JobSet"}, {Group: "trainer.kubeflow.org", Kind: "TrainJob"}}
	long := strings.Repeat("n", 60)
	for name, tc := range map[string]struct {
		job, workload, origin string
		original              types.UID
		delivered, idle       bool
		// kind is empty if there is to be no run. sameRun is true if the next copy is of the same one.
		kind    string
		sameRun bool
	}{
		"a JobSet":                 {workload: "jobset-train-0a1b2", kind: "JobSet", sameRun: true},
		"a TrainJob's JobSet":      {workload: "trainjob-train-0a1b2", kind: "TrainJob", sameRun: true},
		"a shortened name":         {job: long, workload: ("jobset-" + long)[:57] + "-0a1b2", kind: "JobSet", sameRun: true},
		"a name the user chose":    {workload: "mine", delivered: true, kind: "JobSet"},
		"a copy with its UID":      {original: "original", delivered: true, kind: "JobSet", sameRun: true},
		"an AppWrapper's JobSet":   {workload: "appwrapper-train-0a1b2"},
		"another manager's":        {workload: "jobset-train-0a1b2", origin: "elsewhere"},
		"one that never started":   {workload: "jobset-train-0a1b2", idle: true},
		"one tied to no Workload":  {delivered: true},
		"a longer name's Workload": {workload: "jobset-train-2-0a1b2"},
	} {
		t.Run(name, func(t *testing.T) {
			var names []string
			for _, uid := range []types.UID{"first", "second"} {
				report := &observe.Report{Delivered: tc.delivered, Copy: &model.Job{
					ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: cmp.Or(tc.job, "train"), UID: uid},
					Kind:       submitted[0], Origin: cmp.Or(tc.origin, "ours"), PrebuiltWorkload: tc.workload, OriginUID: tc.original,
				}}
				if !tc.idle {
					report.StartedAt = time.Unix(1, 0)
				}
				run := RunOfReport(ledger.ReportSighting{Report: report}, submitted, "ours")
				if (run == nil) != (tc.kind == "") || run != nil && (run.Spec.Source.Kind != tc.kind || !run.FromReport()) {
					t.Fatalf("got %+v, want the kind %q", run, tc.kind)
				} else if run == nil {
					return
				}
				names = append(names, run.Name)
			}
			if (names[0] == names[1]) != tc.sameRun {
				t.Errorf("two copies get the runs %q", names)
			}
		})
	}
}

func TestAnUnseenJobTakesNoModelFromAWorker(t *testing.T) {
	given := v1alpha1.PodSet{Name: "main", Pods: 2, Flavors: []string{"spot"}, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", Type: "h100", PerPod: 8}}
	status := &v1alpha1.MLRunStatus{Attempts: []v1alpha1.Attempt{{Allocations: []v1alpha1.Allocation{{PodSets: []v1alpha1.PodSet{given}}}}}}
	describeUnseenJob(&view{fromReport: true}, status)
	want := []v1alpha1.PodSet{{Name: "main", Pods: 2, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", PerPod: 8}}}
	if !reflect.DeepEqual(status.PodSets, want) {
		t.Errorf("got %+v, want %+v", status.PodSets, want)
	}
}
