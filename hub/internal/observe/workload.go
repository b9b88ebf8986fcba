package observe

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	kueuev1beta1 "sigs.k8s.io/kueue/apis/kueue/v1beta1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Workload is a Kueue Workload of either API version.
type Workload struct {
	metav1.ObjectMeta

	// OwnerName and OwnerUID are those of the JobSet or Parent that controls it, if one does.
	OwnerName string
	OwnerUID  types.UID

	// PodSets are kept only for a Parent, which has none of its own.
	PodSets []v1alpha1.PodSet

	Deactivated bool
	ClusterName string
	Nominated   []string
	// ReservedAt and AdmittedAt are zero unless it holds quota, or is admitted, now.
	ReservedAt, AdmittedAt time.Time
	// CheckedAt is when an admission check last turned ready. MultiKueue's does so as it names the
	// worker, which is before the admission.
	CheckedAt time.Time
	// Obstacle is Kueue's account of why it has no quota, or of the admission check that it waits for.
	Obstacle string
	// Eviction and Finish are set while those conditions are true.
	Eviction, Finish *Condition
	Evictions        int32
}

// Clusters returns the workers that it names.
func (w *Workload) Clusters() []string {
	if w.ClusterName != "" {
		return []string{w.ClusterName}
	}
	return w.Nominated
}

func workloadV1beta2(wl *kueue.Workload) *Workload {
	reduced := workload(&wl.ObjectMeta, wl.Spec.Active, wl.Status.Conditions)
	reduced.ClusterName, reduced.Nominated = ptr.Deref(wl.Status.ClusterName, ""), wl.Status.NominatedClusterNames
	for i := 0; ownedByParent(&wl.ObjectMeta) && i < min(len(wl.Spec.PodSets), maxPodSets); i++ {
		set := &wl.Spec.PodSets[i]
		reduced.PodSets = append(reduced.PodSets, podSet(string(set.Name), int64(set.Count), &set.Template.Spec))
	}
	for _, check := range wl.Status.AdmissionChecks {
		reduced.noteCheck(string(check.Name), check.State, check.LastTransitionTime.Time, check.Message)
	}
	for _, eviction := range ptr.Deref(wl.Status.SchedulingStats, kueue.SchedulingStats{}).Evictions {
		reduced.Evictions += eviction.Count
	}
	return reduced
}

func workloadV1beta1(wl *kueuev1beta1.Workload) *Workload {
	reduced := workload(&wl.ObjectMeta, wl.Spec.Active, wl.Status.Conditions)
	reduced.ClusterName, reduced.Nominated = ptr.Deref(wl.Status.ClusterName, ""), wl.Status.NominatedClusterNames
	for i := 0; ownedByParent(&wl.ObjectMeta) && i < min(len(wl.Spec.PodSets), maxPodSets); i++ {
		set := &wl.Spec.PodSets[i]
		reduced.PodSets = append(reduced.PodSets, podSet(string(set.Name), int64(set.Count), &set.Template.Spec))
	}
	for _, check := range wl.Status.AdmissionChecks {
		reduced.noteCheck(string(check.Name), kueue.CheckState(check.State), check.LastTransitionTime.Time, check.Message)
	}
	for _, eviction := range ptr.Deref(wl.Status.SchedulingStats, kueuev1beta1.SchedulingStats{}).Evictions {
		reduced.Evictions += eviction.Count
	}
	return reduced
}

func workload(m *metav1.ObjectMeta, active *bool, conditions []metav1.Condition) *Workload {
	reduced := &Workload{
		ObjectMeta:  identity(m),
		Deactivated: !ptr.Deref(active, true),
		Eviction:    trueCondition(conditions, kueue.WorkloadEvicted),
		Finish:      trueCondition(conditions, kueue.WorkloadFinished),
	}
	if owner := controllingSource(m); owner != nil {
		reduced.OwnerName, reduced.OwnerUID = owner.Name, owner.UID
	}
	if reserved := meta.FindStatusCondition(conditions, kueue.WorkloadQuotaReserved); reserved != nil {
		if reserved.Status == metav1.ConditionTrue {
			reduced.ReservedAt = reserved.LastTransitionTime.Time
		} else {
			reduced.Obstacle = Clip(reserved.Message, maxMessage)
		}
	}
	if admitted := trueCondition(conditions, kueue.WorkloadAdmitted); admitted != nil {
		reduced.AdmittedAt = admitted.At
	}
	return reduced
}

func (w *Workload) noteCheck(name string, state kueue.CheckState, since time.Time, message string) {
	if state == kueue.CheckStateReady && since.After(w.CheckedAt) {
		w.CheckedAt = since
	}
	if w.Obstacle == "" && !w.ReservedAt.IsZero() && state != kueue.CheckStateReady && message != "" {
		w.Obstacle = Clip(fmt.Sprintf("admission check %s is %s: %s", name, state, message), maxMessage)
	}
}

func ownedByParent(m *metav1.ObjectMeta) bool {
	owner := controllingSource(m)
	return owner != nil && owner.Kind != JobSetKind
}
