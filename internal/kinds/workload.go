package kinds

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	kueueconstants "sigs.k8s.io/kueue/pkg/controller/constants"
	podconstants "sigs.k8s.io/kueue/pkg/controller/jobs/pod/constants"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

const workloadKind = "Workload"

// WorkloadKind returns the kind of Kueue's Workloads. It is also the kind of a job that has no object of
// its own, such as a pod group.
func WorkloadKind() schema.GroupKind { return kueue.GroupVersion.WithKind(workloadKind).GroupKind() }

// WorkloadResource returns the API resource of Kueue's Workloads.
func WorkloadResource() schema.GroupResource {
	return kueue.GroupVersion.WithResource("workloads").GroupResource()
}

// FlavorResource returns the API resource of Kueue's ResourceFlavors.
func FlavorResource() schema.GroupResource {
	return kueue.GroupVersion.WithResource("resourceflavors").GroupResource()
}

// InKueueVersions returns a kind of Kueue's in the versions that runhub reads, the preferred one first.
func InKueueVersions(kind watch.Kind) (versions []watch.Kind) {
	for _, kind.Resource.Version = range []string{"v1beta2", "v1beta1"} {
		versions = append(versions, kind)
	}
	return versions
}

// Workloads is the watch of Workloads. It keeps the labels of those that stand in for a job.
func Workloads() watch.Kind {
	shapes := model.NewShapes()
	return watch.Reducing(workloadKind, kueue.GroupVersion.WithResource(WorkloadResource().Resource), func(full *object[workloadSpec, workloadStatus]) *model.Workload {
		wl := reduceWorkload(full)
		wl.PodSets, wl.Assigned = shapes.PodSets(wl.PodSets), shapes.PodSets(wl.Assigned)
		if For(wl.Owner.Kind).FromWorkloads {
			wl.Labels = full.Labels
		}
		return wl
	})
}

// Flavors is the watch of ResourceFlavors.
func Flavors() watch.Kind {
	type spec struct {
		NodeLabels map[string]string `json:"nodeLabels"`
	}
	return watch.Reducing("ResourceFlavor", kueue.GroupVersion.WithResource(FlavorResource().Resource), func(full *object[spec, struct{}]) *model.Flavor {
		flavor := &model.Flavor{ObjectMeta: model.Identity(&full.ObjectMeta)}
		flavor.Labels = full.Spec.NodeLabels
		return flavor
	})
}

// AddFlavorLabels adds to labels the node labels of each ResourceFlavor that the grants name, as the cluster defines it.
func AddFlavorLabels(labels model.FlavorLabels, cluster watch.Source, grants []model.Grant) model.FlavorLabels {
	if labels == nil {
		labels = model.FlavorLabels{}
	}
	flavors := watch.NewFeed[*model.Flavor](cluster.Informer(FlavorResource()))
	for _, grant := range grants {
		for _, set := range grant.PodSets {
			for _, name := range set.Flavors {
				if flavor, found := flavors.Get("", name); found {
					labels[name] = flavor.Labels
				}
			}
		}
	}
	return labels
}

// workloadSpec and workloadStatus are alike in both of Kueue's API versions.
type workloadSpec struct {
	Active  *bool  `json:"active"`
	Queue   string `json:"queueName"`
	PodSets []struct {
		Name     string `json:"name"`
		Count    int32  `json:"count"`
		Template struct {
			Spec podDemands `json:"spec"`
		} `json:"template"`
	} `json:"podSets"`
}

type workloadStatus struct {
	Conditions      []metav1.Condition          `json:"conditions"`
	ClusterName     string                      `json:"clusterName"`
	Nominated       []string                    `json:"nominatedClusterNames"`
	AdmissionChecks []kueue.AdmissionCheckState `json:"admissionChecks"`
	SchedulingStats kueue.SchedulingStats       `json:"schedulingStats"`
	ReclaimablePods []kueue.ReclaimablePod      `json:"reclaimablePods"`
	Admission       struct {
		PodSets []podSetAssignment `json:"podSetAssignments"`
	} `json:"admission"`
}

type podSetAssignment struct {
	Name          string                         `json:"name"`
	Count         *int32                         `json:"count"`
	Flavors       map[corev1.ResourceName]string `json:"flavors"`
	ResourceUsage corev1.ResourceList            `json:"resourceUsage"`
}

