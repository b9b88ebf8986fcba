package inventory

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/placement"
)

// prebuiltWorkloadKey is a label up to Kueue v0.17, and an annotation from v0.18.
const prebuiltWorkloadKey = "kueue.x-k8s.io/prebuilt-workload-name"

// JobSet is what the spoke keeps of a JobSet. It is shared, and never modified.
type JobSet struct {
	metav1.ObjectMeta

	// RunsHere is false if another controller, such as MultiKueue, manages it.
	RunsHere                 bool
	Origin, PrebuiltWorkload string
	// Parent is its controller, if it has one.
	Parent Parent
	// Wish is the value of its RepairAnnotation.
	Wish string

	// ShowsStart is true if its status proves that pods were made.
	ShowsStart, Ready bool
	// UnsuspendedAt is when it was last resumed or, if it never had to be, created.
	UnsuspendedAt time.Time
	Restarts      int32
	Result        v1alpha1.Result
}

// Parent names an object that has made a JobSet, such as a TrainJob.
type Parent struct {
	metav1.TypeMeta
	Name string
	UID  types.UID
}

// OriginOf returns the MultiKueue manager that sent an object, and the Workload that it was sent for.
func OriginOf(m *metav1.ObjectMeta) (origin, prebuiltWorkload string) {
	return m.Labels[kueue.MultiKueueOriginLabel], placement.Clip(cmp.Or(m.Annotations[prebuiltWorkloadKey], m.Labels[prebuiltWorkloadKey]), 253)
}

// ReduceJobSet keeps the fields that the spoke reads.
func ReduceJobSet(js *jobset.JobSet) *JobSet {
	reduced := &JobSet{
		ObjectMeta:    placement.Identity(&js.ObjectMeta),
		RunsHere:      ptr.Deref(js.Spec.ManagedBy, jobset.JobSetControllerName) == jobset.JobSetControllerName,
		Wish:          js.Annotations[v1alpha1.RepairAnnotation],
		ShowsStart:    js.Status.Restarts > 0,
		UnsuspendedAt: js.CreationTimestamp.Time,
		Restarts:      js.Status.Restarts,
	}
	reduced.Origin, reduced.PrebuiltWorkload = OriginOf(&js.ObjectMeta)
	if owner := metav1.GetControllerOfNoCopy(js); owner != nil {
		reduced.Parent = Parent{metav1.TypeMeta{APIVersion: owner.APIVersion, Kind: owner.Kind}, owner.Name, owner.UID}
	}
	for _, jobs := range js.Status.ReplicatedJobsStatus {
		reduced.ShowsStart = reduced.ShowsStart || jobs.Active+jobs.Ready+jobs.Succeeded+jobs.Failed > 0
		reduced.Ready = reduced.Ready || jobs.Ready > 0
	}
	if resumed := meta.FindStatusCondition(js.Status.Conditions, string(jobset.JobSetSuspended)); resumed != nil && resumed.Status == metav1.ConditionFalse {
		reduced.UnsuspendedAt = resumed.LastTransitionTime.Time
	}
	for _, c := range js.Status.Conditions {
		phase := map[string]v1alpha1.ResultPhase{string(jobset.JobSetCompleted): v1alpha1.Succeeded, string(jobset.JobSetFailed): v1alpha1.Failed}[c.Type]
		if phase != "" && c.Status == metav1.ConditionTrue && reduced.Result.Phase != v1alpha1.Failed {
			reduced.ShowsStart = true
			reduced.Result = v1alpha1.Result{Phase: phase, Reason: placement.Clip(c.Reason, 128), Message: placement.Clip(c.Message, 512), At: c.LastTransitionTime}
		}
	}
	return reduced
}

// Reference names a JobSet in an Event.
func Reference(namespace, name string, uid types.UID) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: jobset.GroupVersion.String(), Kind: "JobSet", Namespace: namespace, Name: name, UID: uid}
}

// Sighting is a JobSet's latest state, with what its earlier ones proved. A time is zero until the
// thing has happened.
type Sighting struct {
	*JobSet
	StartedAt, ReadyAt, DeletedAt time.Time
	// DeletionUnseen is true if only a later list revealed the deletion.
	DeletionUnseen bool
	FirstFailure   v1alpha1.PodFailure
}

type jobSetEntry struct {
	sighting Sighting
	jobs     map[types.UID]*jobEntry
	repairs  []v1alpha1.Repair // Those that are not on the report yet.
}

// Account is a snapshot of all that goes on one report.
type Account struct {
	// Sighting has no JobSet if the spoke has not seen it.
	Sighting
	// Assessed is false until each of its Jobs has been judged. Domains and Findings, which are in
	// order of Job, are incomplete until then.
	Assessed bool
	Domains  []v1alpha1.JobDomain
	Findings []placement.Finding
	Repairs  []v1alpha1.Repair
}

