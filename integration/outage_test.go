package integration

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

func hubIsCutOff(t *testing.T, r *rig) {
	r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	namespace := r.newNamespace(t)
	steady, deleted := r.submit(t, namespace, "steady"), r.submit(t, namespace, "deleted")
	steadyCopy, deletedCopy := steady.dispatch(r.a), deleted.dispatch(r.a)
	before := steady.await(phase(v1alpha1.PhaseRunning), attempts(steadyCopy))
	deleted.await(phase(v1alpha1.PhaseRunning), attempts(deletedCopy))
	r.barrier(t, r.a) // The watch has been open for a while, as it nearly always has.

	outage := link(t, sandbox.HubClient, r.a)
	outage.Cut()
	r.awaitWorker(t, r.a.Name, v1alpha1.ConditionConnected, "Unreachable")
	starts, passes := r.submit(t, namespace, "starts"), r.submit(t, namespace, "passes")
	startsCopy, passesCopy := starts.dispatch(r.a), passes.dispatch(r.a)
	passes.complete(passesCopy)
	deleted.succeed(deletedCopy)
	deleted.deleteOnManager()
	r.awaitEvents(t, starts.await(phase(v1alpha1.PhaseRunning), inferredOn(r.a), ends(open)), "AttemptInferred")
	passes.await(phase(v1alpha1.PhaseSucceeded), inferredOn(r.a), ends(v1alpha1.EndSucceeded))
	deleted.await(phase(v1alpha1.PhaseCancelled), because(v1alpha1.ReasonOutcomeUnknown), ends(open))
	r.barrier(t, r.b)

	outage.Restore()
	starts.await(phase(v1alpha1.PhaseRunning), attempts(startsCopy), canonical(startsCopy))
	deleted.await(phase(v1alpha1.PhaseSucceeded), attempts(deletedCopy), ends(v1alpha1.EndSucceeded))
	// That copy is long gone, but the resumed watch replays it.
	passes.await(phase(v1alpha1.PhaseSucceeded), attempts(passesCopy), canonical(passesCopy), ends(v1alpha1.EndSucceeded))
	r.awaitWorker(t, r.a.Name, v1alpha1.ConditionConnected, "Connected")
	must(t, equal("resourceVersion of the steady run", steady.await().ResourceVersion, before.ResourceVersion))
}

// managerIsCutOff outlasts the Lease. The copy is gone by the time the hub can write again.
func managerIsCutOff(t *testing.T, r *rig) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	s := r.submit(t, r.newNamespace(t), "train")
	s.await(phase(v1alpha1.PhaseQueued))
	outage := link(t, sandbox.HubClient, r.Manager)
	outage.Cut()
	awaitMetric(t, hub, "runhub_leader", 0)
	only := s.dispatch(r.a)
	s.complete(only)
	outage.Restore()
	s.await(phase(v1alpha1.PhaseSucceeded), attempts(only), canonical(only))
}

func workerIsRemoved(t *testing.T, r *rig) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	s := r.submit(t, r.newNamespace(t), "train")
	only := s.copyTo(r.b)
	r.barrier(t, r.b)

	must(t, r.Manager.Client.Delete(t.Context(), &kueue.MultiKueueCluster{ObjectMeta: metav1.ObjectMeta{Name: r.b.Name}}))
	defer r.addMember(t, r.b.Name, r.b.IdentityLabels())
	worker := &v1alpha1.WorkerCluster{ObjectMeta: metav1.ObjectMeta{Name: r.b.Name}}
	eventually(t, func() error {
		must(t, r.Manager.Client.Get(t.Context(), client.ObjectKeyFromObject(worker), worker))
		return equal("removed", worker.Status.Removed, true)
	})
	s.run(only)
	s.await(phase(v1alpha1.PhaseRunning), attempts(only))
	must(t, hub.Terminate(t.Context()))
	r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})

	s.succeed(only)
	s.await(attempts(only), ends(v1alpha1.EndSucceeded))
	awaitGone(t, r.Manager, worker)
}
