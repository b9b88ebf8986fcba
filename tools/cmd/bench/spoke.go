package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const (
	poolLabel = "cloud.google.com/gke-nodepool"
	// Each Job has a pool to itself.
	nodesPerPool, podsPerNode, jobsPerJobSet = 10, 3, 5
	nodesPerJobSet                           = nodesPerPool * jobsPerJobSet
	violationsPerRound                       = 3
)

// measureSpoke starts the spoke and JobSet's controller by turns, on one full cluster.
func (b *bench) measureSpoke(ctx context.Context, box *sandbox.Sandbox) error {
	b.say(fmt.Sprintf("Filling a cluster with %d pods on %d nodes", b.Nodes*podsPerNode, b.Nodes))
	cluster, err := box.StartCluster(ctx, "worker", v1alpha1.ClusterIdentity{})
	if err != nil {
		return err
	}
	y := &yard{cluster: cluster, storage: newStorage(box)}
	if err := errors.Join(cluster.Install(b.binary("runhub"), "worker"), cluster.ServeLogs(), y.fill(ctx, b.Nodes/nodesPerJobSet)); err != nil {
		return err
	}
	for round := range b.Repeats {
		b.say(fmt.Sprintf("Round %d of %d: JobSet's controller, and the spoke", round+1, b.Repeats))
		upstream, err := cluster.StartJobSet(ctx)
		if err != nil {
			return err
		}
		theirs, err := settledRSS(ctx, upstream)
		if upstream.Kill(); err != nil {
			return err
		}
		spoke, err := cluster.StartSpoke(ctx, b.binary("runhub-spoke"))
		if err != nil {
			return err
		}
		ours, err := settledRSS(ctx, spoke.Process)
		for i := 0; i < violationsPerRound && err == nil; i++ {
			var took time.Duration
			took, err = y.timeRepair(ctx, round*violationsPerRound+i)
			b.results.add("violationToDeleteMs", took.Seconds()*1000)
		}
		if round == b.Repeats-1 && err == nil {
			b.say("A restart of every pod")
			err = y.measureRestart(ctx, spoke.Process, b.results)
		}
		if err := errors.Join(err, spoke.Terminate(ctx)); err != nil {
			return err
		}
		b.results.addRatio("spokeRSSVsUpstream", "spokeRSSMB", ours, "jobSetControllerRSSMB", theirs)
	}
	return nil
}

func settledRSS(ctx context.Context, p *sandbox.Process) (float64, error) {
	if err := awaitQuiet(ctx, p, 2*time.Second, 0.05); err != nil {
		return 0, err
	}
	return memoryMB(p, "VmRSS")
}

// yard is a worker full of correctly placed pods.
type yard struct {
	cluster *sandbox.Cluster
	storage *storage
	jobs    []batchv1.Job
}

// fill has JobSet's controller make the Jobs, and then plays the Job controller and the kubelets.
func (y *yard) fill(ctx context.Context, jobSets int) error {
	controller, err := y.cluster.StartJobSet(ctx)
	if err != nil {
		return err
	}
	defer controller.Kill()
	for i := range jobSets {
		js := trainingJobSet(metav1.NamespaceDefault, runName(i), "")
		js.Labels[kueue.MultiKueueOriginLabel] = "multikueue" // The spoke keeps the logs only of copies.
		job := &js.Spec.ReplicatedJobs[0]
		job.Replicas, job.Template.Spec.Parallelism, job.Template.Spec.Completions = jobsPerJobSet, new(int32(nodesPerPool*podsPerNode)), new(int32(nodesPerPool*podsPerNode))
		if err := y.cluster.Client.Create(ctx, js); err != nil {
			return err
		}
	}
	if err := await(ctx, controller, func(ctx context.Context) error {
		var jobs batchv1.JobList
		time.Sleep(scrapeInterval)
		if err := y.cluster.Client.List(ctx, &jobs); err != nil || len(jobs.Items) < jobSets*jobsPerJobSet {
			return errors.Join(err, errors.New("some Jobs are missing"))
		}
		y.jobs = jobs.Items
		return nil
	}); err != nil {
		return err
	}
	controller.Kill()
	for pool := range y.jobs {
		job := &y.jobs[pool]
		job.Status = batchv1.JobStatus{StartTime: new(metav1.Now()), Active: *job.Spec.Parallelism, Ready: job.Spec.Parallelism}
		var records []record
		for i := range nodesPerPool {
			records = append(records, y.recordOf(node(pool, i), "minions"))
		}
		for index := range int(*job.Spec.Parallelism) {
			records = append(records, y.recordOf(runningPod(job, pool, index), "pods"))
		}
		if err := errors.Join(y.cluster.Client.Status().Update(ctx, job), y.storage.putAll(ctx, slices.Values(records))); err != nil {
			return err
		}
	}
	return y.setJobSets(ctx, 0, jobsPerJobSet)
}

