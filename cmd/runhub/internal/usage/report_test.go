package usage

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func fleetReport(by Grouping) Report {
	// 8 chips: 2 h lost on a, 1 h in trimmed attempts, 3 h on b, and 1 h in the queue.
	moved := newRun(10, 17, ran("a", 11, 13), ran("b", 14, 17)).trimmed(13, 14, 1, 0)
	moved.Status.Queue, moved.Status.Labels = "main", map[string]string{"team": "=eyes"}
	// 2 GPUs that the worker chose, and 1 chip: 4 h on b, after 2 h in the queue.
	mixed := newRun(10, 16, ran("b", 12, 16, func(a *v1alpha1.Attempt) { a.AcceleratorType = "h100" }))
	mixed.Namespace, mixed.Status.Queue, mixed.Status.PodSets = "speech", "main", []v1alpha1.PodSet{
		{Pods: 1, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", PerPod: 2}},
		{Pods: 1, Accelerator: v1alpha1.Accelerator{Resource: "google.com/tpu", Type: "v6e", PerPod: 1}},
	}
	// No accelerators: 5 h on the manager.
	local := newRun(10, 15, ran("", 10, 15))
	local.Spec.Local, local.Status.PodSets = true, nil

	sums := tally(by, nil)
	for _, run := range []testRun{moved, mixed, local} {
		sums.Add(run.MLRun)
	}
	return sums.Report()
}

func TestGroupings(t *testing.T) {
	// Key, runs; accelerator-hours, lost, unknown; run-hours, lost, unknown; queue-hours.
	for text, want := range map[string][]Row{
		"namespace":   {{"vision", 2, 48, 24, 0, 11, 3, 0, 1}, {"speech", 1, 12, 0, 0, 4, 0, 0, 2}},
		"queue":       {{"vision/main", 1, 48, 24, 0, 6, 3, 0, 1}, {"speech/main", 1, 12, 0, 0, 4, 0, 0, 2}, {"(none)", 1, 0, 0, 0, 5, 0, 0, 0}},
		"accelerator": {{"v6e", 2, 52, 24, 0, 10, 3, 0, 3}, {"h100", 1, 8, 0, 0, 4, 0, 0, 2}, {"(none)", 1, 0, 0, 0, 5, 0, 0, 0}},
		"label:team":  {{"=eyes", 1, 48, 24, 0, 6, 3, 0, 1}, {"(none)", 2, 12, 0, 0, 9, 0, 0, 2}},
		"cluster": {
			{"b", 2, 36, 0, 0, 7, 0, 0, 0}, {"a", 1, 16, 16, 0, 2, 2, 0, 0}, {"(unknown)", 1, 8, 8, 0, 1, 1, 0, 0},
			{"(manager)", 1, 0, 0, 0, 5, 0, 0, 0}, {"(none)", 2, 0, 0, 0, 0, 0, 0, 3},
		},
	} {
		by, err := ParseGrouping(text)
		if err != nil {
			t.Fatal(err)
		}
		report := fleetReport(by)
		if diff := cmp.Diff(append(want, Row{"(total)", 3, 60, 24, 0, 15, 3, 0, 3}), append(report.Rows, report.Total)); diff != "" {
			t.Errorf("by %s (-want +got):\n%s", by, diff)
		}
	}
	for _, text := range []string{"", "team", "label:", "label:a b", "label:=x"} {
		if _, err := ParseGrouping(text); err == nil {
			t.Errorf("--by %q is accepted", text)
		}
	}
}

func TestPrintCSV(t *testing.T) {
	var got strings.Builder
	if err := fleetReport("label:team").PrintCSV(&got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(`label:team,runs,accelerator_hours,lost_accelerator_hours,unknown_accelerator_hours,run_hours,lost_run_hours,unknown_run_hours,queue_hours
'=eyes,1,48.0000,24.0000,0.0000,6.0000,3.0000,0.0000,1.0000
(none),2,12.0000,0.0000,0.0000,9.0000,0.0000,0.0000,2.0000
`, got.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
