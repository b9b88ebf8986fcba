package integration

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueuev1beta1 "sigs.k8s.io/kueue/apis/kueue/v1beta1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// Scripts play Kueue's and JobSet's parts by hand on real API servers, for what the real
// controllers do only by chance.

const prebuiltKey = "kueue.x-k8s.io/prebuilt-workload-name"

// newScriptedRig starts API servers with JobSet's CRD and no Kueue.
func newScriptedRig(t *testing.T) *rig {
	t.Helper()
	return newRig(t, func(box *sandbox.Sandbox, ctx context.Context) (*sandbox.Fleet, error) {
		fleet, err := box.StartBareFleet(ctx)
		if err != nil {
			return nil, err
		}
		var group errgroup.Group
		for _, c := range fleet.Clusters() {
			group.Go(func() error { return c.InstallJobSetAPI(ctx) })
		}
		return fleet, group.Wait()
	})
}

// withKueue installs one version of Kueue's CRDs everywhere, and a MultiKueueCluster for each worker.
func (r *rig) withKueue(t *testing.T, version string) *rig {
	t.Helper()
	r.kueue = version
	var group errgroup.Group
	for _, c := range r.Clusters() {
		group.Go(func() error { return c.InstallKueueAPI(t.Context(), version) })
	}
	must(t, group.Wait())
	for _, worker := range r.Workers {
		r.addMember(t, worker.Name, worker.IdentityLabels())
	}
	return r
}

// clear removes what earlier scripts left, while no hub runs.
func (r *rig) clear(t *testing.T) {
	t.Helper()
	must(t, os.RemoveAll(r.StateDir("")))
	var runs v1alpha1.MLRunList
	must(t, r.Manager.Client.List(t.Context(), &runs))
	for _, run := range runs.Items {
		if run.Finalizers != nil {
			edit(t, r.Manager, &run, func() { run.Finalizers = nil })
		}
	}
	var namespaces corev1.NamespaceList
	must(t, r.Manager.Client.List(t.Context(), &namespaces))
	for _, namespace := range namespaces.Items {
		within := client.InNamespace(namespace.Name)
		must(t, r.Manager.Client.DeleteAllOf(t.Context(), &v1alpha1.MLRun{}, within))
		for _, c := range r.Clusters() {
			must(t, c.Client.DeleteAllOf(t.Context(), &jobset.JobSet{}, within))
		}
	}
}

// addMember creates a MultiKueueCluster that refers to the Secret of the same name.
func (r *rig) addMember(t *testing.T, name string, labels map[string]string) client.Object {
	t.Helper()
	named := metav1.ObjectMeta{Name: name, Labels: labels}
	var member client.Object = &kueue.MultiKueueCluster{ObjectMeta: named, Spec: kueue.MultiKueueClusterSpec{
		ClusterSource: kueue.ClusterSource{KubeConfig: &kueue.KubeConfig{LocationType: kueue.SecretLocationType, Location: name}},
	}}
	if r.kueue == kueuev1beta1.GroupVersion.Version {
		member = &kueuev1beta1.MultiKueueCluster{ObjectMeta: named, Spec: kueuev1beta1.MultiKueueClusterSpec{
			KubeConfig: kueuev1beta1.KubeConfig{LocationType: kueuev1beta1.SecretLocationType, Location: name},
		}}
	}
	eventually(t, func() error { return r.Manager.Client.Create(t.Context(), member) }) // Discovery trails a new CRD.
	return member
}

// script is one JobSet on the manager.
type script struct {
	*rig
	t  *testing.T
	js *jobset.JobSet
	// workloadName is the one that Kueue would choose.
	workloadName string
	workload     *unstructured.Unstructured
	evictions    int32
}

// submitBare creates a JobSet for MultiKueue that has no Workload yet.
func (r *rig) submitBare(t *testing.T, namespace, name string, changes ...func(*jobset.JobSet)) *script {
	t.Helper()
	js := sandbox.NewJobSet(namespace, name, "queue")
	js.Spec.ManagedBy, js.Spec.Suspend = new(kueue.MultiKueueControllerName), new(true)
	for _, change := range changes {
		change(js)
	}
	must(t, r.Manager.Client.Create(t.Context(), js))
	digest := sha1.Sum([]byte("JobSet\njobset.x-k8s.io\n" + name + "\n" + string(js.UID)))
	return &script{rig: r, t: t, js: js, workloadName: fmt.Sprintf("jobset-%s-%.5s", name, fmt.Sprintf("%x", digest))}
}

// submit creates a JobSet and its Workload.
func (r *rig) submit(t *testing.T, namespace, name string, changes ...func(*jobset.JobSet)) *script {
	t.Helper()
	s := r.submitBare(t, namespace, name, changes...)
	s.workload = s.createWorkload(r.Manager, metav1.ObjectMeta{
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(s.js, jobset.GroupVersion.WithKind("JobSet"))},
	})
	return s
}

// createWorkload writes either API version. The fields in use here are the same in both.
func (s *script) createWorkload(on *sandbox.Cluster, m metav1.ObjectMeta) *unstructured.Unstructured {
	s.t.Helper()
	m.Namespace, m.Name = s.js.Namespace, s.workloadName
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&kueue.Workload{
		TypeMeta: metav1.TypeMeta{APIVersion: kueue.GroupVersion.Group + "/" + s.kueue, Kind: "Workload"}, ObjectMeta: m,
		Spec: kueue.WorkloadSpec{PodSets: []kueue.PodSet{{Name: "w", Count: 1, Template: *podOf(s.js)}}},
	})
	must(s.t, err)
	workload := &unstructured.Unstructured{Object: content}
	must(s.t, on.Client.Create(s.t.Context(), workload))
	return workload
}