// setJobSets writes the status of each.
func (y *yard) setJobSets(ctx context.Context, restarts, readyJobs int32) error {
	var all jobset.JobSetList
	err := y.cluster.Client.List(ctx, &all)
	for i := 0; i < len(all.Items) && err == nil; i++ {
		js := &all.Items[i]
		js.Status.Restarts, js.Status.ReplicatedJobsStatus = restarts, []jobset.ReplicatedJobStatus{{Name: js.Spec.ReplicatedJobs[0].Name, Active: jobsPerJobSet, Ready: readyJobs}}
		err = y.cluster.Client.Status().Update(ctx, js)
	}
	return err
}

func (y *yard) recordOf(object client.Object, resource string) record {
	content, _ := json.Marshal(object) // Kubernetes' own types always can be.
	return recordOn(y.cluster, content, resource, object.GetNamespace(), object.GetName())
}

// timeRepair makes a follower wait for another Job's pool, and returns how long that pod lasts.
func (y *yard) timeRepair(ctx context.Context, nth int) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, eventTimeout)
	defer cancel()
	pool := nth % len(y.jobs)
	pod := runningPod(&y.jobs[pool], pool, 1+nth/len(y.jobs))
	events, err := y.cluster.Client.Watch(ctx, &corev1.PodList{}, client.InNamespace(pod.Namespace), client.MatchingFields{"metadata.name": pod.Name})
	if err != nil {
		return 0, err
	}
	defer events.Stop()
	<-events.ResultChan() // Its present state.
	pod.Spec.NodeName, pod.Spec.NodeSelector[poolLabel], pod.Status = "", poolName(pool+1), corev1.PodStatus{Phase: corev1.PodPending}
	began := time.Now()
	if err := y.storage.put(ctx, y.recordOf(pod, "pods")); err != nil {
		return 0, err
	}
	for event := range events.ResultChan() {
		if event.Type == watch.Deleted {
			return time.Since(began), nil
		}
	}
	return 0, fmt.Errorf("the spoke did not delete %s", pod.Name)
}

func poolName(pool int) string    { return fmt.Sprintf("tpu-v6e-pool-%04d", pool) }
func nodeName(pool, i int) string { return fmt.Sprintf("gke-%s-%02d", poolName(pool), i) }

// node has about as many labels as GKE gives one.
func node(pool, i int) *corev1.Node {
	name := nodeName(pool, i)
	capacity := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("180"), corev1.ResourceMemory: resource.MustParse("720Gi"), corev1.ResourcePods: resource.MustParse("110")}
	n := &corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(uidOf(name, 0)), CreationTimestamp: metav1.Now(), Labels: map[string]string{poolLabel: poolName(pool), corev1.LabelHostname: name}},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		},
	}
	for label := range 24 {
		n.Labels[fmt.Sprintf("cloud.google.com/gke-property-%02d", label)] = "a-typical-value"
	}
	return n
}

func runningPod(job *batchv1.Job, pool, index int) *corev1.Pod {
	template, name, since := job.Spec.Template.DeepCopy(), fmt.Sprintf("%s-%d-x7k2p", job.Name, index), job.CreationTimestamp
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.UID, pod.CreationTimestamp = job.Namespace, name, types.UID(uidOf(name, 0)), since
	pod.Finalizers = []string{batchv1.JobTrackingFinalizer}
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	completion := map[string]string{batchv1.JobCompletionIndexAnnotation: strconv.Itoa(index)}
	maps.Copy(pod.Labels, completion)
	maps.Copy(pod.Annotations, completion)
	if pod.Spec.NodeName = nodeName(pool, index/podsPerNode); index > 0 {
		pod.Spec.NodeSelector[poolLabel] = poolName(pool)
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &since}
	for _, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: since})
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: since}},
		})
	}
	return pod
}
