package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Labels of an MLRun.
const (
	// SourceUIDLabel holds the UID of the manager's job.
	SourceUIDLabel = "runhub.dev/source-uid"
	// SourceNameLabel holds the name of the manager's job, cut to 63 characters.
	SourceNameLabel = "runhub.dev/source-name"
)

// SubmitterAnnotation on a job names the user who created it. The admission policy SubmitterPolicy
// sets it, and keeps anybody from changing it.
const (
	SubmitterAnnotation = "runhub.dev/submitted-by"
	SubmitterPolicy     = "runhub-submitter"
)

// Condition types of an MLRun. One that is absent is false.
const (
	// ConditionFinished is true once the phase is final.
	ConditionFinished = "Finished"
	// ConditionStrayCopy is true while a copy that nobody waits for holds resources on a worker.
	ConditionStrayCopy = "StrayCopy"
	// ConditionPodProblem is true while a spoke reports that the pods of the run's current copy are missing,
	// stuck or misplaced. The condition's reason is the problem that the spoke reported.
	ConditionPodProblem = "PodProblem"
	// ConditionDeactivatedByKueue is true while Kueue itself has deactivated the Workload, so that the run
	// will not resume until somebody acts. The condition's reason comes from Kueue.
	ConditionDeactivatedByKueue = "DeactivatedByKueue"
	// ConditionRanAgainAfterFinish is true if a copy finished and Kueue then ran the job again.
	ConditionRanAgainAfterFinish = "RanAgainAfterFinish"
	// ConditionFinishedWithoutRunning is true if the manager reports a result, but no copy started.
	ConditionFinishedWithoutRunning = "FinishedWithoutRunning"
	// ConditionExported is true if the canonical attempt has a cloud run in ML Diagnostics, and no other
	// attempt's export has a problem. It is absent if the run is not exported.
	ConditionExported = "Exported"
)

// Phase is where a run stands.
type Phase string

// The phases of a run. The last three are final.
const (
	PhaseQueued      Phase = "Queued"
	PhaseDispatching Phase = "Dispatching"
	PhaseStarting    Phase = "Starting"
	PhaseRunning     Phase = "Running"
	PhaseRequeued    Phase = "Requeued"
	PhaseSuspended   Phase = "Suspended"
	PhaseSucceeded   Phase = "Succeeded"
	PhaseFailed      Phase = "Failed"
	PhaseCancelled   Phase = "Cancelled"
)

// Final reports whether the run is over.
func (p Phase) Final() bool {
	return p == PhaseSucceeded || p == PhaseFailed || p == PhaseCancelled
}

// Reason says why a run is in its phase. Besides the constants here, Kueue's and the job's own
// reasons are passed on.
type Reason string

// The hub's own reasons. For a job of another kind, that kind's name replaces the prefix JobSet, as in
// RayJobDeleted.
const (
	ReasonWaitingForWorkload  Reason = "WaitingForWorkload"
	ReasonTooManyPodSets      Reason = "TooManyPodSets"
	ReasonInadmissible        Reason = "Inadmissible"
	ReasonWaitingForQuota     Reason = "WaitingForQuota"
	ReasonWaitingForAdmission Reason = "WaitingForAdmission"
	ReasonWaitingForWorker    Reason = "WaitingForWorker"
	ReasonNotAdmittedByWorker Reason = "NotAdmittedByWorker"
	ReasonWorkloadNotCopied   Reason = "WorkloadNotCopied"
	ReasonCopyNotCreated      Reason = "CopyNotCreated"
	ReasonOutOfSync           Reason = "OutOfSync"
	ReasonNameTakenOnWorker   Reason = "NameTakenOnWorker"
	ReasonNoMultiKueueCheck   Reason = "NoMultiKueueCheck"
	ReasonWaitingForPods      Reason = "WaitingForPods"
	ReasonRestarting          Reason = "Restarting"
	ReasonJobsReady           Reason = "JobsReady"
	ReasonPodsReady           Reason = "PodsReady"
	ReasonAdmitted            Reason = "Admitted"
	ReasonAwaitingResult      Reason = "AwaitingResult"
	ReasonCopySuspended       Reason = "CopySuspended"
	ReasonCopyDeleted         Reason = "CopyDeleted"
	ReasonDeactivated         Reason = "Deactivated"
	ReasonJobSetSuspended     Reason = "JobSetSuspended"
	ReasonJobSetDeleted       Reason = "JobSetDeleted"
	ReasonOutcomeUnknown      Reason = "OutcomeUnknown"
)

