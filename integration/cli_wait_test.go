package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// doomed is a running JobSet in a namespace of its own, and a viewer who may not read JobSets. No
// controller empties a namespace here, so each scenario chooses the order in which things go.
type doomed struct {
	*script
	copy   placed
	record *v1alpha1.MLRun
	viewer *cliUser
}

func (r *rig) newDoomed(t *testing.T) *doomed {
	t.Helper()
	s := r.submit(t, r.newNamespace(t), "train")
	return &doomed{script: s, copy: s.dispatch(r.a), record: s.await(phase(v1alpha1.PhaseRunning)), viewer: r.newViewer(t, s.js.Namespace)}
}

// wait returns once the command has found the run.
func (d *doomed) wait(flags string) *invocation {
	d.t.Helper()
	return d.viewer.start("runhub wait train " + flags).says("Waiting for " + d.record.Name)
}

func (d *doomed) delete(objects ...client.Object) {
	d.t.Helper()
	for _, object := range objects {
		must(d.t, d.Manager.Client.Delete(d.t.Context(), object))
	}
}

func (d *doomed) namespace() client.Object {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: d.js.Namespace}}
}

func (d *doomed) hold(object client.Object, finalizer string) {
	d.t.Helper()
	edit(d.t, d.Manager, object, func() { object.SetFinalizers([]string{finalizer}) })
}

func (d *doomed) revoke() {
	d.t.Helper()
	must(d.t, d.Manager.Client.DeleteAllOf(d.t.Context(), &rbacv1.RoleBinding{}, client.InNamespace(d.js.Namespace)))
	eventually(d.t, func() error { return equal("the exit code of runs", d.viewer.start("runhub runs").end().code, 1) })
}

func (d *doomed) showSources() {
	d.t.Helper()
	named := metav1.ObjectMeta{Namespace: d.js.Namespace, Name: "sources"}
	must(d.t, d.Manager.Client.Create(d.t.Context(), &rbacv1.Role{ObjectMeta: named, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{jobset.GroupVersion.Group}, Resources: []string{"jobsets"}, Verbs: []string{"get", "list", "watch"}},
	}}))
	must(d.t, d.Manager.Client.Create(d.t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: named.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: d.js.Namespace}},
	}))
	eventually(d.t, func() error {
		return equal("the exit code of get", d.viewer.start("kubectl get jobsets").end().code, 0)
	})
}

func cliWaitsThroughDeletion(t *testing.T, r *rig) {
	const namespaceDeleted = `was cancelled \(NamespaceDeleted\)`
	inParallel(t, r, map[string]func(*testing.T, *rig){
		"the MLRun goes before the JobSet": func(t *testing.T, r *rig) {
			d := r.newDoomed(t)
			waiting, early := d.wait("-o json"), d.viewer.start("runhub wait other").says("no run or job")
			d.delete(d.namespace(), d.record)
			must(t, equal("phase", parsed[v1alpha1.MLRun](waiting.exits(3).says(namespaceDeleted)).Status.Phase, v1alpha1.PhaseCancelled))
			early.exits(3).says(namespaceDeleted)
		},
		"the watch is broken meanwhile": func(t *testing.T, r *rig) {
			d := r.newDoomed(t)
			waiting, connection := d.wait(""), link(t, d.js.Namespace, r.Manager)
			connection.Cut()
			waiting.says("Still trying")
			d.delete(d.namespace(), d.record)
			connection.Restore()
			waiting.exits(3).says(namespaceDeleted)
		},
		"the RoleBinding goes first": func(t *testing.T, r *rig) {
			d := r.newDoomed(t)
			waiting := d.wait("")
			d.delete(d.namespace())
			waiting.says("is being deleted")
			d.revoke()
			d.delete(d.record)
			waiting.exits(3).says(namespaceDeleted)
		},
		"the hub makes a deleted MLRun again": func(t *testing.T, r *rig) {
			d := r.newDoomed(t)
			waiting := d.wait("")
			d.delete(d.record)
			awaitGone(t, r.Manager, d.record)
			d.await(phase(v1alpha1.PhaseRunning))
			d.complete(d.copy)
			waiting.exits(0)
		},
		"logs -f waits for a run that vanishes": func(t *testing.T, r *rig) {
			s := r.submit(t, r.newNamespace(t), "train")
			d := &doomed{script: s, record: s.await(phase(v1alpha1.PhaseQueued))}
			following := r.newAdmin(t, s.js.Namespace).start("runhub logs train -f").says("Waiting for the run to start")
			d.delete(d.namespace(), d.record)
			following.exits(1).says("was deleted", "it has no logs")
		},
	})
}

func cliWaitsWithNoHub(t *testing.T, r *rig) {
	scenarios := map[string]func(*doomed){
		"finalizers hold the MLRun and the JobSet": func(d *doomed) {
			d.hold(d.record, v1alpha1.ExportFinalizer)
			d.hold(d.js, "example.com/slow")
			waiting := d.wait("")
			d.delete(d.namespace(), d.record, d.js)
			waiting.exits(3).says("NamespaceDeleted")
		},
		"both are deleted": func(d *doomed) {
			d.showSources()
			waiting := d.wait("")
			d.delete(d.record, d.js)
			waiting.exits(3).says("JobSetDeleted")
		},
		"the JobSet succeeds and goes": func(d *doomed) {
			d.showSources()
			waiting := d.wait("")
			d.delete(d.record)
			waiting.says("the MLRun was deleted")
			d.complete(d.copy)
			d.delete(d.js)
			waiting.exits(0).prints("succeeded$")
		},
		"the JobSet had failed": func(d *doomed) {
			d.showSources()
			waiting := d.wait("")
			d.fail(d.copy)
			d.mirror(d.copy)
			d.delete(d.namespace(), d.record)
			waiting.exits(2).says(`failed \(FailedJobs\)`)
		},
	}
	hub, prepared := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes}), map[string]*doomed{}
	for name := range scenarios {
		prepared[name] = r.newDoomed(t)
	}
	must(t, hub.Terminate(t.Context()))
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := prepared[name]
			d.t, d.viewer.t = t, t
			scenario(d)
		})
	}
}