func reduceWorkload(full *object[workloadSpec, workloadStatus]) *model.Workload {
	m, status := &full.ObjectMeta, &full.Status
	wl := &model.Workload{
		ObjectMeta: model.Identity(m), Owner: jobOf(m, status), Origin: m.Labels[kueue.MultiKueueOriginLabel], Adopted: len(m.OwnerReferences) > 0,
		Group: model.Clip(m.Annotations[kueueconstants.ComponentWorkloadIndexAnnotation], model.MaxLabelValue), Queue: full.Spec.Queue,
		WrittenAt: model.WrittenAt(m), Deactivated: !ptr.Deref(full.Spec.Active, true), ClusterName: status.ClusterName, Nominated: status.Nominated,
		Eviction: trueCondition(status.Conditions, kueue.WorkloadEvicted), Finish: finishOf(m, status.Conditions), HasChecks: len(status.AdmissionChecks) > 0,
	}
	if reserved := meta.FindStatusCondition(status.Conditions, kueue.WorkloadQuotaReserved); reserved != nil && reserved.Status == metav1.ConditionTrue {
		wl.ReservedAt = reserved.LastTransitionTime.Time
	} else if reserved != nil && reserved.Reason != "PendingEvaluation" {
		// With its gate UnadmittedWorkloadsObservability, Kueue has the finer reasons.
		wl.Obstacle, wl.Inadmissible = model.Clip(reserved.Message, model.MaxQuote), slices.Contains([]string{kueue.WorkloadInadmissible, "Misconfigured", "Suspended"}, reserved.Reason)
	}
	if evicted := meta.FindStatusCondition(status.Conditions, kueue.WorkloadEvicted); evicted != nil && evicted.Status == metav1.ConditionFalse && evicted.Message != "" {
		wl.PastEviction = &model.Condition{Message: model.Clip(strings.TrimPrefix(evicted.Message, "Previously: "), model.MaxQuote), At: evicted.LastTransitionTime.Time}
	}
	wl.DeactivatedFor = deactivatedFor(wl, status.Conditions)
	if admitted := meta.FindStatusCondition(status.Conditions, kueue.WorkloadAdmitted); admitted != nil && admitted.Status == metav1.ConditionTrue {
		wl.AdmittedAt = admitted.LastTransitionTime.Time
	} else if admitted != nil {
		wl.ReleasedAt = admitted.LastTransitionTime.Time
	}
	if ready := meta.FindStatusCondition(status.Conditions, kueue.WorkloadPodsReady); ready != nil {
		wl.PodsReady = ready.Status
	}
	for _, check := range status.AdmissionChecks {
		if check.State == kueue.CheckStateRejected || check.State == kueue.CheckStateRetry {
			wl.Objection = model.Clip(check.Message, model.MaxQuote)
		}
		if check.State == kueue.CheckStateReady {
			wl.CheckedAt = model.Later(wl.CheckedAt, check.LastTransitionTime.Time)
		} else if wl.Obstacle == "" && !wl.ReservedAt.IsZero() && check.Message != "" {
			wl.Obstacle = model.Clip(fmt.Sprintf("admission check %s is %s: %s", check.Name, check.State, check.Message), model.MaxQuote)
		}
	}
	for _, eviction := range status.SchedulingStats.Evictions {
		wl.Evictions += eviction.Count
	}
	readPodSets(wl, &full.Spec, status)
	return wl
}

// deactivatedFor returns why Kueue deactivated a Workload. The reason is in the eviction or, if the
// Workload was evicted already, in its DeactivationTarget condition.
func deactivatedFor(wl *model.Workload, conditions []metav1.Condition) v1alpha1.Reason {
	if !wl.Deactivated {
		return ""
	}
	if target := trueCondition(conditions, kueue.WorkloadDeactivationTarget); target != nil {
		return target.Reason
	}
	if wl.Eviction != nil {
		if cause, found := strings.CutPrefix(string(wl.Eviction.Reason), kueue.WorkloadDeactivated+"DueTo"); found {
			return v1alpha1.Reason(cause)
		}
	}
	return ""
}

func readPodSets(wl *model.Workload, spec *workloadSpec, status *workloadStatus) {
	for i := range min(len(spec.PodSets), maxPodSets) {
		set := &spec.PodSets[i]
		asked := podSet(set.Name, int64(set.Count), set.Template.Spec.asPodSpec())
		wl.PodSets = append(wl.PodSets, asked)
		needed := asked.Pods
		if j := slices.IndexFunc(status.ReclaimablePods, func(pods kueue.ReclaimablePod) bool { return string(pods.Name) == set.Name }); j >= 0 {
			needed -= int64(status.ReclaimablePods[j].Count)
		}
		wl.Pods = append(wl.Pods, podCount(set.Name, needed))
		if j := slices.IndexFunc(status.Admission.PodSets, func(a podSetAssignment) bool { return a.Name == set.Name }); j >= 0 {
			asked = assigned(asked, &status.Admission.PodSets[j])
		}
		if !wl.AdmittedAt.IsZero() {
			wl.Assigned = append(wl.Assigned, asked)
		}
	}
}

