package record

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// A job and the jobs that it controls have one run between them, or their hours would count twice.

// byController is the index of the manager's JobSets by the UID of their controller.
const byController = "controller"

// isChild reports whether a job's controller is a job too: one with an adapter, a Workload or a run.
func (r *reconciler) isChild(ctx context.Context, job *model.Job) (bool, error) {
	owner := job.Controller
	if owner.UID == "" {
		return false, nil
	}
	kind := kinds.For(owner.Kind)
	key := kind.Key(job.Namespace, owner.Name)
	if !kind.FromWorkloads || slices.ContainsFunc(r.seen.Get(key).Workloads, func(wl ledger.WorkloadSighting) bool { return wl.Owner.UID == owner.UID }) {
		return true, nil
	}
	return r.hasRun(ctx, key, owner.UID)
}

// recordedAsChild reports whether a JobSet that a job controls has a run already. Such a JobSet gets a run if the
// hub sees it before its controller's Workload, and earlier releases gave a run to every JobSet.
func (r *reconciler) recordedAsChild(ctx context.Context, job *model.Job) (bool, error) {
	jobSets := watch.NewFeed[*model.Job](r.Manager.Informer(kinds.JobSet().Resource().GroupResource()))
	for _, child := range jobSets.Select(byController, string(job.JobUID())) {
		if recorded, err := r.hasRun(ctx, child.Key(), child.UID); recorded || err != nil {
			return recorded, err
		}
	}
	return false, nil
}

func (r *reconciler) hasRun(ctx context.Context, key model.Key, uid types.UID) (bool, error) {
	runs, err := r.Runs.OfSource(ctx, key)
	return slices.ContainsFunc(runs, func(run *v1alpha1.MLRun) bool { return run.Spec.Source.UID == uid }), err
}

func controllerOf(job *model.Job) []string {
	if job.Controller.UID == "" || job.ParentUID != "" {
		return nil // A parent shares its key with its child, so correlate sees both.
	}
	return []string{string(job.Controller.UID)}
}
