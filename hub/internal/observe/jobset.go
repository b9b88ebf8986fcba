// Package observe reduces JobSets, and Kueue's and the spoke's objects, to the few fields that the hub reads.
//
// The reductions are informer transforms, so the caches never hold a pod template, and both of
// Kueue's API versions look alike from here on. The results are shared and never modified.
package observe

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Kueue does not export these from its API packages.
const (
	queueLabel = "kueue.x-k8s.io/queue-name"
	// prebuiltWorkloadKey is a label up to Kueue v0.17, and an annotation from v0.18.
	prebuiltWorkloadKey = "kueue.x-k8s.io/prebuilt-workload-name"
)

// The limits of the MLRun's schema for text that others wrote.
const (
	maxName    = 253
	maxReason  = 128
	maxMessage = 512
	maxLabels  = 64
)

// JobSet is a JobSet on the manager or on a worker, or a Parent seen as one.
type JobSet struct {
	metav1.ObjectMeta

	// ParentKind is set on a parent, and ParentUID on the JobSet that it has made.
	ParentKind schema.GroupKind
	ParentUID  types.UID

	ManagedBy        string
	Origin           string
	PrebuiltWorkload string
	Queue            string
	PodSets          []v1alpha1.PodSet
	Diagnostics      v1alpha1.Diagnostics

	// AcceleratorType is the one model that its node selectors name, if there is exactly one.
	AcceleratorType string

	Suspended bool
	// SuspendedAt is zero unless the status says suspended.
	SuspendedAt time.Time
	// UnsuspendedAt is when it was last resumed or, if it never had to be, created. It is zero
	// while the status says suspended.
	UnsuspendedAt time.Time
	// These count Jobs, not pods. Done ones have succeeded or failed.
	Active, Ready, Done int32
	Restarts            int32

	// Result is its terminal condition, and FinishedAt the time of that. Both are zero before then.
	Result     v1alpha1.Result
	FinishedAt time.Time
}

// Finished reports whether the JobSet is terminal.
func (j *JobSet) Finished() bool { return j.Result.Phase != "" }

// ShowsStart reports whether the status proves that pods were made. Counts go back to zero on a
// restart or a suspension, so a Sighting latches this.
func (j *JobSet) ShowsStart() bool {
	return j.Active+j.Ready+j.Done+j.Restarts > 0 || j.Finished()
}

// Copy reduces a worker's JobSet.
func Copy(js *jobset.JobSet) *JobSet {
	reduced := &JobSet{
		ObjectMeta:       identity(&js.ObjectMeta),
		ManagedBy:        ptr.Deref(js.Spec.ManagedBy, ""),
		Origin:           js.Labels[kueue.MultiKueueOriginLabel],
		PrebuiltWorkload: js.Labels[prebuiltWorkloadKey],
		Suspended:        ptr.Deref(js.Spec.Suspend, false),
		UnsuspendedAt:    js.CreationTimestamp.Time,
		Restarts:         js.Status.Restarts,
		AcceleratorType:  onlyModel(js.Spec.ReplicatedJobs),
	}
	if owner := controllingSource(&js.ObjectMeta); owner != nil && owner.Kind != JobSetKind && owner.Name == js.Name {
		reduced.ParentUID = owner.UID
	}
	if name := js.Annotations[prebuiltWorkloadKey]; name != "" {
		reduced.PrebuiltWorkload = Clip(name, maxName)
	}
	for _, jobs := range js.Status.ReplicatedJobsStatus {
		reduced.Active += jobs.Active
		reduced.Ready += jobs.Ready
		reduced.Done += jobs.Succeeded + jobs.Failed
	}
	if suspended := meta.FindStatusCondition(js.Status.Conditions, string(jobset.JobSetSuspended)); suspended != nil {
		reduced.UnsuspendedAt = suspended.LastTransitionTime.Time
		if suspended.Status != metav1.ConditionFalse {
			reduced.SuspendedAt, reduced.UnsuspendedAt = suspended.LastTransitionTime.Time, time.Time{}
		}
	}
	if end := trueCondition(js.Status.Conditions, string(jobset.JobSetFailed)); end != nil {
		reduced.Result, reduced.FinishedAt = v1alpha1.Result{Phase: v1alpha1.PhaseFailed, Reason: end.Reason, Message: end.Message}, end.At
	} else if end := trueCondition(js.Status.Conditions, string(jobset.JobSetCompleted)); end != nil {
		reduced.Result, reduced.FinishedAt = v1alpha1.Result{Phase: v1alpha1.PhaseSucceeded, Reason: end.Reason, Message: end.Message}, end.At
	}
	return reduced
}

// Source reduces a manager's JobSet, of which the record keeps a little more.
func Source(js *jobset.JobSet, teamLabels ...string) *JobSet {
	reduced := Copy(js)
	reduced.Queue = js.Labels[queueLabel]
	reduced.PodSets = podSets(js.Spec.ReplicatedJobs)
	reduced.Labels = firstLabels(js.Labels, teamLabels)
	reduced.Diagnostics = diagnostics(js)
	return reduced
}

func firstLabels(all map[string]string, teamLabels []string) map[string]string {
	if len(all) <= maxLabels {
		return all
	}
	first := map[string]string{}
	for _, key := range slices.Concat(teamLabels, slices.Sorted(maps.Keys(all))) {
		if value, found := all[key]; found && len(first) < maxLabels {
			first[key] = value
		}
	}
	return first
}

// Condition is a status condition, cut to size.
type Condition struct {
	Reason  v1alpha1.Reason
	Message string
	At      time.Time
}

func trueCondition(conditions []metav1.Condition, conditionType string) *Condition {
	found := meta.FindStatusCondition(conditions, conditionType)
	if found == nil || found.Status != metav1.ConditionTrue {
		return nil
	}
	return &Condition{
		Reason:  v1alpha1.Reason(Clip(found.Reason, maxReason)),
		Message: Clip(found.Message, maxMessage),
		At:      found.LastTransitionTime.Time,
	}
}

func identity(m *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID,
		ResourceVersion: m.ResourceVersion, CreationTimestamp: m.CreationTimestamp,
	}
}

// Clip cuts text to at most limit bytes, between characters, and marks the cut.
func Clip(text string, limit int) string {
	const mark = "..."
	if len(text) <= limit {
		return text
	}
	if limit < len(mark) {
		return mark[:limit]
	}
	end := limit - len(mark)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return strings.TrimSpace(text[:end]) + mark
}
