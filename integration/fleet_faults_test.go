package integration

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// lostJob is a JobSet that was running on worker-a when Kueue lost that worker.
type lostJob struct {
	js       *jobset.JobSet
	old, new placed
}

// kueueLosesAWorker plays several JobSets through one outage, which the hub does not share.
func kueueLosesAWorker(t *testing.T, r *rig) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	roomy, cramped := r.newTeam(t, r.a), r.newTeam(t, r.a)
	start := func(m *team, name string) *lostJob {
		js, old := m.submitRunning(name)
		return &lostJob{js: js, old: old}
	}
	bothRun, oldSucceeds, oldFails := start(roomy, "both-run"), start(roomy, "old-succeeds"), start(roomy, "old-fails")
	newFirst, deleted := start(roomy, "new-first"), start(roomy, "deleted")
	stranded, strandedSucceeds := start(cramped, "stranded"), start(cramped, "stranded-succeeds")

	roomy.setQuota(r.b, 100)
	outage := link(t, sandbox.KueueClient, r.a)
	outage.Cut()
	for _, job := range []*lostJob{bothRun, oldSucceeds, oldFails, newFirst, deleted} {
		job.new = roomy.awaitCopy(job.js.Name, 2)
		roomy.await(job.js, phase(v1alpha1.PhaseRunning), attempts(job.old, job.new), canonical(job.new), ends(open, open))
	}
	for _, job := range []*lostJob{stranded, strandedSucceeds} {
		cramped.awaitPlacement(job.js, "")
		cramped.await(job.js, phase(v1alpha1.PhaseRunning), attempts(job.old), canonical(job.old), func(s *v1alpha1.MLRunStatus) error {
			return equal("evicted", s.Totals.Evictions > 0, true)
		})
	}

	t.Log("During the outage")
	roomy.endPod(oldSucceeds.old, corev1.PodSucceeded)
	roomy.endPod(oldFails.old, corev1.PodFailed)
	roomy.endPod(newFirst.new, corev1.PodSucceeded)
	roomy.delete(r.Manager, deleted.js, metav1.DeletePropagationBackground)
	cramped.endPod(strandedSucceeds.old, corev1.PodSucceeded)
	stray := condition(v1alpha1.ConditionStrayCopy, true)
	roomy.await(oldSucceeds.js, phase(v1alpha1.PhaseRunning), canonical(oldSucceeds.new), ends(v1alpha1.EndSucceeded, open))
	roomy.await(oldFails.js, phase(v1alpha1.PhaseRunning), canonical(oldFails.new), ends(v1alpha1.EndFailed, open))
	roomy.await(newFirst.js, phase(v1alpha1.PhaseSucceeded), canonical(newFirst.new), ends(open, v1alpha1.EndSucceeded), stray)
	roomy.await(deleted.js, phase(v1alpha1.PhaseCancelled), ends(open, v1alpha1.EndDeleted), stray)
	r.awaitEvents(t, roomy.await(bothRun.js, phase(v1alpha1.PhaseRunning), canonical(bothRun.new), stray), "StrayCopy")
	cramped.await(strandedSucceeds.js, because(v1alpha1.ReasonAwaitingResult), ends(v1alpha1.EndSucceeded))
	awaitMetric(t, hub, `runhub_stray_copies{cluster="worker-a"}`, 3)

	t.Log("After it")
	outage.Restore()
	// A changed kubeconfig spares the test Kueue's back-off, which by now is long.
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.KueueNamespace, Name: r.a.Name}}
	edit(t, r.Manager, secret, func() { secret.Data["kubeconfig"] = append(secret.Data["kubeconfig"], '\n') })
	noStray := condition(v1alpha1.ConditionStrayCopy, false)
	roomy.await(oldSucceeds.js, phase(v1alpha1.PhaseSucceeded), canonical(oldSucceeds.old), ends(v1alpha1.EndSucceeded, v1alpha1.EndSuperseded))
	roomy.await(oldFails.js, phase(v1alpha1.PhaseFailed), canonical(oldFails.old), ends(v1alpha1.EndFailed, v1alpha1.EndSuperseded))
	roomy.await(newFirst.js, phase(v1alpha1.PhaseSucceeded), canonical(newFirst.new), ends(v1alpha1.EndSuperseded, v1alpha1.EndSucceeded), noStray)
	roomy.await(deleted.js, phase(v1alpha1.PhaseCancelled), ends(v1alpha1.EndSuperseded, v1alpha1.EndDeleted), noStray)
	cramped.await(strandedSucceeds.js, phase(v1alpha1.PhaseSucceeded), attempts(strandedSucceeds.old), canonical(strandedSucceeds.old))
	cramped.await(stranded.js, phase(v1alpha1.PhaseRunning), cramped.asWitnessed(stranded.js), func(s *v1alpha1.MLRunStatus) error {
		return canonical(cramped.latestCopy("stranded"))(s)
	})

	// Kueue keeps the older copy, while its Workload goes on naming the other worker.
	roomy.await(bothRun.js, phase(v1alpha1.PhaseRunning), canonical(bothRun.old), ends(open, v1alpha1.EndDeleted), noStray)
	roomy.endPod(bothRun.old, corev1.PodSucceeded)
	roomy.await(bothRun.js, phase(v1alpha1.PhaseSucceeded), attempts(bothRun.old, bothRun.new), canonical(bothRun.old), ends(v1alpha1.EndSucceeded, v1alpha1.EndSuperseded))
}

