package usage

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// summary has "KEY ACCELERATOR-HOURS CPU-HOURS RUN-HOURS" for each row, and for the total.
func summary(r Report) (lines []string) {
	for _, row := range append(r.Rows, r.Total) {
		lines = append(lines, fmt.Sprintf("%s %g %g %g", row.Key, row.AcceleratorHours, row.CPUHours, row.RunHours))
	}
	return lines
}

// twoFlavors holds 2 GPUs and 4 CPUs of the flavor spot, and 1 chip and 1 CPU of reserved, from 12 to 18.
func twoFlavors() testRun {
	cpus := func(n string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(n)}
	}
	run := newRun(12, 18, ran("a", 12, 18, func(a *v1alpha1.Attempt) {
		a.Allocations = []v1alpha1.Allocation{{Admissions: []v1alpha1.Admission{{From: *a.StartedAt}}, PodSets: []v1alpha1.PodSet{
			{Name: "gpu", Pods: 2, Requests: cpus("2"), Flavors: []string{"spot"}, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", Type: "h100", PerPod: 1}},
			{Name: "tpu", Pods: 1, Requests: cpus("1000m"), Flavors: []string{"reserved"}, Accelerator: v1alpha1.Accelerator{Resource: "google.com/tpu", Type: "v6e", PerPod: 1}},
		}}}
	}))
	run.Status.User = "ada"
	return run
}

func TestKeys(t *testing.T) {
	const total = "(total) 18 30 6"
	relabelled := func(r *v1alpha1.MLRunStatus) {
		r.Labels, r.NamespaceLabels = map[string]string{"team": "new", "kueue.x-k8s.io/queue-name": "cheap"}, map[string]string{"team": "house", "centre": "7"}
		r.LabelChanges = []v1alpha1.LabelChange{
			{At: *stamp(13), Previous: map[string]string{"team": "house"}},
			{At: *stamp(16), Previous: map[string]string{"team": "old"}},
			{At: *stamp(25), Previous: map[string]string{"kueue.x-k8s.io/queue-name": "dear"}},
		}
	}
	for name, tc := range map[string]struct {
		by, zone, selector string
		change             func(*v1alpha1.MLRunStatus)
		want               []string
	}{
		"several keys":           {by: "user, Kind,outcome,user", want: []string{"ada,JobSet,Succeeded 18 30 6", total}},
		"flavors":                {by: "flavor", want: []string{"spot 12 24 6", "reserved 6 6 6", total}},
		"CPUs go with one model": {by: "accelerator", want: []string{"h100 12 30 6", "v6e 6 0 6", total}},
		"flavors and models":     {by: "flavor,accelerator", want: []string{"spot,h100 12 24 6", "reserved,v6e 6 6 6", total}},
		"days in UTC":            {by: "day", want: []string{"2026-03-01 18 30 6", total}},
		"days in Tokyo":          {by: "day", zone: "Asia/Tokyo", want: []string{"2026-03-01 9 15 3", "2026-03-02 9 15 3", total}},
		"quarters":               {by: "quarter", want: []string{"2026-Q1 18 30 6", total}},
		"weeks begin on Monday":  {by: "week,month", zone: "Australia/Brisbane", want: []string{"2026-W09,2026-03 6 10 2", "2026-W10,2026-03 12 20 4", total}},
		"each span has its payer": {
			by: "label:team", change: relabelled, want: []string{"old 9 15 3", "new 6 10 2", "house 3 5 1", total},
		},
		"a namespace's label stands in": {by: "label:centre", change: relabelled, want: []string{"7 18 30 6", total}},
		"a later queue moves nothing":   {by: "queue", change: relabelled, want: []string{"vision/dear 18 30 6", total}},
		"a selector picks spans":        {by: "user", selector: "team=old", change: relabelled, want: []string{"ada 9 15 3", "(total) 9 15 3"}},
		"unknown submitter and outcome": {
			by: "user,outcome", want: []string{"(unknown),(unknown) 18 30 6", total},
			change: func(r *v1alpha1.MLRunStatus) {
				r.User, r.Phase, r.Reason = "", v1alpha1.PhaseCancelled, v1alpha1.ReasonOutcomeUnknown
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			sums, run := tally(ByUser, 30), twoFlavors()
			var errs [3]error
			sums.By, errs[0] = ParseGrouping(tc.by)
			sums.Zone, errs[1] = ParseZone(tc.zone)
			if sums.Labels, errs[2] = labels.Parse(tc.selector); errs != [3]error{} {
				t.Fatal(errs)
			}
			if tc.change != nil {
				tc.change(&run.Status)
			}
			sums.Add(run.MLRun)
			report := sums.Report()
			if diff := cmp.Diff(tc.want, summary(report)); diff != "" || report.Total.Runs != 1 {
				t.Errorf("%d runs, and (-want +got):\n%s", report.Total.Runs, diff)
			}
		})
	}
}

