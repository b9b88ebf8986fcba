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
	// SourceNameLabel holds its name, cut to 63 characters.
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
	// ConditionPodProblem is true while a spoke reports that the pods of the run's present copy are
	// missing, stuck or misplaced. Its reason is the spoke's.
	ConditionPodProblem = "PodProblem"
	// ConditionDeactivatedByKueue is true while Kueue itself has deactivated the Workload, so that the run
	// will not resume unaided. Its reason is Kueue's.
	ConditionDeactivatedByKueue = "DeactivatedByKueue"
	// ConditionRanAgainAfterFinish is true if a copy finished and Kueue then ran the job again.
	ConditionRanAgainAfterFinish = "RanAgainAfterFinish"
	// ConditionFinishedWithoutRunning is true if the manager reports a result, but no copy started.
	ConditionFinishedWithoutRunning = "FinishedWithoutRunning"
	// ConditionExported is true if the canonical attempt has its run in ML Diagnostics, and nothing
	// is wrong with another's. It is absent if the run is not exported.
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

// The hub's own reasons. Those that begin with JobSet have the kind's own name for another kind, as
// in RayJobDeleted.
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

// FromReport reports whether no hub saw the run's job, so that it is known only by its copies.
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

	// createdAt is the source's creationTimestamp. For a kind that is known only by its Workloads, it
	// is the first one's. Without a uid, it is that of the copy that the run was made from.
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

	// message explains the phase to a person. A change to it alone is written at most once a minute.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Message string `json:"message,omitempty"`

	// waitingFor lists the workers that the run waits for, if its message quotes them or no copy has
	// started on the one that Kueue chose.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	WaitingFor []WorkerWait `json:"waitingFor,omitempty"`

	// explainedAt is when the phase, reason or message last changed.
	// +optional
	ExplainedAt *metav1.Time `json:"explainedAt,omitempty"`

	// endedAt is when the run became final.
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`

	// endUnseen is true if the job was deleted while the hub was not watching. It then went at some
	// time from lastSeenAt to endedAt.
	// +optional
	EndUnseen bool `json:"endUnseen,omitempty"`

	// lastSeenAt is the lower bound of an end that was unseen.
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

	// runID is the run ID of the canonical attempt. It is empty while unknown.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	RunID string `json:"runID,omitempty"`

	// links are pages about the canonical attempt.
	// +optional
	Links Links `json:"links,omitzero"`

	// queue is the LocalQueue that the job was submitted to.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Queue string `json:"queue,omitempty"`

	// workloadName names the Workload that the job owns. It ties the copies to this run.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	WorkloadName string `json:"workloadName,omitempty"`

	// labels are 64 of the job's labels at most: the hub's teamLabels, then the first by key.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// namespaceLabels are those of the hub's teamLabels that the namespace had while the run lasted.
	// Each stands in for a label that the job lacks.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`

	// labelChanges say what those two were before, oldest first, so that a new label moves no earlier
	// hour. The MLRun has the latest 8, and the history has all.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	LabelChanges []LabelChange `json:"labelChanges,omitempty"`

	// user is who submitted the job. It is known only where runhub's admission policy has stamped it.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	User string `json:"user,omitempty"`

	// diagnostics is what the job asks for in ML Diagnostics.
	// +optional
	Diagnostics Diagnostics `json:"diagnostics,omitzero"`

	// checkpointInterval is the value of the job's annotation runhub.dev/checkpoint-interval.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	CheckpointInterval string `json:"checkpointInterval,omitempty"`

	// notify is the value of the job's annotation runhub.dev/notify: the names of destinations, between commas.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Notify string `json:"notify,omitempty"`

	// podSets are what the job asks for. Each attempt has what it was given. Of more than 18, those
	// after the ninth are summed up by their requests, under the name "(others)".
	// +kubebuilder:validation:MaxItems=18
	// +listType=atomic
	// +optional
	PodSets []PodSet `json:"podSets,omitempty"`

	// attempts are the copies that started, oldest first. Beyond 32, ended ones are dropped from
	// the middle, and live on in totals.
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

// Settled reports whether the run is over, and none of its copies is left.
func (s *MLRunStatus) Settled() bool {
	return s.Phase.Final() && !slices.ContainsFunc(s.Attempts, func(a Attempt) bool { return a.Open() })
}

// LabelChange is a change to the labels that say who pays for a run.
type LabelChange struct {
	// at is when a hub saw it. The new labels count from then.
	At metav1.Time `json:"at"`

	// previous has the earlier value of each label that changed. It is empty for one that was added.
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

	// diagnostics is the page of its run in ML Diagnostics.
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

	// seconds is the time from start to end without pauses, summed over those for which it is known.
	// +optional
	Seconds int64 `json:"seconds,omitempty"`

	// devices is what they held in those seconds. Without it, that was the run's podSets.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Devices []DeviceTime `json:"devices,omitempty"`

	// untimed is how many are missing from seconds.
	// +optional
	Untimed int32 `json:"untimed,omitempty"`

	// from is when the first of them began. Without it, the run's own start is the bound.
	// +optional
	From *metav1.Time `json:"from,omitempty"`

	// until is when the last of them ended. Without it, the run's own end is the bound.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`

	// through is when the latest of them was created. Evidence of a copy that is no newer is
	// ignored, since it may have been counted already.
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

// ExportPending is the only reason of a false Exported condition that is no cause for concern.
const ExportPending = "Pending"

// NotifyAnnotation on a job names the destinations that are to be told of it.
const NotifyAnnotation = "runhub.dev/notify"