// burstUnderTwoHubs has both hubs write at once, with no Lease between them.
func burstUnderTwoHubs(t *testing.T, r *rig) {
	for _, name := range []string{"first-hub", "second-hub"} {
		r.startConnectedHub(t, sandbox.HubOptions{Name: name, Args: []string{"--leader-elect=false"}})
	}
	m := r.newTeam(t, r.a, r.b)
	var submitted []*jobset.JobSet
	for i := range 40 {
		submitted = append(submitted, m.submit(fmt.Sprint("burst-", i), lasting("1s", "0")))
	}
	for _, js := range submitted {
		m.await(js, phase(v1alpha1.PhaseSucceeded), m.asWitnessed(js), canonical(m.awaitCopy(js.Name, 1)))
	}
	var runs v1alpha1.MLRunList
	must(t, r.Manager.Client.List(t.Context(), &runs, client.InNamespace(m.name)))
	must(t, equal("MLRuns", len(runs.Items), len(submitted)))
}

func hubIsKilled(t *testing.T, r *rig) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	m := r.newTeam(t, r.a)
	runsOn, runsOnCopy := m.submitRunning("runs-on")
	finishes, finishesCopy := m.submitRunning("finishes")
	before := m.await(runsOn)
	hub.Kill()

	m.endPod(finishesCopy, corev1.PodSucceeded)
	starts, missed := m.submit("starts"), m.submit("missed", lasting("1s", "0"))
	startsCopy := m.awaitCopy("starts", 1)
	awaitGone(t, r.a, m.awaitCopy("missed", 1).JobSet)
	awaitGone(t, r.a, finishesCopy.JobSet)

	r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	m.await(starts, phase(v1alpha1.PhaseRunning), attempts(startsCopy))
	m.await(finishes, phase(v1alpha1.PhaseSucceeded), attempts(finishesCopy), canonical(finishesCopy), ends(v1alpha1.EndSucceeded))
	m.await(missed, phase(v1alpha1.PhaseSucceeded), inferredOn(r.a), ends(v1alpha1.EndSucceeded), condition(v1alpha1.ConditionFinishedWithoutRunning, false))
	must(t, equal("resourceVersion of the untouched run", m.await(runsOn, attempts(runsOnCopy)).ResourceVersion, before.ResourceVersion))
}