func TestDaysAcrossAChangeOfTheClocks(t *testing.T) {
	for zone, tc := range map[string]struct {
		month time.Month
		day   int
		hours float64
	}{
		"Europe/Berlin":    {time.March, 29, 23},
		"America/New_York": {time.November, 1, 25},
		"America/Santiago": {time.September, 6, 23}, // That day has no midnight.
	} {
		location, err := ParseZone(zone)
		if err != nil {
			t.Fatal(err)
		}
		sums := tally(ByDay, 10_000)
		sums.Zone, sums.Now = location, at(10_000)
		sums.Window = model.Span{From: Midnight(2026, tc.month, tc.day-1, location), To: Midnight(2026, tc.month, tc.day+2, location)}
		sums.Add(newRun(0, 9000, ran("a", 0, 9000)).MLRun)
		var got []float64
		for _, row := range sums.Report().Rows {
			got = append(got, row.RunHours)
		}
		if diff := cmp.Diff([]float64{24, tc.hours, 24}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", zone, diff)
		}
	}
}

func TestQueueWaits(t *testing.T) {
	sums := tally(ByNamespace, 30)
	for waited := range 20 {
		sums.Add(newRun(14-waited, 16, ran("a", 14, 15), ran("b", 15, 16)).MLRun)
	}
	sums.Add(newRun(0, 16, ran("a", 9, 16)).MLRun) // It started before the window.
	sums.Add(newRun(0, never).MLRun)
	unseen := newRun(14, 16, ran("a", 14, 16))
	unseen.Spec.Source.UID = ""
	sums.Add(unseen.MLRun)
	want, report := &QueueWait{Runs: 20, MedianSeconds: 9.5 * 3600, P95Seconds: 18 * 3600}, sums.Report()
	if diff := cmp.Diff([]*QueueWait{want, want}, []*QueueWait{report.Rows[0].QueueWait, report.Total.QueueWait}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCost(t *testing.T) {
	sums := tally(ByAccelerator, 30)
	sums.Prices = Prices{Accelerators: map[string]*Price{"h100": new(Price(10))}, CPU: 0.5}
	sums.Add(twoFlavors().MLRun)
	report, unpriced := sums.Report(), map[string]float64{"v6e": 6}
	if diff := cmp.Diff([]*Cost{{Amount: 135}, {Unpriced: unpriced}, {Amount: 135, Unpriced: unpriced}}, []*Cost{report.Rows[0].Cost, report.Rows[1].Cost, report.Total.Cost}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestARunOfUnknownSizeIsNoSilentZero(t *testing.T) {
	sums, run := tally(ByNamespace, 30), newRun(12, 13, ran("a", 12, 13))
	run.Spec.Source.UID, run.Status.PodSets = "", nil
	sums.Add(run.MLRun)
	if report := sums.Report(); report.Complete || report.Omissions[0].Reason != OmissionUnknownSize {
		t.Errorf("got %+v", report.Completeness)
	}
}
