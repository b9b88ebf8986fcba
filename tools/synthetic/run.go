package synthetic

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// run plays a submission to its end, and returns what a hub would have recorded.
func (d dice) run(s submission) *v1alpha1.MLRun {
	source, namespace := v1alpha1.Source{APIGroup: s.group, Kind: s.kind, Name: s.job, UID: d.uid(), CreatedAt: metav1.NewTime(s.at)}, Namespace(s.team)
	run := &v1alpha1.MLRun{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "MLRun"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: s.job + "-" + d.hex(10), UID: d.uid(), Generation: 1, CreationTimestamp: source.CreatedAt,
			Labels: map[string]string{v1alpha1.SourceNameLabel: s.job, v1alpha1.SourceUIDLabel: string(source.UID)},
		},
		Spec: v1alpha1.MLRunSpec{Source: source},
		Status: v1alpha1.MLRunStatus{
			Queue: "fleet", WorkloadName: strings.ToLower(s.kind) + "-" + s.job + "-" + d.hex(5), User: s.user,
			Labels: map[string]string{"kueue.x-k8s.io/queue-name": "fleet", "team": namespace},
			PodSets: []v1alpha1.PodSet{{Name: "worker", Pods: s.pods, Accelerator: s.accelerator, Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse("24"), corev1.ResourceMemory: resource.MustParse("180Gi"),
				corev1.ResourceName(s.accelerator.Resource): resource.MustParse(strconv.FormatInt(s.accelerator.PerPod, 10)),
			}}},
		},
	}
	status, work, attempts := &run.Status, d.around(40*time.Minute, 1.5), 1
	if s.sweep != "" {
		status.Labels["sweep"] = s.sweep
	}
	if d.oneIn(200) {
		work = time.Duration(7+d.IntN(28)) * day
	}
	for d.oneIn(7) {
		attempts++
	}
	if d.oneIn(300) {
		attempts = 10 + d.IntN(20)
	}
	end := s.at
	for n := 1; n <= attempts; n++ {
		a := d.attempt(run, int32(n), end.Add(d.around(2*time.Minute, 1.8)), (work/time.Duration(attempts)).Truncate(time.Second)+time.Second)
		if end = a.EndedAt.Time; n < attempts {
			a.EndReason = v1alpha1.EndSuperseded
			a.Interruptions = append(a.Interruptions, v1alpha1.Interruption{
				ID: d.hex(12), At: *a.EndedAt, Cause: v1alpha1.CausePreempted, Witness: v1alpha1.WitnessWorkload, Reason: "Preempted",
				Message: "prioritization in the ClusterQueue", PreemptorUID: d.uid(),
			})
		}
		status.Attempts = append(status.Attempts, a)
	}
	d.conclude(run)
	return run
}

func (d dice) attempt(run *v1alpha1.MLRun, number int32, start time.Time, work time.Duration) v1alpha1.Attempt {
	given, worker := run.Status.PodSets[0], d.skewed(workers)
	given.Flavors = []string{given.Accelerator.Type + []string{"-reserved", "-spot"}[worker%2]}
	ready, pods := start.Add(d.around(90*time.Second, 0.5)), []v1alpha1.PodCount{{Name: given.Name, Count: given.Pods}}
	a := v1alpha1.Attempt{
		ID: d.hex(12), Number: number, Cluster: fmt.Sprintf("cluster-%02d", worker), Evidence: v1alpha1.EvidenceWatch, UID: d.uid(),
		Identity:   v1alpha1.ClusterIdentity{Project: "ml-americas", Location: "us-east4", Name: fmt.Sprintf("gke-%02d", worker)},
		ClusterUID: types.UID(fmt.Sprintf("c07f8657-49a6-4346-a2de-1c476071ae%02d", worker)), AcceleratorType: given.Accelerator.Type, ObservedGeneration: 2,
		CreatedAt: model.Stamp(start), AdmittedAt: model.Stamp(start), StartedAt: model.Stamp(start), ReadyAt: model.Stamp(ready), EndedAt: model.Stamp(ready.Add(work)),
		Allocations: []v1alpha1.Allocation{{PodSets: []v1alpha1.PodSet{given}, Admissions: []v1alpha1.Admission{{From: *model.Stamp(start)}}}},
	}
	if kind := run.Spec.Source.Kind; kind == "JobSet" || kind == "RayJob" {
		a.RunID = d.hex(64)
	}
	enter := func(activity v1alpha1.Activity, at time.Time) {
		a.Intervals = append(a.Intervals, v1alpha1.Interval{From: *model.Stamp(at), Activity: activity, Pods: pods, Restarts: a.Restarts, ObservedVersion: strconv.Itoa(d.IntN(1e9))})
	}
	enter(v1alpha1.ActivityStarting, start)
	enter(v1alpha1.ActivityRunning, ready)
	// A long run loses a node about every other day.
	for at := ready.Add(time.Hour + d.around(2*day, 1)); at.Add(time.Hour).Before(a.EndedAt.Time) && a.Restarts < 20; at = at.Add(time.Hour + d.around(2*day, 1)) {
		a.Restarts++
		a.Interruptions = append(a.Interruptions, d.podFailure(run, at, v1alpha1.CauseNodeLost))
		enter(v1alpha1.ActivityRecovering, at)
		enter(v1alpha1.ActivityRunning, at.Add(4*time.Minute))
	}
	return a
}

