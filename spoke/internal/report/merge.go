package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/controller/constants"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/inventory"
)

// The limits of the schema.
const (
	maxDomains  = 100
	maxProblems = 10
	maxRepairs  = 10
)

func newReport(job *model.Job) *v1alpha1.JobSetReport {
	labels := map[string]string{v1alpha1.JobSetNameLabel: model.ShortName(job.Name, model.MaxLabelValue)}
	if job.Origin != "" {
		labels[kueue.MultiKueueOriginLabel] = job.Origin
	}
	report := &v1alpha1.JobSetReport{
		ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: string(job.UID), Labels: labels},
		Spec: v1alpha1.JobSetReportSpec{
			APIGroup: job.Kind.Group, Kind: job.Kind.Kind, Name: job.Name, UID: job.UID, CreatedAt: job.CreationTimestamp,
			Origin: job.Origin, OriginUID: job.OriginUID, PrebuiltWorkload: job.PrebuiltWorkload,
		},
	}
	if spec := &report.Spec; job.Origin != "" {
		submitted := maps.Clone(job.Labels)
		delete(submitted, kueue.MultiKueueOriginLabel)
		delete(submitted, constants.PrebuiltWorkloadLabel)
		spec.Controlled, spec.Queue, spec.Diagnostics = job.Controller.UID != "", job.Queue, job.Diagnostics
		spec.CheckpointInterval = job.CheckpointInterval
		spec.Labels = model.FirstEntries(submitted, model.MaxLabels)
	}
	return report
}

// merged returns a stored status with what the account adds to it. Stored facts stand, so a spoke that
// restarts writes nothing.
func merged(stored *v1alpha1.JobSetReportStatus, account inventory.Account, now time.Time) v1alpha1.JobSetReportStatus {
	status := *stored.DeepCopy()
	status.StartedAt = cmp.Or(status.StartedAt, model.Stamp(account.StartedAt))
	status.ReadyAt = cmp.Or(status.ReadyAt, model.Stamp(account.ReadyAt))
	// Before the job starts, a suspension has no running time to be subtracted from, and each change would cost a write.
	if status.StartedAt != nil {
		status.SuspendChanges = model.MergeSuspendChanges(status.SuspendChanges, account.SuspendChanges)
	}
	status.Restarts = max(status.Restarts, account.Restarts)
	status.Allocations = model.MergeAllocations(status.Allocations, account.Allocations)
	// Only a hub reads intervals. What a job looks like after its end says nothing of its past.
	if (account.Origin != "" || account.ParentUID != "") && status.Result.Phase == "" && status.DeletedAt == nil {
		status.Intervals = model.MergeIntervals(status.Intervals, account.Intervals)
		status.ReadinessUnknown = account.ReadinessUnknown
		mergeNodes(&status, account, now)
	}
	if result := account.Result; status.Result.Phase == "" && account.Finished() {
		status.Result = v1alpha1.Result{Phase: v1alpha1.ResultPhase(result.Phase), Reason: string(result.Reason), Message: result.Message, At: *model.Stamp(account.FinishedAt)}
	}
	mergeInterruptions(&status, account)
	mergeEvictions(&status, account.Evictions)
	if !account.DeletedAt.IsZero() && (status.DeletedAt == nil || status.DeletionUnseen && !account.DeletionUnseen) {
		status.DeletedAt, status.LastSeenAt, status.DeletionUnseen = model.Stamp(account.DeletedAt), model.Stamp(account.LastSeenAt), account.DeletionUnseen
	}
	// An earlier write may have succeeded although its answer was lost. That write counted every repair up
	// to the last one that the report lists, including the repairs for which the list had no room.
	fresh := account.Repairs
	for i, repair := range account.Repairs {
		if slices.ContainsFunc(status.Repairs, func(r v1alpha1.Repair) bool { return r.Job == repair.Job && r.At.Equal(&repair.At) }) {
			fresh = account.Repairs[i+1:]
		}
	}
	status.Repairs = append(status.Repairs, fresh...)
	status.Totals.Repairs += int32(len(fresh))
	status.Repairs = status.Repairs[max(0, len(status.Repairs)-maxRepairs):]

	// Once the job has ended, its domains and problems stay on the report as they were.
	if account.Assessed && status.Result.Phase == "" && status.DeletedAt == nil {
		mergeDomains(&status, account.Domains)
		mergeProblems(&status, account)
	}
	return status
}

// mergeDomains keeps the last domain of a Job that has none now.
func mergeDomains(status *v1alpha1.JobSetReportStatus, current []v1alpha1.JobDomain) {
	domains := slices.Concat(current, status.Domains)
	slices.SortStableFunc(domains, func(a, b v1alpha1.JobDomain) int { return cmp.Compare(a.Job, b.Job) })
	domains = slices.CompactFunc(domains, func(a, b v1alpha1.JobDomain) bool { return a.Job == b.Job })
	status.Domains = domains[:min(len(domains), maxDomains)]
	status.Totals.PlacedJobs = max(status.Totals.PlacedJobs, int32(len(current)))
}

func mergeProblems(status *v1alpha1.JobSetReportStatus, account inventory.Account) {
	var (
		problems  []v1alpha1.Problem
		tentative int32
	)
	for _, finding := range account.Findings {
		i := slices.IndexFunc(status.Problems, func(p v1alpha1.Problem) bool { return sameProblem(p, finding.Problem) })
		switch {
		case i >= 0 && quotesScheduler(finding.Reason):
			// The stored text is kept, since the scheduler's message changes as other pods come and go.
			problems = append(problems, status.Problems[i])
		case i >= 0 || !finding.Tentative:
			problems = append(problems, finding.Problem)
		default:
			tentative++
		}
	}
	rank := func(p v1alpha1.Problem) int {
		if p.Reason.Violation() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(problems, func(a, b v1alpha1.Problem) int { return rank(a) - rank(b) })
	// After the spoke restarts, problems that were counted but did not fit on the list may be tentative
	// again. They stay in the total.
	total := int32(len(problems))
	if len(problems) >= maxProblems {
		total = max(total, min(status.Totals.Problems, total+tentative))
	}
	status.Problems, status.Totals.Problems = problems[:min(len(problems), maxProblems)], total
}

func sameProblem(a, b v1alpha1.Problem) bool { return a.Job == b.Job && a.Reason == b.Reason }

func quotesScheduler(reason v1alpha1.ProblemReason) bool {
	return reason == v1alpha1.LeaderUnschedulable || reason == v1alpha1.DomainTooSmall || reason == v1alpha1.PodsUnschedulable
}
