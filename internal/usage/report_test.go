package usage

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func fleetReport(by Key) Report {
	// 8 chips: 2 h lost on a, 1 h in trimmed attempts, 3 h on b, and 1 h in the queue.
	moved := newRun(10, 17, ran("a", 11, 13), ran("b", 14, 17)).trimmed(13, 14, 1)
	moved.Status.Queue, moved.Status.Labels = "main", map[string]string{"team": "=eyes"}
	// 2 GPUs that the worker chose, and 1 chip: 4 h on b, after 2 h in the queue.
	mixed := newRun(10, 16, ran("b", 12, 16, func(a *v1alpha1.Attempt) { a.AcceleratorType = "h100" }))
	mixed.Namespace, mixed.Status.Queue, mixed.Status.PodSets = "speech", "main", []v1alpha1.PodSet{
		{Pods: 1, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", PerPod: 2}},
		{Pods: 1, Accelerator: v1alpha1.Accelerator{Resource: "google.com/tpu", Type: "v6e", PerPod: 1}},
	}
	// No accelerators: 5 h on the manager.
	local := newRun(10, 15, ran("", 10, 15))
	local.Spec.Local, local.Spec.Source.Kind, local.Status.PodSets = true, "Job", nil

	sums := tally(by, 30)
	for _, run := range []testRun{moved, mixed, local} {
		sums.Add(run.MLRun)
	}
	return sums.Report()
}

// row takes accelerator-hours, lost, unknown; run-hours, lost, unknown; and queue-hours.
func row(key string, runs int, hours ...float64) Row {
	return Row{
		Key: key, Keys: []string{key}, Runs: runs, AcceleratorHours: hours[0], LostAcceleratorHours: hours[1], UnknownAcceleratorHours: hours[2],
		RunHours: hours[3], LostRunHours: hours[4], UnknownRunHours: hours[5], QueueHours: hours[6],
	}
}

func TestGroupings(t *testing.T) {
	for text, want := range map[string][]Row{
		"namespace":   {row("vision", 2, 48, 24, 0, 11, 3, 0, 1), row("speech", 1, 12, 0, 0, 4, 0, 0, 2)},
		"queue":       {row("vision/main", 1, 48, 24, 0, 6, 3, 0, 1), row("speech/main", 1, 12, 0, 0, 4, 0, 0, 2), row("(none)", 1, 0, 0, 0, 5, 0, 0, 0)},
		"accelerator": {row("v6e", 2, 52, 24, 0, 10, 3, 0, 3), row("h100", 1, 8, 0, 0, 4, 0, 0, 2), row("(none)", 1, 0, 0, 0, 5, 0, 0, 0)},
		"label:team":  {row("=eyes", 1, 48, 24, 0, 6, 3, 0, 1), row("(none)", 2, 12, 0, 0, 9, 0, 0, 2)},
		"kind":        {row("JobSet", 2, 60, 24, 0, 10, 3, 0, 3), row("Job", 1, 0, 0, 0, 5, 0, 0, 0)},
		"cluster": {
			row("b", 2, 36, 0, 0, 7, 0, 0, 0), row("a", 1, 16, 16, 0, 2, 2, 0, 0), row("(unknown)", 1, 8, 8, 0, 1, 1, 0, 0),
			row("(manager)", 1, 0, 0, 0, 5, 0, 0, 0), row("(none)", 2, 0, 0, 0, 0, 0, 0, 3),
		},
	} {
		by, err := ParseGrouping(text)
		if err != nil {
			t.Fatal(err)
		}
		report := fleetReport(by[0])
		if diff := cmp.Diff(append(want, row("(total)", 3, 60, 24, 0, 15, 3, 0, 3)), append(report.Rows, report.Total), onlyHours()); diff != "" {
			t.Errorf("by %s (-want +got):\n%s", by, diff)
		}
	}
	for _, text := range []string{"", "team", "label:", "label:a b", "label:=x", "user,", "user,kind,day,week,month,queue,flavor"} {
		if _, err := ParseGrouping(text); err == nil {
			t.Errorf("--by %q is accepted", text)
		}
	}
}

func TestOnlyRunsWithTimeInTheWindowCount(t *testing.T) {
	sums := tally(ByNamespace, 30)
	before, inside := sums.Add(newRun(0, 10, ran("a", 1, 10)).MLRun), sums.Add(newRun(16, never).MLRun)
	if total := sums.Report().Total; before || !inside || total.Runs != 1 {
		t.Errorf("Add is %t and %t, and the total %+v", before, inside, total)
	}
}

// devicesReport has a run that asked for TPUs. Its worker gave it 2 GPUs, 3 slices and 1 FPGA, for 1 h
// that was lost, 3 h that were seen and 4 h that were not.
func devicesReport(by Key) Report {
	given := func(a *v1alpha1.Attempt) {
		a.Allocations = []v1alpha1.Allocation{{Admissions: []v1alpha1.Admission{{From: *a.StartedAt}}, PodSets: []v1alpha1.PodSet{
			{Name: "whole", Pods: 1, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", Type: "a100", PerPod: 2}},
			{Name: "slices", Pods: 3, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/mig-1g.5gb", Type: "a100/mig-1g.5gb", Slice: true, PerPod: 1}},
			{Name: "other", Pods: 1, Requests: corev1.ResourceList{"example.com/fpga": resource.MustParse("1")}},
		}}}
	}
	sums := tally(by, 16)
	sums.Add(newRun(12, never, ran("a", 12, 13, given), ran("b", 13, never, given)).MLRun)
	return sums.Report()
}

func TestSlicesAndUnknownResourcesAreCountedApart(t *testing.T) {
	withSlices := func(r Row) Row {
		r.SliceHours, r.LostSliceHours, r.UnknownSliceHours = 12, 3, 12
		return r
	}
	withFPGA := func(r Row) Row {
		r.UnknownResources = map[string]ResourceHours{"example.com/fpga": {Hours: 4, LostHours: 1, UnknownHours: 4}}
		return r
	}
	all := func(key string) Row { return withFPGA(withSlices(row(key, 1, 8, 2, 8, 4, 1, 4, 0))) }
	for by, want := range map[Key][]Row{
		ByNamespace: {all("vision")},
		ByKind:      {all("JobSet")},
		ByAccelerator: {
			row("a100", 1, 8, 2, 8, 4, 1, 4, 0), withSlices(row("a100/mig-1g.5gb", 1, 0, 0, 0, 4, 1, 4, 0)), withFPGA(row("example.com/fpga", 1, 0, 0, 0, 4, 1, 4, 0)),
		},
	} {
		report := devicesReport(by)
		if diff := cmp.Diff(append(want, all("(total)")), append(report.Rows, report.Total), onlyHours()); diff != "" {
			t.Errorf("by %s (-want +got):\n%s", by, diff)
		}
	}
}

// onlyHours leaves out the figures that have tests of their own.
func onlyHours() cmp.Option {
	return cmpopts.IgnoreFields(Row{}, "QueueWait", "Goodput", "InterruptedAcceleratorHours", "InterruptedRunHours")
}