// MLRun is the record of one job submitted to the manager: where it ran, how often, what it held and
// how it ended. It outlives the job. Only the hub writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=runhub
// +kubebuilder:printcolumn:name="JobSet",type=string,JSONPath=`.spec.source.name`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.status.cluster`
// +kubebuilder:printcolumn:name="Attempts",type=integer,JSONPath=`.status.totals.attempts`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.spec.source.createdAt`
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.source.kind`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`,priority=1
// +kubebuilder:printcolumn:name="Queue",type=string,JSONPath=`.status.queue`,priority=1
// +kubebuilder:selectablefield:JSONPath=`.spec.source.name`
// +kubebuilder:selectablefield:JSONPath=`.spec.source.uid`
// +kubebuilder:selectablefield:JSONPath=`.spec.source.kind`
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:selectablefield:JSONPath=`.status.cluster`
// +kubebuilder:selectablefield:JSONPath=`.status.queue`
// +kubebuilder:selectablefield:JSONPath=`.status.runID`
type MLRun struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what the run is a record of.
	Spec MLRunSpec `json:"spec"`

	// status is what the hub has learnt.
	// +kubebuilder:default={}
	// +optional
	Status MLRunStatus `json:"status"`
}

// FromReport reports whether the run was made from a spoke's report on a copy, because no hub saw the
// job on the manager.
func (r *MLRun) FromReport() bool { return r.Spec.Source.UID == "" }

// MLRunSpec says what a run is a record of.
type MLRunSpec struct {
	// source is the object that was submitted to the manager.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="source is immutable"
	Source Source `json:"source"`

	// local is true if the job runs on the manager itself, not through MultiKueue.
	// +optional
	Local bool `json:"local,omitempty"`
}

// Source identifies an object in the MLRun's namespace on the manager.
type Source struct {
	// apiGroup is the source's API group.
	// +kubebuilder:validation:MaxLength=253
	APIGroup string `json:"apiGroup"`

	// kind is the source's kind, such as JobSet, Job or RayJob. For a pod group it is Workload.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// name is the source's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// uid is the source's UID. A recreated job has a new one, and so a new MLRun. It is empty if no
	// hub saw the job, and the run was made from a spoke's report.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	UID types.UID `json:"uid"`

	// createdAt is the source's creationTimestamp. For a kind that runhub follows only through its
	// Workloads, it is when the first Workload was created. If uid is empty, it is when the copy in the
	// spoke's report was created.
	CreatedAt metav1.Time `json:"createdAt"`
}