// jobOf finds a Workload's job in the order in which Kueue does (multikueue/workload.go, adapter).
func jobOf(m *metav1.ObjectMeta, status *workloadStatus) model.Owner {
	if version, kind, found := strings.Cut(m.Annotations[kueueconstants.JobOwnerGVKAnnotation], ", Kind="); found {
		owner := model.Owner{Kind: schema.FromAPIVersionAndKind(version, kind).GroupKind(), Name: m.Annotations[kueueconstants.JobOwnerNameAnnotation]}
		owner.UID = types.UID(m.Labels[kueueconstants.JobUIDLabel])
		for i := range m.OwnerReferences {
			if candidate := ownerOf(&m.OwnerReferences[i]); candidate.Kind == owner.Kind && candidate.Name == owner.Name {
				owner = candidate
			}
		}
		return owner
	}
	itself := model.Owner{Kind: WorkloadKind(), Name: m.Name, UID: m.UID}
	switch controller := metav1.GetControllerOfNoCopy(m); {
	case m.Annotations[podconstants.IsGroupWorkloadAnnotationKey] == podconstants.IsGroupWorkloadAnnotationValue:
		return itself // Every pod of the group owns the Workload, and none controls it.
	case len(m.OwnerReferences) > 0:
		// A Workload that another Workload owns is a variant for concurrent admission. Its owner stands for it, so
		// it has no job.
		if owner := ownerOf(cmp.Or(controller, &m.OwnerReferences[0])); owner.Kind != WorkloadKind() {
			return owner
		}
	// A Workload made by hand holds quota too, so it counts as a job. A Workload that a job has left behind,
	// or is about to adopt, belongs to that job instead.
	case m.Labels[kueueconstants.JobUIDLabel] == "" && m.Labels[kueue.MultiKueueOriginLabel] == "" && meta.FindStatusCondition(status.Conditions, kueue.WorkloadAdmitted) != nil:
		return itself
	}
	return model.Owner{}
}

// finishOf corrects the reason of a pod group that has failed. Kueue finishes it as Succeeded, and only
// the message says how many of its pods did (jobs/pod/pod_controller.go, Finished).
func finishOf(m *metav1.ObjectMeta, conditions []metav1.Condition) *model.Condition {
	finish := trueCondition(conditions, kueue.WorkloadFinished)
	if finish != nil && finish.Reason == kueue.WorkloadFinishedReasonSucceeded && metav1.HasAnnotation(*m, podconstants.IsGroupWorkloadAnnotationKey) {
		var succeeded, all int
		if _, err := fmt.Sscanf(finish.Message, "Pods succeeded: %d/%d", &succeeded, &all); err == nil && succeeded < all {
			finish.Reason = kueue.WorkloadFinishedReasonFailed
		}
	}
	return finish
}

// AsJob returns the Job that a Workload stands in for, whose owner has no adapter.
func AsJob(wl *model.Workload, owner model.Owner) *model.Job {
	job := &model.Job{
		ObjectMeta: wl.ObjectMeta, Kind: owner.Kind, RunsAs: owner.Kind, StandsFor: cmp.Or(owner.UID, wl.UID),
		Origin: wl.Origin, PrebuiltWorkload: wl.Name, Queue: wl.Queue, PodSets: wl.PodSets,
	}
	job.Name, job.WrittenAt, job.Pods = owner.Name, wl.WrittenAt, wl.Pods
	for _, set := range wl.PodSets {
		job.FirstPods = append(job.FirstPods, podCount(set.Name, set.Pods))
	}
	// Each eviction and each admission counts as a generation, as a job's suspension and resumption do.
	job.Suspended, job.ReadinessUnknown = wl.AdmittedAt.IsZero(), wl.PodsReady == ""
	job.Suspension = spoke.SuspendChange{At: metav1.NewTime(wl.AdmittedAt), Generation: 2*int64(wl.Evictions) + 2}
	if job.Suspended {
		job.Suspension = spoke.SuspendChange{Suspended: true, At: metav1.NewTime(cmp.Or(wl.ReleasedAt, wl.CreationTimestamp.Time)), Generation: job.Suspension.Generation - 1}
	} else if wl.Eviction != nil {
		job.Suspension.Generation -= 2 // Kueue has counted the eviction, and waits for the pods to stop.
	}
	// Several workers can admit a Workload at once. Only on the worker that wins does the Workload get a job, and so an owner.
	if !job.Suspended && (wl.Origin == "" || wl.Adopted || wl.PodsReady != "") {
		if job.Active = 1; wl.PodsReady == metav1.ConditionTrue {
			job.Ready = 1
		}
	}
	// A job's result and end time come from the cluster where it ran, since the manager's Workload finishes
	// later than a worker's.
	ranHere := !job.Suspended && wl.ClusterName == ""
	if finish := wl.Finish; ranHere && wl.HasResult() {
		job.Result, job.FinishedAt = v1alpha1.Result{Phase: v1alpha1.Phase(finish.Reason), Reason: finish.Reason, Message: finish.Message}, finish.At
	}
	if finish := wl.Finish; finish != nil && (finish.Reason == kueue.WorkloadSliceReplaced || finish.Reason == kueue.WorkloadFinishedReasonOutOfSync) {
		job.ReplacedAt = finish.At
	}
	return job
}
