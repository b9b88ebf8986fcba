package trial

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/cmd/chaos/internal/plan"
	"runhub.dev/runhub/tools/cmd/chaos/internal/verdict"
	"runhub.dev/runhub/tools/sandbox"
)

const (
	// evictedFor gives Kueue time to act on a deactivation, unless a fault is in its way.
	evictedFor = 4 * time.Second
	// kueueStall is how long Kueue may finish nothing before the JobSets that are left count as stuck.
	kueueStall = 90 * time.Second
)

func newJobSet(job plan.Job) *jobset.JobSet {
	js := sandbox.NewJobSet(namespace, job.Name, sandbox.FleetQueue)
	annotations := map[string]string{sandbox.DurationAnnotation: job.Lasts.String()}
	if job.Fails {
		annotations[sandbox.ExitCodeAnnotation] = "1"
	}
	if job.Fails && job.Cause == v1alpha1.CauseOutOfMemory {
		annotations[sandbox.ExitCodeAnnotation], annotations[sandbox.ReasonAnnotation] = "137", "OOMKilled"
	}
	if job.Fate == plan.Interrupted {
		sandbox.KeepTo(job.Name, &js.Spec.ReplicatedJobs[0].Template.Spec.Template.Spec)
	}
	js.Spec.FailurePolicy = &jobset.FailurePolicy{MaxRestarts: job.Restarts}
	js.Spec.ReplicatedJobs[0].Template.Spec.Template.Annotations = annotations
	return js
}

// playJob submits a JobSet at its time, and deals it its fate.
func (t *trial) playJob(ctx context.Context, job plan.Job) error {
	if err := t.reach(ctx, job.At); err != nil {
		return err
	}
	if err := t.prepare(ctx, job); err != nil {
		return err
	}
	if err := persist(ctx, func(ctx context.Context) error {
		return client.IgnoreAlreadyExists(t.fleet.Manager.Client.Create(ctx, newJobSet(job)))
	}); err != nil || job.Fate == plan.LeftAlone {
		return err
	}
	var source verdict.Source
	var running *verdict.Copy
	if err := until(ctx, func() bool {
		source, running = t.witness.job(job.Name)
		return source.UID != "" && (job.Fate == plan.DeletedAtOnce || source.Over() || running != nil && job.Fate != plan.DeletedAtEnd)
	}); err != nil {
		return err
	}
	if err := pause(ctx, job.Delay); err != nil {
		return err
	}
	t.journal.count("JobSets " + string(job.Fate))
	switch {
	case job.Fate == plan.Interrupted:
		t.interrupt(ctx, job, running)
	case job.Fate == plan.Evicted:
		defer t.witness.injecting(verdict.Injection{Job: job.Name, Cause: v1alpha1.CauseDeactivated})(false)
		return t.evict(ctx, source.UID)
	case job.Fate != plan.CopyDeleted:
		return t.deleteJobSet(ctx, t.fleet.Manager, job.Name)
	case running != nil:
		return t.deleteJobSet(ctx, t.cluster(running.Cluster), job.Name)
	}
	return nil
}

func (t *trial) deleteJobSet(ctx context.Context, on *sandbox.Cluster, name string) error {
	defer t.witness.injecting(verdict.Injection{Job: name, Cause: v1alpha1.CauseDeleted})(false)
	return persist(ctx, func(ctx context.Context) error {
		t.watched[on.Name].RLock()
		defer t.watched[on.Name].RUnlock()
		js := &jobset.JobSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		return client.IgnoreNotFound(on.Client.Delete(ctx, js, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	})
}

func (t *trial) evict(ctx context.Context, source types.UID) error {
	setActive := func(active bool) error {
		return persist(ctx, func(ctx context.Context) error {
			var workloads kueue.WorkloadList
			manager := t.fleet.Manager.Client
			if err := manager.List(ctx, &workloads, client.InNamespace(namespace), client.MatchingLabels{jobUIDLabel: string(source)}); err != nil || len(workloads.Items) == 0 {
				return err
			}
			return manager.Patch(ctx, &workloads.Items[0], client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"active":%t}}`, active)))
		})
	}
	if err := setActive(false); err != nil {
		return err
	}
	if err := pause(ctx, evictedFor); err != nil {
		return err
	}
	return setActive(true)
}

// awaitKueue waits until every JobSet and copy is over, or Kueue has stalled.
func (t *trial) awaitKueue(ctx context.Context) {
	fewest, since := -1, time.Now()
	_ = until(ctx, func() bool { // The caller looks at ctx.
		sources, copies := t.witness.unfinished()
		left := len(sources) + len(copies) + len(t.plan.Jobs) - t.witness.submitted()
		if fewest < 0 || left < fewest {
			fewest, since = left, time.Now()
		}
		return left == 0 || time.Since(since) > kueueStall
	})
}

// deleteLeftovers removes what Kueue never brought to an end, so that the fleet comes to rest.
func (t *trial) deleteLeftovers(ctx context.Context) error {
	sources, copies := t.witness.unfinished()
	for _, source := range sources {
		t.journal.say("Deleting %s, which Kueue left unfinished", source.Name)
		t.journal.count("JobSets that Kueue left unfinished, deleted at the end")
		if err := t.deleteJobSet(ctx, t.fleet.Manager, source.Name); err != nil {
			return err
		}
	}
	for _, c := range copies {
		if slices.ContainsFunc(sources, func(s verdict.Source) bool { return s.Name == c.Name }) {
			continue // It goes with its source.
		}
		t.journal.say("Deleting %s, which Kueue left behind", c)
		t.journal.count("Copies that Kueue left behind, deleted at the end")
		if err := t.deleteJobSet(ctx, t.cluster(c.Cluster), c.Name); err != nil {
			return err
		}
	}
	return nil
}