func (d dice) podFailure(run *v1alpha1.MLRun, at time.Time, cause v1alpha1.Cause) v1alpha1.Interruption {
	return v1alpha1.Interruption{
		ID: d.hex(12), At: *model.Stamp(at), Cause: cause, Witness: v1alpha1.WitnessPod, Reason: "Error", Container: "trainer", ExitCode: 1,
		Pod: run.Spec.Source.Name + "-worker-0-0-" + d.hex(5), Node: NodeName(d.IntN(5000)),
	}
}

// NodeName returns one such as GKE gives.
func NodeName(n int) string { return fmt.Sprintf("gke-training-pool-%02d-5f3a9c1e-%04d", n/100, n) }

// conclude has three in four runs succeed.
func (d dice) conclude(run *v1alpha1.MLRun) {
	status := &run.Status
	last := &status.Attempts[len(status.Attempts)-1]
	last.EndReason, last.Result = v1alpha1.EndSucceeded, v1alpha1.Result{Phase: v1alpha1.PhaseSucceeded, Reason: "AllJobsCompleted", Message: "jobset completed successfully"}
	if d.oneIn(4) {
		failure := d.podFailure(run, last.EndedAt.Time, []v1alpha1.Cause{v1alpha1.CauseApplicationError, v1alpha1.CauseOutOfMemory}[d.skewed(2)])
		last.Interruptions, last.EndReason = append(last.Interruptions, failure), v1alpha1.EndFailed
		last.Result = v1alpha1.Result{Phase: v1alpha1.PhaseFailed, Reason: "FailedJobs", Message: "jobset failed due to one or more job failures (first failed job: " + run.Spec.Source.Name + "-worker-0)"}
	}
	status.Phase, status.Reason, status.Message = last.Result.Phase, last.Result.Reason, last.Result.Message
	if status.Phase == v1alpha1.PhaseFailed {
		status.Message = model.Describe(last.LastInterruption()) + ". " + status.Message
	}
	status.ExplainedAt, status.EndedAt, status.CanonicalAttempt, status.Cluster, status.RunID = last.EndedAt, last.EndedAt, last.Number, last.Cluster, last.RunID
	status.Totals = v1alpha1.Totals{Attempts: last.Number, Evictions: last.Number - 1}
	if id := last.Identity; run.Spec.Source.Kind == "JobSet" {
		status.Links.JobSet = fmt.Sprintf("https://console.cloud.google.com/kubernetes/aiml/jobset/%s/GKE_CLUSTER/%s/%s/%s/%s/overview?project=%[1]s",
			id.Project, id.Location, id.Name, run.Namespace, run.Spec.Source.Name)
	}
	status.Conditions = []metav1.Condition{{
		Type: v1alpha1.ConditionFinished, Status: metav1.ConditionTrue, LastTransitionTime: *last.EndedAt, Reason: string(status.Phase), Message: "The run is over.",
	}}
}
