package simulation

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// This file turns the model into API objects, and puts them through the hub's own transforms.

func (s *site) meta(name string, uid types.UID, createdAt time.Time) metav1.ObjectMeta {
	s.version++
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uid, CreationTimestamp: metav1.NewTime(createdAt), ResourceVersion: strconv.Itoa(s.version)}
}

func reduced(kind observe.Kind, full client.Object) metav1.Object {
	item, err := kind.Transform(full)
	must(err)
	object, _ := item.(metav1.Object)
	return object
}

func condition(conditionType string, holds bool, reason string, at time.Time) metav1.Condition {
	c := metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: "It is " + reason, LastTransitionTime: metav1.NewTime(at)}
	if holds {
		c.Status = metav1.ConditionTrue
	}
	return c
}

func (j *jobSet) publish() {
	full := &jobset.JobSet{ObjectMeta: j.site.meta(name, j.uid, j.createdAt)}
	full.Spec.Suspend, full.Status.Restarts = new(j.suspended), j.restarts
	full.Status.ReplicatedJobsStatus = []jobset.ReplicatedJobStatus{{Name: "workers", Active: j.active, Ready: j.ready, Succeeded: j.done}}
	if !j.toggledAt.IsZero() {
		full.Status.Conditions = append(full.Status.Conditions, condition(string(jobset.JobSetSuspended), j.paused, "Toggled", j.toggledAt))
	}
	if j.result == v1alpha1.PhaseSucceeded {
		full.Status.Conditions = append(full.Status.Conditions, condition(string(jobset.JobSetCompleted), true, string(j.result), j.finishedAt))
	} else if j.result != "" {
		full.Status.Conditions = append(full.Status.Conditions, condition(string(jobset.JobSetFailed), true, string(j.result), j.finishedAt))
	}
	kind := observe.Sources()
	if j != j.job.source {
		kind = observe.Copies()
		full.Labels = map[string]string{kueue.MultiKueueOriginLabel: origin, "kueue.x-k8s.io/prebuilt-workload-name": j.job.workloadName()}
	} else if !j.job.local {
		full.Spec.ManagedBy = new(kueue.MultiKueueControllerName)
	}
	j.site.jobSets.publish(event{object: reduced(kind, full), gone: j.deleted(), facts: j.shows()})
	if j.site.spoke {
		j.publishReport()
	}
}

func (j *jobSet) publishReport() {
	stamp := func(t time.Time) *metav1.Time {
		if t.IsZero() {
			return nil
		}
		return new(metav1.NewTime(t))
	}
	full := &spoke.JobSetReport{
		ObjectMeta: j.site.meta(string(j.uid), "report-"+j.uid, j.createdAt),
		Spec:       spoke.JobSetReportSpec{Name: name, UID: j.uid, CreatedAt: metav1.NewTime(j.createdAt), Origin: origin, PrebuiltWorkload: j.job.workloadName()},
		Status:     spoke.JobSetReportStatus{StartedAt: stamp(j.startedAt), ReadyAt: stamp(j.readyAt), DeletedAt: stamp(j.deletedAt), Restarts: j.restarts},
	}
	if j.result != "" {
		full.Status.Result = spoke.Result{Phase: spoke.ResultPhase(j.result), Reason: string(j.result), Message: "It is " + string(j.result), At: metav1.NewTime(j.finishedAt)}
	}
	j.site.reports.publish(event{object: reduced(observe.Reports(), full)})
}

func (j *job) publishWorkload(gone bool) {
	wl, manager := j.workload, j.source.site
	full := &kueue.Workload{ObjectMeta: manager.meta(j.workloadName(), "workload-"+j.source.uid, wl.createdAt)}
	full.OwnerReferences = []metav1.OwnerReference{{APIVersion: jobset.GroupVersion.String(), Kind: "JobSet", Name: name, UID: j.source.uid, Controller: new(true)}}
	full.Spec.Active = new(!wl.deactivated)
	full.Status = kueue.WorkloadStatus{
		ClusterName: new(wl.placedOn), NominatedClusterNames: wl.nominated,
		SchedulingStats: &kueue.SchedulingStats{Evictions: []kueue.WorkloadSchedulingStatsEviction{{Count: wl.evictions}}},
		Conditions: []metav1.Condition{
			condition(kueue.WorkloadQuotaReserved, !wl.reservedAt.IsZero(), "Queued", wl.reservedAt),
			condition(kueue.WorkloadAdmitted, !wl.admittedAt.IsZero(), "Admitted", wl.admittedAt),
			condition(kueue.WorkloadEvicted, wl.eviction != "", wl.eviction, wl.evictedAt),
			condition(kueue.WorkloadFinished, wl.finish != "", wl.finish, wl.finishedAt),
		},
	}
	manager.workloads.publish(event{object: reduced(observe.KueueAPIs()[0].Workloads, full), gone: gone})
}
