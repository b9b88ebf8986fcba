package integration

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const queueLabel = "kueue.x-k8s.io/queue-name"

// waits stalls a job at each step, from its submission to its pods.
func waits(t *testing.T, r *rig) {
	onWorkerA := func(s *v1alpha1.MLRunStatus) error { return equal("cluster", s.Cluster, r.a.Name) }
	podProblem := func(mentions ...string) []expectation {
		return []expectation{because(v1alpha1.ReasonWaitingForPods, mentions...), condition(v1alpha1.ConditionPodProblem, true), onWorkerA}
	}
	scenarios := map[string]func(*testing.T, *rig){"a rejected check": rejectedCheck, "Kueue's time limit": timeLimit}
	for name, tc := range map[string]struct {
		prepare func(*team)
		change  func(*jobset.JobSet)
		want    []expectation
	}{
		"40 replicated jobs": {change: func(js *jobset.JobSet) {
			for i := range 39 {
				js.Spec.ReplicatedJobs = append(js.Spec.ReplicatedJobs, jobset.ReplicatedJob{Name: fmt.Sprint("w", i), Replicas: 1, Template: js.Spec.ReplicatedJobs[0].Template})
			}
		}, want: []expectation{because(v1alpha1.ReasonTooManyPodSets, "40 pod sets")}},
		"a mistyped queue": {change: func(js *jobset.JobSet) { js.Labels[queueLabel] = "flet" }, want: []expectation{because(v1alpha1.ReasonInadmissible, "flet")}},
		"no quota":         {prepare: func(m *team) { m.setQuota(m.Manager, 0) }, want: []expectation{because(v1alpha1.ReasonWaitingForQuota, "insufficient quota for cpu")}},
		"no worker has the namespace": {prepare: func(m *team) {
			for _, worker := range m.Workers {
				must(m.t, worker.Client.Delete(m.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: m.name}}))
			}
		}, want: []expectation{because(v1alpha1.ReasonWorkloadNotCopied, "worker-a", "namespace")}},
		"the worker refuses the copy": {prepare: refuseCopies, want: []expectation{because(v1alpha1.ReasonCopyNotCreated, "worker-a has admitted the Workload")}},
		"the worker changes the copy": {prepare: changeCopies, want: []expectation{because(v1alpha1.ReasonOutOfSync, "worker-a", "webhook")}},
		"a Job is refused":            {change: func(js *jobset.JobSet) { jobOf(js).Parallelism, jobOf(js).Completions = new(int32(2)), nil }, want: podProblem("spec.completions")},
		"no leader": {change: func(js *jobset.JobSet) {
			js.Annotations, jobOf(js).CompletionMode = map[string]string{jobset.ExclusiveKey: poolKey}, new(batchv1.NonIndexedCompletion)
			jobOf(js).Parallelism, jobOf(js).Completions = new(int32(2)), new(int32(2))
		}, want: podProblem("Indexed")},
		"no runtime class": {change: func(js *jobset.JobSet) { podOf(js).Spec.RuntimeClassName = new("not-installed") }, want: podProblem("pods")},
		"no node":          {change: func(js *jobset.JobSet) { sandbox.KeepTo("nobody", &podOf(js).Spec) }, want: podProblem("cannot be scheduled")},
	} {
		scenarios[name] = func(t *testing.T, r *rig) {
			m := r.newTeam(t, r.a)
			if tc.prepare != nil {
				tc.prepare(m)
			}
			js := m.submit("train", func(js *jobset.JobSet) {
				if tc.change != nil {
					tc.change(js)
				}
			})
			t.Log(m.await(js, tc.want...).Status.Message)
			m.delete(r.Manager, js, metav1.DeletePropagationBackground)
		}
	}
	inParallel(t, r, scenarios)
}

// interceptCopies has a webhook on worker-a answer for each of the team's new JobSets, and waits until it does.
func interceptCopies(m *team, answer admissionv1.AdmissionResponse) {
	asked := make(chan struct{}, 1)
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		review.Response = answer.DeepCopy()
		review.Response.UID = review.Request.UID
		_ = json.NewEncoder(w).Encode(review)
		select {
		case asked <- struct{}{}:
		default:
		}
	}))
	m.t.Cleanup(webhook.Close)
	must(m.t, m.a.Client.Create(m.t.Context(), &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: m.name}, Webhooks: []registrationv1.MutatingWebhook{{
		Name: "copies.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: m.name}},
		ClientConfig:      registrationv1.WebhookClientConfig{URL: &webhook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{jobset.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"jobsets"}},
		}},
	}}}))
	eventually(m.t, func() error {
		_ = m.a.Client.Create(m.t.Context(), sandbox.NewJobSet(m.name, "probe", ""), client.DryRunAll) // It may be refused.
		return equal("the webhook is asked", len(asked), 1)
	})
}

func refuseCopies(m *team) { interceptCopies(m, admissionv1.AdmissionResponse{}) }

func changeCopies(m *team) {
	interceptCopies(m, admissionv1.AdmissionResponse{Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(
		`[{"op": "replace", "path": "/spec/replicatedJobs/0/template/spec/template/spec/containers/0/image", "value": "mirror.invalid/trainer"}]`)})
}

// rejectedCheck submits before the queue exists, so that Kueue's webhook leaves spec.managedBy alone.
func rejectedCheck(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	js := m.submit("early", func(js *jobset.JobSet) { js.Labels[queueLabel] = "late" })
	m.await(js, because(v1alpha1.ReasonInadmissible, "late"))
	must(t, r.Manager.Client.Create(t.Context(), &kueue.LocalQueue{
		ObjectMeta: metav1.ObjectMeta{Namespace: m.name, Name: "late"}, Spec: kueue.LocalQueueSpec{ClusterQueue: kueue.ClusterQueueReference(m.name)},
	}))
	m.await(js, because(v1alpha1.ReasonDeactivated, "managedBy", "submit it again"), condition(v1alpha1.ConditionDeactivatedByKueue, true))
	r.newViewer(t, m.name).start("runhub wait early").exits(5).says("managedBy")
}

func timeLimit(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	viewer := r.newViewer(t, m.name)
	js := m.submit("train", func(js *jobset.JobSet) { js.Labels["kueue.x-k8s.io/max-exec-time-seconds"] = "20" })
	viewer.start("runhub wait train").exits(5).says("time limit")
	m.await(js, phase(v1alpha1.PhaseSuspended), causes(v1alpha1.CauseDeadlineExceeded))
}
