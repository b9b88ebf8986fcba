package integration

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// kueueVersionsSuite takes one hub process from no Kueue, through v1beta1 only, to v1beta2 only.
func kueueVersionsSuite(t *testing.T) {
	r := newScriptedRig(t)
	r.startHub(t, sandbox.HubOptions{Config: briskProbes})

	local := &script{rig: r, t: t, js: sandbox.NewJobSet(r.newNamespace(t), "local", "")}
	must(t, r.Manager.Client.Create(t.Context(), local.js))
	self := placed{local.js, r.Manager}
	local.run(self)
	local.await(phase(v1alpha1.PhaseRunning), attempts(self), canonical(self))
	local.succeed(self)
	local.await(phase(v1alpha1.PhaseSucceeded), ends(v1alpha1.EndSucceeded))

	for _, era := range []struct {
		version  string
		prebuilt func(*jobset.JobSet)
	}{{"v1beta1", func(*jobset.JobSet) {}}, {"v1beta2", asAnnotation}} {
		r.withKueue(t, era.version)
		s := r.submit(t, r.newNamespace(t), "train")
		s.nominate(r.b.Name)
		s.refuse(r.b, s.createWorkload(r.b, metav1.ObjectMeta{Labels: map[string]string{kueue.MultiKueueOriginLabel: "multikueue"}}), "full")
		s.await(phase(v1alpha1.PhaseDispatching), because(v1alpha1.ReasonNotAdmittedByWorker, "worker-b: full"))
		only := s.dispatch(r.b, era.prebuilt)
		s.complete(only)
		s.await(phase(v1alpha1.PhaseSucceeded), attempts(only), canonical(only))
		r.removeKueue(t)
	}
}

func (r *rig) removeKueue(t *testing.T) {
	t.Helper()
	for _, c := range r.Clusters() {
		var definitions apiextensionsv1.CustomResourceDefinitionList
		must(t, c.Client.List(t.Context(), &definitions))
		for _, definition := range definitions.Items {
			if definition.Spec.Group == kueue.GroupVersion.Group {
				awaitStorage(t, c, &definition)
				must(t, c.Client.Delete(t.Context(), &definition))
				awaitGone(t, c, &definition)
			}
		}
	}
}

// awaitStorage makes the API server set up a kind's storage, which it does at the first request. If
// that request is the deletion of the CRD, a busy server can fail it and leave the CRD terminating.
func awaitStorage(t *testing.T, c *sandbox.Cluster, definition *apiextensionsv1.CustomResourceDefinition) {
	t.Helper()
	for _, version := range definition.Spec.Versions {
		if version.Served {
			list := &metav1.PartialObjectMetadataList{}
			list.APIVersion, list.Kind = definition.Spec.Group+"/"+version.Name, definition.Spec.Names.ListKind
			eventually(t, func() error { return c.Client.List(t.Context(), list) })
		}
	}
}
