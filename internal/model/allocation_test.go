package model

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// gpuPods have one GPU each.
func gpuPods(pods int64, flavor string) []v1alpha1.PodSet {
	return []v1alpha1.PodSet{{Name: "w", Pods: pods, Flavors: []string{flavor}, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", Type: flavor, PerPod: 1}}}
}

func admittedAt(second int, pods int64, flavor string) []v1alpha1.Allocation {
	return []v1alpha1.Allocation{{PodSets: gpuPods(pods, flavor), Admissions: []v1alpha1.Admission{{From: *stamp(second)}}}}
}

func allocated(allocations ...[]v1alpha1.Allocation) change {
	return func(a *v1alpha1.Attempt) {
		for _, more := range allocations {
			a.Allocations = MergeAllocations(a.Allocations, more)
		}
	}
}

func following(life Life) change { return func(a *v1alpha1.Attempt) { a.Intervals = life.Intervals } }

// gpuSeconds says what an attempt from second 0 to 1000 held in a window, and then what it may have besides.
func gpuSeconds(from, to int, changes ...change) (text string) {
	usage := Measure(newRun(0, 1000, ran(0, 1000, changes...)).MLRun, Span{at(from), at(to)}, at(1000), func(string) time.Time { return at(1000) }).Attempts[0]
	for _, device := range usage.Held.Devices.Sorted() {
		text += fmt.Sprintf("%v %s ", math.Round(usage.Held.Devices[device]*3600), device.Name)
	}
	return text + fmt.Sprint("+", math.Round(usage.Unknown.Devices.Sum(v1alpha1.DeviceAccelerator)*3600))
}

func TestWhatAnAttemptHeld(t *testing.T) {
	first, asked := admittedAt(0, 4, "a100"), []v1alpha1.Allocation{{PodSets: gpuPods(2, "h100")}}
	running := watching(Life{}, version(1, true, 4))
	for name, tc := range map[string]struct {
		changes        []change
		before, beyond string
	}{
		"one admission":                   {[]change{allocated(first)}, "40 a100 +0", "40 a100 +0"},
		"a larger one later":              {[]change{allocated(first, admittedAt(10, 8, "a100"))}, "40 a100 +0", "80 a100 +0"},
		"another flavor later":            {[]change{allocated(first, admittedAt(10, 4, "h100"))}, "40 a100 +0", "40 h100 +0"},
		"heard of in the other order":     {[]change{allocated(admittedAt(10, 4, "h100"), first)}, "40 a100 +0", "40 h100 +0"},
		"two in one second":               {[]change{allocated(first, admittedAt(0, 8, "a100"))}, "80 a100 +0", "80 a100 +0"},
		"only a later one is known":       {[]change{allocated(admittedAt(10, 4, "h100"))}, "40 h100 +0", "40 h100 +0"},
		"it shrinks":                      {[]change{allocated(first), following(watching(running, version(10, true, 1)))}, "40 a100 +0", "10 a100 +0"},
		"it shrank unseen":                {[]change{allocated(first), following(listing(running, version(10, true, 1)))}, "13 a100 +27", "10 a100 +0"},
		"it wants more than it is given":  {[]change{allocated(first), following(watching(running, version(10, true, 8)))}, "40 a100 +0", "40 a100 +0"},
		"it grows with no Workload":       {[]change{allocated(asked), following(watching(running, version(10, true, 8)))}, "40 h100 +0", "80 h100 +0"},
		"an admission replaces a request": {[]change{allocated(asked, first, asked)}, "40 a100 +0", "40 a100 +0"},
	} {
		if before, beyond := gpuSeconds(0, 10, tc.changes...), gpuSeconds(10, 20, tc.changes...); before != tc.before || beyond != tc.beyond {
			t.Errorf("%s: got %s and then %s, want %s and then %s", name, before, beyond, tc.before, tc.beyond)
		}
	}
}

func TestMergeAllocations(t *testing.T) {
	type allocations = []v1alpha1.Allocation
	until := func(second int) allocations {
		return allocations{{PodSets: gpuPods(4, "a100"), Admissions: []v1alpha1.Admission{{From: *stamp(0), Until: stamp(second)}}}}
	}
	relabelled, twice := until(never), until(never)
	relabelled[0].PodSets[0].Accelerator.Type = "h100"
	twice[0].Admissions = append(twice[0].Admissions, v1alpha1.Admission{From: *stamp(10)})
	for name, tc := range map[string]struct{ known, more, want allocations }{
		"nothing new":                     {until(never), nil, until(never)},
		"the same again":                  {until(never), until(never), until(never)},
		"its flavor has other labels now": {until(never), relabelled, until(never)},
		"the same, admitted again":        {until(never), admittedAt(10, 4, "a100"), twice},
		"it has ended":                    {until(never), until(20), until(20)},
		"one has not heard of its end":    {until(20), until(never), until(20)},
		"one heard of its end late":       {until(20), until(30), until(20)},
		"one heard of its end earlier":    {until(30), until(20), until(20)},
		"the clocks differ":               {until(21), until(20), until(21)},
	} {
		untouched := (&v1alpha1.Attempt{Allocations: slices.Concat(tc.known, tc.more)}).DeepCopy().Allocations
		if diff := cmp.Diff(tc.want, MergeAllocations(tc.known, tc.more)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if diff := cmp.Diff(untouched, slices.Concat(tc.known, tc.more)); diff != "" {
			t.Errorf("%s has changed its arguments:\n%s", name, diff)
		}
	}
}

// granted is a version of a copy's Workload, which is admitted.
func granted(group string, admitted, written int, pods int64, flavor string) *Workload {
	return &Workload{Owner: Owner{UID: "copy"}, Group: group, AdmittedAt: at(admitted), WrittenAt: at(written), Assigned: gpuPods(pods, flavor)}
}

func workloadAfter(versions ...*Workload) (life WorkloadLife) {
	for _, wl := range versions {
		life = life.After(wl, Heard{At: wl.WrittenAt})
	}
	return life
}

func givenBy(traits Traits, workloads ...WorkloadLife) change {
	return allocated(AllocationsOf(&Job{ObjectMeta: metav1.ObjectMeta{UID: "copy"}}, Life{}, traits, workloads, nil))
}

func TestWhatWorkloadsGave(t *testing.T) {
	gated, first, resized := Traits{Gated: true}, granted("", 0, 0, 4, "a100"), granted("", 0, 10, 8, "a100")
	evicted := &Workload{Owner: first.Owner, ReleasedAt: at(10), WrittenAt: at(10)}
	foreign := granted("", 10, 10, 99, "a100")
	foreign.Owner.UID = "other"
	replica := func(group string, admitted int, flavor string) WorkloadLife {
		return workloadAfter(granted(group, admitted, admitted, 4, flavor))
	}
	deleted := func(life WorkloadLife, listed bool) WorkloadLife {
		return life.After(life.Workload, Heard{Gone: true, Listed: listed, At: at(10)})
	}
	for name, tc := range map[string]struct {
		changes []change
		want    string
	}{
		"many versions of one admission": {[]change{givenBy(Traits{}, workloadAfter(first, granted("", 0, 5, 4, "a100")))}, "80 a100 +0"},
		"another job's":                  {[]change{givenBy(Traits{}, workloadAfter(first), workloadAfter(foreign))}, "80 a100 +0"},
		"pods outlast an eviction":       {[]change{givenBy(Traits{}, workloadAfter(first, evicted))}, "80 a100 +0"},
		"gated pods do not":              {[]change{givenBy(gated, workloadAfter(first, evicted))}, "40 a100 +0"},
		"admitted again":                 {[]change{givenBy(gated, workloadAfter(first, evicted, granted("", 15, 15, 4, "h100")))}, "40 a100 20 h100 +0"},
		"replaced by a larger Workload":  {[]change{givenBy(Traits{}, workloadAfter(first), workloadAfter(granted("", 10, 10, 8, "a100")))}, "120 a100 +0"},
		"resized in place":               {[]change{givenBy(Traits{}, workloadAfter(first, resized))}, "120 a100 +0"},
		"and then seen by a new watcher": {[]change{givenBy(Traits{}, workloadAfter(first, resized)), givenBy(Traits{}, workloadAfter(resized))}, "120 a100 +0"},
		"replicas add up":                {[]change{givenBy(gated, replica("0", 0, "a100"), replica("1", 0, "a100"), replica("2", 0, "h100"))}, "160 a100 80 h100 +0"},
		"a replica comes later":          {[]change{givenBy(gated, replica("0", 0, "a100"), replica("1", 10, "a100"))}, "120 a100 +0"},
		"a replica goes":                 {[]change{givenBy(gated, replica("0", 0, "a100"), deleted(replica("1", 0, "a100"), false))}, "120 a100 +0"},
		"a replica is replaced":          {[]change{givenBy(gated, replica("0", 0, "a100"), replica("1", 0, "a100"), replica("1", 10, "h100"))}, "120 a100 40 h100 +0"},
		"a replica goes, as its job shows": {
			[]change{givenBy(gated, replica("0", 0, "a100"), deleted(replica("1", 0, "a100"), true)), following(watching(Life{}, version(0, true, 8), version(10, true, 4)))}, "120 a100 +0",
		},
	} {
		if got := gpuSeconds(0, 20, tc.changes...); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}
