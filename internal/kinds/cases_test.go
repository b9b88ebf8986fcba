package kinds

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// Each file in testdata begins with what is true of its JobSets. These tests hold the model to that.

func jobSetsIn(t *testing.T, file string) (all []*jobset.JobSet) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		js := &jobset.JobSet{}
		if err := yaml.UnmarshalStrict([]byte(document), js); err != nil {
			t.Fatal(err)
		}
		all = append(all, js)
	}
	return all
}

type jobStatuses = []jobset.ReplicatedJobStatus

// played returns a run's intervals, if its JobSet has each of these statuses for ten seconds.
func played(t *testing.T, js *jobset.JobSet, statuses ...jobStatuses) (intervals []string) {
	t.Helper()
	var (
		life model.Life
		job  *model.Job
	)
	js.CreationTimestamp = stamp(0)
	for i, status := range statuses {
		js.ResourceVersion, js.ManagedFields, js.Status.ReplicatedJobsStatus = strconv.Itoa(i+1), []metav1.ManagedFieldsEntry{{Time: new(stamp(10 * i))}}, status
		job = copyOf(t, js)
		life = life.After(job, model.Heard{At: at(10 * i)})
	}
	// Kueue admits all of a JobSet's pod sets at once.
	given := v1alpha1.Allocation{PodSets: model.Classify(job.PodSets, nil), Admissions: []v1alpha1.Admission{{From: stamp(0)}}}
	run, now := &v1alpha1.MLRun{}, at(10*len(statuses))
	run.Spec.Source.CreatedAt = stamp(0)
	run.Status.Attempts = []v1alpha1.Attempt{{
		StartedAt: model.Stamp(life.StartedAt), ReadyAt: model.Stamp(life.ReadyAt), Intervals: life.Intervals, Allocations: []v1alpha1.Allocation{given},
	}}
	for _, interval := range model.Intervals(run, now, func(string) time.Time { return now }) {
		gpus := model.DevicesOf(interval.Held).Sum(v1alpha1.DeviceAccelerator)
		intervals = append(intervals, fmt.Sprintf("%s for %v with %v", interval.Activity, interval.To.Sub(interval.From), gpus))
	}
	return intervals
}

func TestEveryAcceleratorIsCounted(t *testing.T) {
	var got []string
	for _, js := range jobSetsIn(t, "uncounted-accelerators.yaml") {
		got = append(got, devicesOf(copyOf(t, js).PodSets))
	}
	want := []string{"32 aws.amazon.com/neuron", "3 nvidia.com/mig-1g.10gb (Slice)", "8 nvidia.com/gpu", "2 resourceclaim/one-gpu (Unknown)"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSerialStagesAreCountedOnce(t *testing.T) {
	trained := jobset.ReplicatedJobStatus{Name: "train", Succeeded: 1}
	got := played(t, jobSetsIn(t, "serial-stages-double-counted.yaml")[0],
		jobStatuses{{Name: "train", Active: 1}}, jobStatuses{{Name: "train", Active: 1, Ready: 1}}, jobStatuses{trained},
		jobStatuses{trained, {Name: "eval", Active: 1}}, jobStatuses{trained, {Name: "eval", Active: 1, Ready: 1}}, jobStatuses{trained, {Name: "eval", Succeeded: 1}})
	want := []string{"Starting for 10s with 8", "Running for 10s with 8", "Starting for 20s with 8", "Running for 20s with 8"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAReadyHeadAloneIsStarting(t *testing.T) {
	head := jobset.ReplicatedJobStatus{Name: "head", Active: 1, Ready: 1}
	got := played(t, jobSetsIn(t, "running-with-only-head.yaml")[0],
		jobStatuses{head}, jobStatuses{head, {Name: "chips", Active: 1}}, jobStatuses{head, {Name: "chips", Active: 1, Ready: 1}})
	if diff := cmp.Diff([]string{"Starting for 20s with 0", "Running for 10s with 0"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
