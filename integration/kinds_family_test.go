package integration

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// familiesHaveOneRun has JobSets under two parents of a kind with no adapter.
func familiesHaveOneRun(t *testing.T, r *rig) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	namespace := r.newNamespace(t)
	ownedBy := func(parent string) metav1.ObjectMeta {
		return metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Pipeline", Name: parent, UID: types.UID(parent), Controller: new(true)}}}
	}
	childOf := func(parent string) *jobset.JobSet {
		js := sandbox.NewJobSet(namespace, "of-"+parent, "")
		js.OwnerReferences = ownedBy(parent).OwnerReferences
		must(t, r.Manager.Client.Create(t.Context(), js))
		return js
	}
	workloadOf := func(parent string) *unstructured.Unstructured {
		return (&script{rig: r, t: t, js: sandbox.NewJobSet(namespace, "", ""), workloadName: parent}).createWorkload(r.Manager, ownedBy(parent))
	}

	// An earlier release gave a run to every JobSet.
	r.awaitRun(t, childOf("old"), phase(v1alpha1.PhaseStarting))
	old, workload := workloadOf("old"), workloadOf("new")
	parent := &metav1.ObjectMeta{Namespace: namespace, Name: "new", UID: "new"}
	r.awaitRun(t, parent, phase(v1alpha1.PhaseQueued))
	childOf("new")

	// Kueue can delete a finished job's Workload, and leave the job.
	must(t, r.Manager.Client.Delete(t.Context(), workload))
	r.awaitRun(t, parent, phase(v1alpha1.PhaseCancelled))
	must(t, hub.Terminate(t.Context()))
	awaitIdle(t, r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes}))
	r.barrier(t, r.a)
	r.wantSources(t, namespace, "JobSet/of-old", "Pipeline/new")
	must(t, r.Manager.Client.Delete(t.Context(), old))
}
