package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// measureRestart has one pod of each JobSet run out of memory, and then plays the restart of all: each
// pod is told to stop, is removed, and has a successor.
func (y *yard) measureRestart(ctx context.Context, spoke *sandbox.Process, r *results) error {
	before, err := cpuSeconds(spoke)
	began := metav1.Now()
	crashes := func(pod *corev1.Pod, index int) bool { return index == 7 && pod.Labels[jobset.JobIndexKey] == "2" }
	crash := func(pod *corev1.Pod) {
		pod.Status.Phase, pod.Status.Conditions = corev1.PodFailed, nil
		pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled", FinishedAt: began}}
	}
	if err := errors.Join(err,
		y.storage.putAll(ctx, y.eachPod(func(pod *corev1.Pod, index int) []record {
			if !crashes(pod, index) {
				return nil
			}
			crash(pod)
			return []record{y.recordOf(pod, "pods")}
		})),
		y.setJobSets(ctx, 1, 0),
		y.storage.putAll(ctx, y.eachPod(func(pod *corev1.Pod, index int) []record {
			if crashes(pod, index) {
				crash(pod)
			}
			pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.NewTime(time.Now().Add(30*time.Second))), new(int64(30))
			return []record{y.recordOf(pod, "pods")}
		})),
		y.storage.putAll(ctx, y.eachPod(func(pod *corev1.Pod, _ int) []record {
			gone := record{Key: y.recordOf(pod, "pods").Key}
			pod.Name, pod.UID, pod.CreationTimestamp = pod.Name+"b", types.UID(uidOf(pod.Name, 1)), metav1.Now()
			pod.Labels["jobset.sigs.k8s.io/restart-attempt"] = "1"
			return []record{gone, y.recordOf(pod, "pods")}
		})),
		y.setJobSets(ctx, 1, jobsPerJobSet),
		awaitQuiet(ctx, spoke, 3*time.Second, 0.05),
	); err != nil {
		return err
	}
	after, err := cpuSeconds(spoke)
	peak, peakErr := memoryMB(spoke, "VmHWM")
	r.add("restart.spokeCPUSeconds", after-before)
	r.add("restart.spokePeakRSSMB", peak)
	r.add("restart.seconds", time.Since(began.Time).Seconds())
	return errors.Join(err, peakErr, y.countCauses(ctx, r))
}

// eachPod yields what a function makes of each pod, as that was at first.
func (y *yard) eachPod(change func(pod *corev1.Pod, index int) []record) iter.Seq[record] {
	return func(yield func(record) bool) {
		for pool := range y.jobs {
			for index := range nodesPerPool * podsPerNode {
				for _, changed := range change(runningPod(&y.jobs[pool], pool, index), index) {
					if !yield(changed) {
						return
					}
				}
			}
		}
	}
}

// countCauses fails unless each report has the one interruption, with its cause.
func (y *yard) countCauses(ctx context.Context, r *results) error {
	var (
		reports spokeapi.JobSetReportList
		tails   spokeapi.LogTailList
	)
	if err := errors.Join(y.cluster.Client.List(ctx, &reports), y.cluster.Client.List(ctx, &tails)); err != nil {
		return err
	}
	for _, report := range reports.Items {
		if found := report.Status.Interruptions; len(found) != 1 || found[0].Cause != v1alpha1.CauseOutOfMemory {
			return fmt.Errorf("the report on %s has the interruptions %v, and not one for want of memory", report.Spec.Name, found)
		}
	}
	var kept float64
	for _, tail := range tails.Items {
		if tail.Tail.Occasion == spokeapi.OccasionFailed && tail.Tail.Text != "" {
			kept++
		}
	}
	r.add("restart.causesFound", float64(len(reports.Items)))
	r.add("restart.tailsKept", kept)
	return nil
}
