package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// JobSet returns the JobSet kind. The spoke repairs this kind, and a record that names no kind is about a JobSet.
func JobSet() Kind { return For(jobSetKind().GroupKind()) }

func jobSetKind() schema.GroupVersionKind { return jobset.GroupVersion.WithKind("JobSet") }

func jobSets() Kind {
	return adapt(Kind{
		GroupVersionKind: jobSetKind(), Controller: jobset.JobSetControllerName, PodLabel: jobset.JobSetNameKey, PodUIDLabel: jobset.JobSetUIDKey, DeletedByTTL: true,
		Traits: model.Traits{AlwaysRecorded: true, HasRunID: true, ConsolePage: "jobset", ReadyReason: v1alpha1.ReasonJobsReady},
	}, readJobSet)
}

// jobSetSpec has the fields of a jobset.JobSetSpec that are read. The rest is faster to skip than to decode.
type jobSetSpec struct {
	ReplicatedJobs []replicatedJob       `json:"replicatedJobs"`
	StartupPolicy  *jobset.StartupPolicy `json:"startupPolicy"`
	Suspend        *bool                 `json:"suspend"`
	ManagedBy      *string               `json:"managedBy"`
}

type replicatedJob struct {
	Name      string             `json:"name"`
	Replicas  int32              `json:"replicas"`
	DependsOn []jobset.DependsOn `json:"dependsOn"`
	Template  struct {
		Spec struct {
			Parallelism *int32 `json:"parallelism"`
			Completions *int32 `json:"completions"`
			Template    struct {
				Spec podDemands `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
	} `json:"template"`
}

func readJobSet(js *object[jobSetSpec, jobset.JobSetStatus]) reading {
	found := reading{ManagedBy: ptr.Deref(js.Spec.ManagedBy, ""), Conditions: js.Status.Conditions}
	found.Suspended, found.Restarts = ptr.Deref(js.Spec.Suspend, false), js.Status.Restarts
	found.countJobs(js.Status.ReplicatedJobsStatus)
	// The in-place restart attempt counts every restart, including those that replaced the pods.
	found.Restarts = max(found.Restarts, ptr.Deref(js.Status.CurrentInPlaceRestartAttempt, 0))
	found.finishBy(string(jobset.JobSetCompleted))

	now, atFirst := stages{&js.Spec, js.Status.ReplicatedJobsStatus}, stages{spec: &js.Spec}
	for i := range js.Spec.ReplicatedJobs {
		job := &js.Spec.ReplicatedJobs[i]
		template, parallelism := &job.Template.Spec.Template.Spec, ptr.Deref(job.Template.Spec.Parallelism, 1)
		// Nothing has validated the template yet.
		podsPerJob := int64(max(0, min(parallelism, ptr.Deref(job.Template.Spec.Completions, parallelism))))
		found.PodSets = append(found.PodSets, podSet(job.Name, int64(max(0, job.Replicas))*podsPerJob, template.asPodSpec()))
		for _, container := range template.Containers {
			found.Envs = append(found.Envs, container.Env)
		}
		found.FirstPods = append(found.FirstPods, podCount(job.Name, int64(atFirst.jobsNeeded(i))*podsPerJob))
		found.Pods = append(found.Pods, podCount(job.Name, int64(now.jobsNeeded(i))*podsPerJob))
		if status := now.statusOf(job.Name); podsPerJob > 0 {
			missing := now.jobsNeeded(i) - status.Ready
			if found.Active+found.Ready == 0 {
				missing -= status.Failed // Nothing waits for a failed Job once all have stopped.
			}
			found.Unready += max(0, missing)
		}
	}
	if found.Finished() || found.Finishing() {
		for i := range found.Pods {
			if found.Pods[i].Count = 0; now.wasLast(i) {
				found.Pods[i].Count = found.PodSets[i].Pods
			}
		}
	}
	found.PodSets = folded(found.PodSets)
	return found
}

func (r *reading) countJobs(statuses []jobset.ReplicatedJobStatus) {
	for _, jobs := range statuses {
		r.Active, r.Ready, r.Done = r.Active+jobs.Active, r.Ready+jobs.Ready, r.Done+jobs.Succeeded+jobs.Failed
		for _, restarts := range jobs.JobRestarts {
			r.Restarts += restarts
		}
	}
}

// stages tells which of a JobSet's replicated jobs have begun. Kueue reserves quota for all at once.
type stages struct {
	spec     *jobSetSpec
	statuses []jobset.ReplicatedJobStatus
}

func (s stages) statusOf(name string) jobset.ReplicatedJobStatus {
	if i := slices.IndexFunc(s.statuses, func(status jobset.ReplicatedJobStatus) bool { return status.Name == name }); i >= 0 {
		return s.statuses[i]
	}
	return jobset.ReplicatedJobStatus{}
}

// jobsNeeded returns how many Jobs of a replicated job should be running now.
func (s stages) jobsNeeded(i int) int32 {
	job := &s.spec.ReplicatedJobs[i]
	if !s.begun(i) {
		return 0
	}
	return max(0, job.Replicas-s.statusOf(job.Name).Succeeded)
}

func (s stages) begun(i int) bool {
	job := &s.spec.ReplicatedJobs[i]
	if status := s.statusOf(job.Name); status.Active+status.Ready+status.Succeeded+status.Failed > 0 {
		return true
	}
	waitsFor := job.DependsOn
	if policy := s.spec.StartupPolicy; policy != nil && policy.StartupPolicyOrder == jobset.InOrder && i > 0 {
		waitsFor = []jobset.DependsOn{{Name: s.spec.ReplicatedJobs[i-1].Name, Status: jobset.DependencyReady}}
	}
	return !slices.ContainsFunc(waitsFor, func(dependency jobset.DependsOn) bool { return !s.reached(dependency) })
}

func (s stages) reached(dependency jobset.DependsOn) bool {
	i, status := slices.IndexFunc(s.spec.ReplicatedJobs, func(job replicatedJob) bool { return job.Name == dependency.Name }), s.statusOf(dependency.Name)
	if dependency.Status == jobset.DependencyReady {
		status.Succeeded += status.Ready + status.Failed
	}
	return i < 0 || status.Succeeded >= s.spec.ReplicatedJobs[i].Replicas
}

// wasLast reports whether a replicated job has begun, while none of the replicated jobs that wait for its completion has.
func (s stages) wasLast(i int) bool {
	for j, later := range s.spec.ReplicatedJobs {
		if s.begun(j) && slices.Contains(later.DependsOn, jobset.DependsOn{Name: s.spec.ReplicatedJobs[i].Name, Status: jobset.DependencyComplete}) {
			return false
		}
	}
	return s.begun(i)
}