// FollowJobSets has changed called for every JobSet now, and for each one whose Account changes
// later. A change is urgent unless only its Jobs' placement has changed.
func (v *Inventory) FollowJobSets(changed func(key JobSetKey, urgent bool)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.jobSetChanged = changed
	for key := range v.jobSets {
		changed(key, true)
	}
}

// SetJobSet records a JobSet's new state, as SetPod does a pod's. A deleted one is kept until it
// is Recorded, because it can come and go before its report is written.
func (v *Inventory) SetJobSet(before, after *JobSet, deletionUnseen bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	js, now := cmp.Or(after, before), v.clock.Now()
	if !js.RunsHere {
		return
	}
	v.editJobSet(JobSetKey{js.Namespace, js.UID}, true, func(entry *jobSetEntry) {
		s := &entry.sighting
		if js.ShowsStart && s.StartedAt.IsZero() {
			if s.StartedAt = now; s.JobSet == nil {
				s.StartedAt = js.UnsuspendedAt
			}
		}
		if js.Ready && s.ReadyAt.IsZero() {
			s.ReadyAt = now
		}
		if after == nil {
			s.DeletedAt, s.DeletionUnseen = now, deletionUnseen
		}
		if s.JobSet == nil || s.Wish != js.Wish {
			for _, job := range entry.jobs {
				v.groupChanged(GroupOf(job.job))
			}
		}
		s.JobSet = js
	})
}

// noteFailure latches the first failure, since the pod may be gone a moment later.
func (v *Inventory) noteFailure(pod *placement.Pod) {
	if pod.Trouble == nil || pod.Trouble.Failure.Pod == "" {
		return
	}
	failure, key := pod.Trouble.Failure, JobSetKey{pod.Namespace, pod.JobSetUID}
	if failure.At.IsZero() {
		failure.At = metav1.NewTime(v.clock.Now())
	}
	if entry := v.jobSets[key]; entry == nil || entry.sighting.FirstFailure.Pod == "" || failure.At.Before(&entry.sighting.FirstFailure.At) {
		v.editJobSet(key, true, func(entry *jobSetEntry) { entry.sighting.FirstFailure = failure })
	}
}

// Account returns a snapshot.
func (v *Inventory) Account(key JobSetKey) Account {
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.jobSets[key]
	if entry == nil {
		return Account{}
	}
	account := Account{Sighting: entry.sighting, Assessed: true, Repairs: slices.Clone(entry.repairs)}
	for _, job := range entry.jobs {
		account.Assessed = account.Assessed && job.assessed
		account.Findings = append(account.Findings, job.findings...)
		if job.domain.Value != "" {
			account.Domains = append(account.Domains, v1alpha1.JobDomain{Job: job.job.Name, Domain: job.domain.Value})
		}
	}
	slices.SortFunc(account.Domains, func(a, b v1alpha1.JobDomain) int { return cmp.Compare(a.Job, b.Job) })
	slices.SortStableFunc(account.Findings, func(a, b placement.Finding) int { return cmp.Compare(a.Job, b.Job) })
	return account
}

// Recorded forgets what of an account is now on its report, and is needed for nothing else.
func (v *Inventory) Recorded(key JobSetKey, account Account) {
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.jobSets[key]
	if entry == nil {
		return
	}
	entry.repairs = entry.repairs[min(len(account.Repairs), len(entry.repairs)):]
	if !account.DeletedAt.IsZero() {
		entry.sighting, entry.repairs = Sighting{}, nil
	}
	v.dropIfEmpty(key, entry)
}

// Expire forgets the JobSets that were deleted before cutoff, and failures of pods whose JobSet never
// showed up. On a standby, nothing else would.
func (v *Inventory) Expire(cutoff time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for key, entry := range v.jobSets {
		s := entry.sighting
		if !s.DeletedAt.IsZero() && s.DeletedAt.Before(cutoff) || s.JobSet == nil && s.FirstFailure.At.Time.Before(cutoff) {
			entry.sighting, entry.repairs = Sighting{}, nil
			v.dropIfEmpty(key, entry)
		}
	}
}

func (v *Inventory) editJobSet(key JobSetKey, urgent bool, change func(*jobSetEntry)) {
	entry := v.jobSets[key]
	if entry == nil {
		entry = &jobSetEntry{jobs: map[types.UID]*jobEntry{}}
		v.jobSets[key] = entry
	}
	change(entry)
	v.dropIfEmpty(key, entry)
	if entry.sighting.JobSet != nil {
		v.jobSetChanged(key, urgent)
	}
}

func (v *Inventory) dropIfEmpty(key JobSetKey, entry *jobSetEntry) {
	if entry.sighting == (Sighting{}) && len(entry.jobs) == 0 {
		delete(v.jobSets, key)
	}
}
