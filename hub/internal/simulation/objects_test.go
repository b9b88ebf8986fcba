package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/watch"
)

// This file turns the model into API objects, and puts them through the hub's own decoders.

const (
	gpu        = "nvidia.com/gpu"
	gpusPerPod = 8
)

// fields is a JSON object.
type fields = map[string]any

func (s *site) meta(name string, uid types.UID, createdAt time.Time) metav1.ObjectMeta {
	s.version++
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uid, CreationTimestamp: metav1.NewTime(createdAt), ResourceVersion: strconv.Itoa(s.version)}
}

func writtenAt(t time.Time) []metav1.ManagedFieldsEntry {
	return []metav1.ManagedFieldsEntry{{Time: new(metav1.NewTime(t))}}
}

// serve installs the CRDs of some resources.
func (s *site) serve(resources ...string) {
	for _, watched := range s.kinds {
		if resource := watched.Resource.Resource; slices.Contains(resources, resource) && s.streams[resource] == nil {
			s.streams[resource] = &stream{kind: watched}
		}
	}
}

// publish sends an event about an object to those who watch its resource, and returns what they get.
func (s *site) publish(resource string, full any, e event) watch.Object {
	raw, err := json.Marshal(full)
	must(err)
	e.object = s.streams[resource].kind.Decode(raw)
	s.streams[resource].publish(e)
	return e.object
}

func condition(conditionType string, holds bool, reason string, at time.Time) metav1.Condition {
	c := metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, Message: "It is " + reason, LastTransitionTime: metav1.NewTime(at)}
	if holds {
		c.Status = metav1.ConditionTrue
	}
	return c
}

func podTemplate() fields {
	return fields{"spec": fields{"containers": []fields{{"resources": fields{"requests": fields{gpu: gpusPerPod}}}}}}
}

// podSetName is Kueue's name for the kind's only pod set.
func (k kind) podSetName() string {
	if k.runsAs() == jobSet {
		return "workers"
	}
	return "main"
}

func (j *instance) publish(now time.Time) {
	k := j.job.kind
	if k == podGroup {
		j.workloads[0].deletedAt, j.workloads[0].writtenAt = j.deletedAt, j.writtenAt
		j.workloads[0].publish(now)
		return
	}
	e := event{gone: j.deleted(), facts: j.shows()}
	m := j.meta(j.deliveredUID())
	if j != j.job.source {
		m.Labels = map[string]string{kueue.MultiKueueOriginLabel: origin}
		if k == leaderWorkerSet {
			m.Annotations = map[string]string{kueue.MultiKueueOriginUIDAnnotation: string(j.job.source.uid)}
		} else {
			m.Labels["kueue.x-k8s.io/prebuilt-workload-name"] = j.job.workloadName(0)
		}
	}
	if k == trainJob && j.runsHere() {
		j.site.publish(k.resource(), j.object(k, m), event{gone: e.gone, facts: []fact{{j, tied}}})
		k, m = jobSet, j.meta(j.attemptUID())
		m.OwnerReferences = trainJob.reference(j.deliveredUID(), true)
	}
	j.report(j.site.publish(k.resource(), j.object(k, m), e), e.gone, now)
}

// deliveredUID is that of the object which MultiKueue made, or the user.
func (j *instance) deliveredUID() types.UID {
	if j.job.kind == trainJob && j != j.job.source {
		return j.uid + "-parent"
	}
	return j.uid
}

func (j *instance) meta(uid types.UID) metav1.ObjectMeta {
	m := j.site.meta(name, uid, j.createdAt)
	m.Generation, m.ManagedFields = int64(1+len(j.toggles)+j.scalings), writtenAt(j.writtenAt)
	if !j.terminatingAt.IsZero() {
		m.DeletionTimestamp = new(metav1.NewTime(j.terminatingAt))
	}
	return m
}

func (j *instance) object(k kind, m metav1.ObjectMeta) fields {
	if k == leaderWorkerSet {
		return fields{"metadata": m, "spec": fields{"replicas": j.size}, "status": fields{"replicas": j.active, "readyReplicas": j.ready}}
	}
	conditions, failed := []metav1.Condition{condition("Suspended", j.paused, "Toggled", j.toggledAt)}, int32(0)
	switch {
	case j.result == v1alpha1.PhaseFailed:
		conditions, failed = append(conditions, condition("Failed", true, string(j.result), j.finishedAt)), j.size-j.done
	case j.result != "" && k == jobSet:
		conditions = append(conditions, condition("Completed", true, string(j.result), j.finishedAt))
	case j.result != "":
		conditions = append(conditions, condition("Complete", true, string(j.result), j.finishedAt))
	}
	spec, status := fields{"suspend": j.suspended}, fields{"conditions": conditions}
	if j == j.job.source && !j.job.local {
		spec["managedBy"] = kueue.MultiKueueControllerName
	}
	jobs := []fields{{"name": k.podSetName(), "active": j.active, "ready": j.ready, "succeeded": j.done, "failed": failed}}
	switch k {
	case jobSet:
		spec["replicatedJobs"] = []fields{{"name": k.podSetName(), "replicas": j.size, "template": fields{"spec": fields{"template": podTemplate()}}}}
		status["replicatedJobsStatus"], status["restarts"] = jobs, j.restarts
	case trainJob:
		status["jobsStatus"] = jobs
	default:
		spec["parallelism"] = j.size
		status["active"], status["ready"], status["succeeded"], status["failed"] = j.active, j.ready, j.done, failed+j.restarts
	}
	return fields{"metadata": m, "spec": spec, "status": status}
}

