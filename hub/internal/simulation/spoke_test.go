package simulation

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// A spoke never fails, and hears of everything at once. It works out intervals and allocations with
// the code that the real one shares with the hub. All else in its reports comes from the model.

type spokeRelease string

const (
	noSpoke spokeRelease = "none"
	// An oldSpoke reports only JobSets, and neither intervals nor allocations.
	oldSpoke spokeRelease = "old"
	newSpoke spokeRelease = "new"
)

// spokeMemory is what a spoke has seen of one copy.
type spokeMemory struct {
	copied      *model.Job
	life        model.Life
	allocations []v1alpha1.Allocation
}

// reported reports whether a spoke tells of it.
func (j *instance) reported() bool {
	return j.site.spoke == newSpoke || j.site.spoke == oldSpoke && j.job.kind.runsAs() == jobSet
}

func (wl *workload) report(object watch.Object, gone bool, now time.Time) {
	seen, _ := object.(*model.Workload)
	wl.life = wl.life.After(seen, model.Heard{Gone: gone, At: now})
	if of := wl.of; of.job.kind == podGroup && !of.createdAt.IsZero() {
		of.report(kinds.AsJob(seen, seen.Owner), gone, now)
	} else if of.memory.copied != nil && of.site.spoke == newSpoke {
		of.publishReport()
	}
}

func (j *instance) report(object watch.Object, gone bool, now time.Time) {
	if j.reported() {
		j.memory.copied, _ = object.(*model.Job)
		j.memory.life = j.memory.life.After(j.memory.copied, model.Heard{Gone: gone, At: now})
		j.publishReport()
	}
}

func (j *instance) publishReport() {
	full := &spoke.JobSetReport{
		ObjectMeta: j.site.meta(string(j.uid), "report-"+j.uid, j.createdAt),
		Spec:       spoke.JobSetReportSpec{Name: name, UID: j.uid, CreatedAt: metav1.NewTime(j.createdAt), Origin: origin, PrebuiltWorkload: j.job.workloadName(0)},
		Status:     spoke.JobSetReportStatus{StartedAt: model.Stamp(j.startedAt), ReadyAt: model.Stamp(j.readyAt), DeletedAt: model.Stamp(j.deletedAt), Restarts: j.memory.copied.Restarts},
	}
	for i, at := range j.toggles {
		full.Status.SuspendChanges = append(full.Status.SuspendChanges, spoke.SuspendChange{Suspended: i%2 == 1, At: metav1.NewTime(at), Generation: int64(i + 2)})
	}
	if j.result != "" {
		full.Status.Result = spoke.Result{Phase: spoke.ResultPhase(j.result), Reason: string(j.result), Message: "It is " + string(j.result), At: metav1.NewTime(j.finishedAt)}
	}
	if j.site.spoke == newSpoke {
		j.addHoldings(full)
	}
	j.site.publish("jobsetreports", full, event{})
}

func (j *instance) addHoldings(report *spoke.JobSetReport) {
	k, seen := j.job.kind.runsAs(), &j.memory
	report.Spec.APIGroup, report.Spec.Kind, report.Spec.OriginUID = k.groupVersion().Group, string(k), seen.copied.OriginUID
	if k.gated() {
		report.Spec.PrebuiltWorkload, report.Status.SuspendChanges, report.Status.ReadyAt = seen.copied.PrebuiltWorkload, seen.life.SuspendChanges, model.Stamp(seen.life.ReadyAt)
	}
	var lives []model.WorkloadLife
	for _, wl := range j.workloads {
		lives = append(lives, wl.life)
	}
	flavors := model.FlavorLabels{}
	for i, accelerator := range j.site.models {
		flavors[flavorName(i)] = map[string]string{"cloud.google.com/gke-accelerator": accelerator}
	}
	seen.allocations = model.MergeAllocations(seen.allocations, model.AllocationsOf(seen.copied, seen.life, kinds.For(seen.copied.Kind).Traits, lives, flavors))
	report.Status.Intervals, report.Status.Allocations, report.Status.ReadinessUnknown = seen.life.Intervals, seen.allocations, seen.copied.ReadinessUnknown
}

// publishSpoke stands for all of a spoke's heartbeats.
func (s *site) publishSpoke(now time.Time) {
	const week = 7 * 24 * time.Hour
	status := &spoke.SpokeStatus{
		ObjectMeta: s.meta("spoke", "spoke", now),
		ValidUntil: metav1.NewTime(now.Add(week)), ReportRetention: metav1.Duration{Duration: week},
	}
	if s.spoke == newSpoke {
		status.KindsValidUntil = status.ValidUntil
		for _, k := range []kind{jobSet, trainJob, batchJob, leaderWorkerSet, podGroup} {
			status.Kinds = append(status.Kinds, spoke.WatchedKind{Kind: string(k), Since: metav1.NewTime(now)})
		}
	}
	s.publish("spokestatuses", status, event{})
}
