package integration

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const pageMarkup = `<img src="https://other.invalid/x" onerror="document.title='hit'"><script>document.title='hit'</script>`

func minutesBack(minutes int) *metav1.Time {
	return new(metav1.NewTime(time.Now().Truncate(time.Minute).Add(-time.Duration(minutes) * time.Minute)))
}

// storeForPage writes an MLRun as a hub would have. None may be running.
func (r *rig) storeForPage(t *testing.T, namespace, kind, name string, age int, status v1alpha1.MLRunStatus) *v1alpha1.MLRun {
	t.Helper()
	group := map[string]string{"JobSet": "jobset.x-k8s.io", "TrainJob": "trainer.kubeflow.org"}[kind]
	run := &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name + "-0a1b2c3d4e"},
		Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: group, Kind: kind, Name: name, UID: types.UID(name), CreatedAt: *minutesBack(age)}},
	}
	must(t, r.Manager.Client.Create(t.Context(), run))
	run.Status = status
	must(t, r.Manager.Client.Status().Update(t.Context(), run))
	return run
}

// storeGallery writes runs that show everything the page can draw.
func (r *rig) storeGallery(t *testing.T, namespace string) {
	t.Helper()
	attempt := func(number int32, on *sandbox.Cluster, started, ready int) v1alpha1.Attempt {
		return v1alpha1.Attempt{
			Number: number, Cluster: on.Name, Identity: on.Identity, Evidence: v1alpha1.EvidenceWatch, RunID: strings.Repeat("9b122b3f", 8),
			CreatedAt: minutesBack(started), StartedAt: minutesBack(started), ReadyAt: minutesBack(ready), State: v1alpha1.AttemptRunning,
		}
	}
	lost, stray, current := attempt(1, r.a, 270, 260), attempt(2, r.b, 175, 165), attempt(3, r.a, 60, 48)
	lost.State, lost.EndedAt, lost.EndUnseen, lost.EndReason = "", minutesBack(190), true, v1alpha1.EndDeleted
	lost.Pauses = []v1alpha1.Pause{{From: *minutesBack(235), To: minutesBack(215)}}
	stray.Stray, stray.DisplacedAt, stray.UID = true, minutesBack(60), "stray-copy"
	current.Export = v1alpha1.CloudRun{State: v1alpha1.CloudRunTracked, Project: "ml-americas", Region: "us-east4", ID: "9b122b3f"}
	tpus := []v1alpha1.PodSet{{Name: "trainer", Pods: 16, Accelerator: v1alpha1.Accelerator{Resource: "google.com/tpu", Type: "tpu-v6e-slice", PerPod: 4}}}
	r.storeForPage(t, namespace, "JobSet", "pretrain", 300, v1alpha1.MLRunStatus{
		Phase: v1alpha1.PhaseRunning, Reason: v1alpha1.ReasonJobsReady, Message: "Running on worker-a.", Cluster: r.a.Name, CanonicalAttempt: 3,
		Queue: "fleet", Labels: map[string]string{"team": "language"}, PodSets: tpus, Links: v1alpha1.Links{JobSet: "https://console.invalid/pretrain"},
		Attempts: []v1alpha1.Attempt{lost, stray, current}, Totals: v1alpha1.Totals{Attempts: 3, Evictions: 2},
	})

	failed := attempt(1, r.b, 85, 80)
	failed.State, failed.EndedAt, failed.EndReason = "", minutesBack(30), v1alpha1.EndFailed
	failed.FirstFailure = v1alpha1.PodFailure{Pod: "sweep-trainer-0", Container: "main", ExitCode: 137, Reason: "OOMKilled"}
	r.storeForPage(t, namespace, "JobSet", "sweep", 90, v1alpha1.MLRunStatus{
		Phase: v1alpha1.PhaseFailed, Reason: "FailedJobs", Message: "A Job failed. The first pod to fail was sweep-trainer-0, with exit code 137.",
		EndedAt: minutesBack(30), Cluster: r.b.Name, CanonicalAttempt: 1, PodSets: tpus, Attempts: []v1alpha1.Attempt{failed}, Totals: v1alpha1.Totals{Attempts: 1},
	})
	r.storeForPage(t, namespace, "TrainJob", "finetune", 12, v1alpha1.MLRunStatus{
		Phase: v1alpha1.PhaseQueued, Reason: v1alpha1.ReasonWaitingForQuota, Queue: "fleet", PodSets: tpus,
		Message: "couldn't assign flavors to pod set trainer: insufficient unused quota for google.com/tpu in flavor v6e, 32 more needed",
	})
	r.storeForPage(t, namespace, "JobSet", "hostile", 400, v1alpha1.MLRunStatus{
		Phase: v1alpha1.PhaseCancelled, Reason: "<b>bold</b>", Message: pageMarkup + "\u202e" + strings.Repeat("W", 300), EndedAt: minutesBack(390),
		Cluster: `"><i>cluster</i>`, Labels: map[string]string{"note": "<i>label</i>"},
		Links: v1alpha1.Links{JobSet: "javascript:document.title='hit'", Diagnostics: "http://other.invalid/"},
	})
}