func (s *script) setWorkloadStatus(on *sandbox.Cluster, workload *unstructured.Unstructured, status kueue.WorkloadStatus) {
	s.t.Helper()
	if s.evictions > 0 {
		status.SchedulingStats = &kueue.SchedulingStats{Evictions: []kueue.WorkloadSchedulingStatsEviction{{Reason: "AdmissionCheck", Count: s.evictions}}}
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	must(s.t, err)
	editStatus(s.t, on, workload, func() { workload.Object["status"] = content })
}

func holds(conditionType, reason string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, Message: "scripted", LastTransitionTime: metav1.Now()}
}

func (s *script) nominate(workers ...string) {
	s.t.Helper()
	s.setWorkloadStatus(s.Manager, s.workload, kueue.WorkloadStatus{
		NominatedClusterNames: workers, Conditions: []metav1.Condition{holds(kueue.WorkloadQuotaReserved, "QuotaReserved")},
	})
}

func (s *script) admit(worker string) {
	s.t.Helper()
	if previous, _, _ := unstructured.NestedString(s.workload.Object, "status", "clusterName"); previous != "" && previous != worker {
		s.nominate(worker) // The API server allows no step straight from one worker to another.
	}
	s.setWorkloadStatus(s.Manager, s.workload, kueue.WorkloadStatus{
		ClusterName: &worker, Conditions: []metav1.Condition{holds(kueue.WorkloadQuotaReserved, "QuotaReserved"), holds(kueue.WorkloadAdmitted, "Admitted")},
	})
}

func (s *script) evict() {
	s.t.Helper()
	s.evictions++
	s.setWorkloadStatus(s.Manager, s.workload, kueue.WorkloadStatus{Conditions: []metav1.Condition{holds(kueue.WorkloadEvicted, "AdmissionCheck")}})
}

// copyTo creates a copy in a later second than its original, so that using the wrong time fails.
func (s *script) copyTo(worker *sandbox.Cluster, changes ...func(*jobset.JobSet)) placed {
	s.t.Helper()
	awaitSecondAfter(s.t, s.js.CreationTimestamp.Time)
	js := sandbox.NewJobSet(s.js.Namespace, s.js.Name, "queue")
	js.Labels[kueue.MultiKueueOriginLabel], js.Labels[prebuiltKey] = "multikueue", s.workloadName
	for _, change := range changes {
		change(js)
	}
	must(s.t, worker.Client.Create(s.t.Context(), js))
	return placed{js, worker}
}

// asAnnotation moves the prebuilt name to where Kueue puts it from v0.18.
func asAnnotation(js *jobset.JobSet) {
	js.Annotations = map[string]string{prebuiltKey: js.Labels[prebuiltKey]}
	delete(js.Labels, prebuiltKey)
}

// dispatch does all that Kueue does to run the JobSet on a worker.
func (s *script) dispatch(worker *sandbox.Cluster, changes ...func(*jobset.JobSet)) placed {
	s.t.Helper()
	c := s.copyTo(worker, changes...)
	s.admit(worker.Name)
	s.run(c)
	s.mirror(c)
	return c
}

func (s *script) run(c placed) { s.setJobs(c, jobset.ReplicatedJobStatus{Active: 1, Ready: 1}) }

func (s *script) setJobs(c placed, jobs jobset.ReplicatedJobStatus, conditions ...metav1.Condition) {
	s.t.Helper()
	jobs.Name = "w"
	editStatus(s.t, c.on, c.JobSet, func() {
		c.Status.ReplicatedJobsStatus = []jobset.ReplicatedJobStatus{jobs}
		for _, condition := range conditions {
			meta.SetStatusCondition(&c.Status.Conditions, condition)
		}
	})
}

func (s *script) succeed(c placed) {
	s.setJobs(c, jobset.ReplicatedJobStatus{Succeeded: 1}, holds(string(jobset.JobSetCompleted), "AllJobsCompleted"))
}

func (s *script) fail(c placed) {
	s.setJobs(c, jobset.ReplicatedJobStatus{Failed: 1}, holds(string(jobset.JobSetFailed), "FailedJobs"))
}

func (s *script) mirror(c placed) {
	s.t.Helper()
	editStatus(s.t, s.Manager, s.js, func() { s.js.Status = c.Status })
}

// complete does all that follows a copy's success.
func (s *script) complete(c placed) {
	s.succeed(c)
	s.mirror(c)
	s.remove(c)
}

func (s *script) remove(c placed) {
	s.t.Helper()
	must(s.t, c.on.Client.Delete(s.t.Context(), c.DeepCopy()))
}

func (s *script) deleteOnManager() { s.remove(placed{s.js, s.Manager}) }

func (s *script) await(expectations ...expectation) *v1alpha1.MLRun {
	s.t.Helper()
	return s.awaitRun(s.t, s.js, expectations...)
}

// awaitSecondAfter waits until new objects get a later creationTimestamp than that.
func awaitSecondAfter(t *testing.T, moment time.Time) {
	t.Helper()
	eventually(t, func() error {
		if time.Now().Unix() <= moment.Unix() {
			return errors.New("the clock stands still")
		}
		return nil
	})
}

// barrier runs a JobSet from start to end on each worker. By then the hub has seen all that
// happened before, so a test can check that something did not follow.
func (r *rig) barrier(t *testing.T, workers ...*sandbox.Cluster) {
	t.Helper()
	namespace := r.newNamespace(t)
	for _, worker := range workers {
		s := r.submit(t, namespace, worker.Name)
		only := s.dispatch(worker)
		s.complete(only)
		s.await(phase(v1alpha1.PhaseSucceeded), attempts(only))
	}
}