// MLRunStatus is what the hub has learnt about a run.
type MLRunStatus struct {
	// phase is Queued, Dispatching, Starting, Running, Requeued or Suspended, and finally
	// Succeeded, Failed or Cancelled.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// reason is one word on why the run is in this phase.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Reason Reason `json:"reason,omitempty"`

	// message explains the phase to a person. If nothing else changes, the hub usually updates it at most
	// once a minute.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Message string `json:"message,omitempty"`

	// waitingFor lists the workers that the run is waiting for, each with a reason. Before Kueue chooses a
	// worker, these are the candidates on which the dispatch is stuck. Afterwards, it is the chosen worker,
	// until a copy starts there.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	WaitingFor []WorkerWait `json:"waitingFor,omitempty"`

	// explainedAt is when the phase, reason or message last changed.
	// +optional
	ExplainedAt *metav1.Time `json:"explainedAt,omitempty"`

	// endedAt is when the run reached a final phase.
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`

	// endUnseen is true if the job was deleted while the hub was not watching. The deletion then happened
	// between lastSeenAt and endedAt.
	// +optional
	EndUnseen bool `json:"endUnseen,omitempty"`

	// lastSeenAt is the earliest time at which the job can have been deleted. It is set only if endUnseen is
	// true.
	// +optional
	LastSeenAt *metav1.Time `json:"lastSeenAt,omitempty"`

	// canonicalAttempt is the number of the attempt that stands for the run: the current one while
	// it runs, and in the end the one whose result the manager took.
	// +optional
	CanonicalAttempt int32 `json:"canonicalAttempt,omitempty"`

	// cluster is the MultiKueueCluster of the canonical attempt. Before the first attempt it is the worker
	// that Kueue has chosen, if any. It is empty for a local run.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// runID is the canonical attempt's run ID in ML Diagnostics. It is empty while unknown.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	RunID string `json:"runID,omitempty"`

	// links lead to pages about the canonical attempt in the Google Cloud console.
	// +optional
	Links Links `json:"links,omitzero"`

	// queue is the LocalQueue that the job was submitted to.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Queue string `json:"queue,omitempty"`

	// workloadName names the Workload that the job owns. The hub uses it to match copies to this run.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	WorkloadName string `json:"workloadName,omitempty"`

	// labels are the job's labels. If the job has more than 64, the hub keeps those that its configuration
	// lists in teamLabels, and then the first in order of key.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// namespaceLabels are the labels that the job's namespace had while the run lasted, limited to the keys
	// in the hub's teamLabels. Each one applies only if the job has no label with that key.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`

	// labelChanges record the earlier values of labels and namespaceLabels, oldest first, so that past hours
	// stay billed to the labels of their time. The MLRun keeps the latest 8 changes, and the hub's history
	// keeps all.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	LabelChanges []LabelChange `json:"labelChanges,omitempty"`

	// user is who submitted the job. It is known only if runhub's admission policy recorded the user in the
	// job's annotation runhub.dev/submitted-by.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	User string `json:"user,omitempty"`

	// diagnostics says how the job wants its cloud runs to appear in ML Diagnostics.
	// +optional
	Diagnostics Diagnostics `json:"diagnostics,omitzero"`

	// checkpointInterval is the value of the job's annotation runhub.dev/checkpoint-interval.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	CheckpointInterval string `json:"checkpointInterval,omitempty"`

	// notify is the value of the job's annotation runhub.dev/notify, which is a comma-separated list of
	// destinations for notifications.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Notify string `json:"notify,omitempty"`

	// podSets are the pods and resources that the job asks for. Each attempt's allocations say what it was
	// granted. If the job has more than 18 pod sets, those after the ninth are merged, by their requests,
	// into entries named "(others)".
	// +kubebuilder:validation:MaxItems=18
	// +listType=atomic
	// +optional
	PodSets []PodSet `json:"podSets,omitempty"`

	// attempts are the copies that started, oldest first. If there are more than 32, ended attempts are
	// dropped from the middle of the list, and summed up in totals.trimmed.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Attempts []Attempt `json:"attempts,omitempty"`

	// totals count over the run's whole life, dropped attempts included.
	// +kubebuilder:default={}
	// +optional
	Totals Totals `json:"totals"`

	// conditions are Finished, StrayCopy, PodProblem, DeactivatedByKueue, RanAgainAfterFinish,
	// FinishedWithoutRunning and Exported. One that is absent is false.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// OutcomeKnown reports whether the run is over, and its phase will never change.
func (s *MLRunStatus) OutcomeKnown() bool { return s.Phase.Final() && s.Reason != ReasonOutcomeUnknown }

// Canonical returns the attempt that stands for the run, or nil before the first.
func (s *MLRunStatus) Canonical() *Attempt {
	for i := range s.Attempts {
		if s.Attempts[i].Number == s.CanonicalAttempt {
			return &s.Attempts[i]
		}
	}
	return nil
}

// Settled reports whether the run is over, and all its attempts have ended.
func (s *MLRunStatus) Settled() bool {
	return s.Phase.Final() && !slices.ContainsFunc(s.Attempts, func(a Attempt) bool { return a.Open() })
}

// LabelChange is a change to the labels that say who pays for a run.
type LabelChange struct {
	// at is when a hub saw the change. The new labels apply from that time.
	At metav1.Time `json:"at"`

	// previous has the earlier value of each label that changed. The value is empty for a label that was
	// added.
	Previous map[string]string `json:"previous"`
}

// WorkerWait is a worker that a run waits for.
type WorkerWait struct {
	// cluster is the MultiKueueCluster's name.
	// +kubebuilder:validation:MaxLength=256
	Cluster string `json:"cluster"`

	// reason is WorkloadNotCopied, NotAdmittedByWorker, NameTakenOnWorker, CopyNotCreated, CopySuspended or
	// WaitingForPods.
	// +kubebuilder:validation:MaxLength=128
	Reason Reason `json:"reason"`
}

// Links are pages in the Google Cloud console.
type Links struct {
	// jobSet is the page of a JobSet on the cluster where it ran.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	JobSet string `json:"jobSet,omitempty"`

	// diagnostics is the page of the canonical attempt's cloud run in ML Diagnostics.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Diagnostics string `json:"diagnostics,omitempty"`
}

// Totals count over a run's whole life.
type Totals struct {
	// attempts is how many attempts there have been.
	// +kubebuilder:default=0
	// +optional
	Attempts int32 `json:"attempts"`

	// evictions is how often Kueue evicted the Workload on the manager.
	// +optional
	Evictions int32 `json:"evictions,omitempty"`

	// trimmed sums up the attempts that were dropped from the list.
	// +optional
	Trimmed TrimmedAttempts `json:"trimmed,omitzero"`
}

// TrimmedAttempts sums up the attempts that were dropped from the list.
type TrimmedAttempts struct {
	// attempts is how many were dropped.
	Attempts int32 `json:"attempts"`

	// seconds is the total duration of the dropped attempts, without their pauses. It leaves out the
	// attempts that untimed counts.
	// +optional
	Seconds int64 `json:"seconds,omitempty"`

	// devices says which devices the dropped attempts held during that time. If it is empty, they held what
	// the run's podSets ask for.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Devices []DeviceTime `json:"devices,omitempty"`

	// untimed is how many dropped attempts are left out of seconds, because their times or devices are not
	// fully known.
	// +optional
	Untimed int32 `json:"untimed,omitempty"`

	// from is when the first dropped attempt began. If it is absent, the run's start is used in its place.
	// +optional
	From *metav1.Time `json:"from,omitempty"`

	// until is when the last dropped attempt ended. If it is absent, the run's end is used in its place.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`

	// through is when the copy of the latest dropped attempt was created. The hub adds no attempt for a copy
	// that was created at or before this time, since it may have counted that copy already.
	Through metav1.Time `json:"through"`
}

// MLRunList is a list of MLRuns.
//
// +kubebuilder:object:root=true
type MLRunList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MLRun `json:"items"`
}

// ExportPending is the reason of the Exported condition while the hub waits for a cloud run. Any other
// reason for a false Exported condition is a problem.
const ExportPending = "Pending"

// NotifyAnnotation on a job names the destinations that should get notifications about the job.
const NotifyAnnotation = "runhub.dev/notify"