func flavorName(i int) string { return fmt.Sprint("flavor", i) }

// publishFlavors gives every cluster's flavors the same names, and nodes of its own.
func (s *site) publishFlavors(now time.Time) {
	for i, model := range s.models {
		m := s.meta(flavorName(i), types.UID(model), now)
		m.Namespace = ""
		s.publish("resourceflavors", fields{"metadata": m, "spec": fields{"nodeLabels": fields{"cloud.google.com/gke-accelerator": model}}}, event{})
	}
}

func (wl *workload) publish(now time.Time) {
	of, k := wl.of, wl.of.job.kind
	admitted := !wl.admittedAt.IsZero()
	conditions := []metav1.Condition{
		condition(kueue.WorkloadQuotaReserved, !wl.reservedAt.IsZero(), "Queued", wl.reservedAt),
		condition(kueue.WorkloadAdmitted, admitted, "Admitted", latest(wl.admittedAt, wl.evictedAt)),
		condition(kueue.WorkloadEvicted, wl.eviction != "", wl.eviction, wl.evictedAt),
		condition(kueue.WorkloadFinished, wl.finish != "", wl.finish, wl.finishedAt),
	}
	if k == podGroup && of.job.waitsForPods && wl.owned() && of.runsHere() {
		conditions = append(conditions, condition(kueue.WorkloadPodsReady, of.ready > 0, "Checked", wl.writtenAt))
	}
	status := fields{"conditions": conditions, "clusterName": wl.placedOn, "nominatedClusterNames": wl.nominated, "schedulingStats": fields{"evictions": []fields{{"count": wl.evictions}}}}
	if !wl.reservedAt.IsZero() {
		status["admission"] = fields{"podSetAssignments": []fields{{"name": k.podSetName(), "count": wl.pods(), "flavors": map[corev1.ResourceName]string{gpu: flavorName(wl.flavor)}}}}
	}
	if !of.runsHere() {
		check := fields{"name": "multikueue", "state": kueue.CheckStatePending}
		if admitted {
			check["state"], check["lastTransitionTime"] = kueue.CheckStateReady, wl.admittedAt
		}
		status["admissionChecks"] = []fields{check}
	}
	spec := fields{"active": !wl.deactivated, "podSets": []fields{{"name": k.podSetName(), "count": wl.pods(), "template": podTemplate()}}}

	e := event{gone: !wl.deletedAt.IsZero()}
	if k == podGroup && !of.createdAt.IsZero() {
		e.facts = of.shows()
	} else if of == of.job.source && k != trainJob {
		e.facts = []fact{{of, tied}}
	}
	wl.report(of.site.publish("workloads", fields{"metadata": wl.meta(), "spec": spec, "status": status}, e), e.gone, now)
}

func (wl *workload) meta() metav1.ObjectMeta {
	of, k := wl.of, wl.of.job.kind
	m := of.site.meta(of.job.workloadName(wl.group), wl.uid, wl.createdAt)
	if m.ManagedFields = writtenAt(wl.writtenAt); of != of.job.source {
		m.Labels = map[string]string{kueue.MultiKueueOriginLabel: origin}
	}
	if k == podGroup {
		m.Annotations = map[string]string{"kueue.x-k8s.io/is-group-workload": "true"}
	}
	if k == leaderWorkerSet {
		m.Annotations = map[string]string{
			"kueue.x-k8s.io/job-owner-gvk": k.groupVersion().WithKind(string(k)).String(), "kueue.x-k8s.io/job-owner-name": name,
			"kueue.x-k8s.io/component-workload-index": wl.groupName(),
		}
	}
	switch {
	case !wl.owned():
	case k == podGroup, k == leaderWorkerSet && of != of.job.source:
		m.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: name + "-0", UID: wl.uid + "-pod"}}
	default:
		m.OwnerReferences = k.reference(of.deliveredUID(), k != leaderWorkerSet)
	}
	return m
}
