package trial

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/cmd/chaos/internal/plan"
	"runhub.dev/runhub/tools/cmd/chaos/internal/verdict"
	"runhub.dev/runhub/tools/sandbox"
)

// prepare gives a job that is to be interrupted a node of its own on each worker, so that no other job is struck.
func (t *trial) prepare(ctx context.Context, job plan.Job) error {
	if job.Fails {
		t.witness.injecting(verdict.Injection{Job: job.Name, Cause: job.Cause}) // Its pods do it themselves, at any time.
	}
	if job.Fate != plan.Interrupted {
		return nil
	}
	return persist(ctx, func(ctx context.Context) (err error) {
		for _, worker := range t.fleet.Workers {
			err = errors.Join(err, client.IgnoreAlreadyExists(worker.Client.Create(ctx, sandbox.NewPrivateNode(job.Name, job.Name, job.Name))))
		}
		return err
	})
}

// interrupt strikes a copy's pod, if there is a copy and its pod still runs. It tries once, since a fault may be in the way.
func (t *trial) interrupt(ctx context.Context, job plan.Job, running *verdict.Copy) {
	if running == nil {
		return
	}
	worker, pods := t.cluster(running.Cluster), &corev1.PodList{}
	t.watched[worker.Name].RLock()
	defer t.watched[worker.Name].RUnlock()
	if worker.Client.List(ctx, pods, client.MatchingLabels{jobset.JobSetUIDKey: string(running.UID)}, client.MatchingFields{"status.phase": string(corev1.PodRunning)}) != nil ||
		len(pods.Items) == 0 || pods.Items[0].DeletionTimestamp != nil {
		return
	}
	pod := &pods.Items[0]
	if job.Cause == v1alpha1.CauseHardwareFault { // The node stays broken, for the job's later pods too.
		t.witness.injecting(verdict.Injection{Job: job.Name, Cluster: worker.Name, Cause: job.Cause})
	}
	done := t.witness.injecting(verdict.Injection{Job: job.Name, Pod: pod.Name, Cause: job.Cause})
	done(worker.StageOnPod(ctx, job.Cause, pod) == nil)
}

// injecting notes that the trial begins to do some harm, and returns what to call when that is over.
func (w *witness) injecting(injection verdict.Injection) (done func(struck bool)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := len(w.injections)
	injection.From = time.Now()
	w.injections = append(w.injections, injection)
	return func(struck bool) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.injections[i].To, w.injections[i].Struck = time.Now(), struck
	}
}

func (w *witness) injected() []verdict.Injection {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.injections)
}
