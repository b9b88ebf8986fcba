package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// operatorsEnv set to "all" runs every operator. Otherwise only AppWrapper's runs, and a script
// writes the status of the other operators' kinds.
const operatorsEnv = "RUNHUB_OPERATORS"

// kindCase is a kind whose job in testdata/kinds has two pods with one GPU each.
type kindCase struct {
	kind string
	// operator is empty for Kubernetes' own kinds.
	operator sandbox.Operator
	// endless is true if it runs until it is deleted.
	endless bool
	// byWorkload is true if it has no adapter.
	byWorkload bool
}

// TestKinds runs each kind of job through real MultiKueue, with a hub and spokes.
func TestKinds(t *testing.T) {
	ray := &rayDashboard{}
	dashboard := httptest.NewServer(ray)
	t.Cleanup(dashboard.Close)
	options := sandbox.KindsOptions{Operators: []sandbox.Operator{sandbox.AppWrapperOperator}, RayDashboard: dashboard.URL}
	if os.Getenv(operatorsEnv) == "all" {
		options.Operators = sandbox.Operators()
	}
	r := newRig(t, func(box *sandbox.Sandbox, ctx context.Context) (*sandbox.Fleet, error) {
		return box.StartFleetWithKinds(ctx, options)
	})
	r.addAccelerators(t)
	for _, worker := range r.Workers {
		spoke, err := worker.StartSpoke(t.Context(), runhubSpoke)
		must(t, err)
		supervise(t, spoke.Process)
	}

	newKindTeam := func(t *testing.T, tc kindCase) *kindTeam {
		k := &kindTeam{team: r.newTeamWithAccelerators(t), kindCase: tc, ray: ray}
		if k.scripted = tc.operator != "" && !slices.Contains(options.Operators, tc.operator); k.scripted {
			k.playOperator()
		}
		return k
	}
	t.Run("one hub", func(t *testing.T) {
		r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
		scenarios := map[string]func(*testing.T, *rig){
			"two kinds share a name":               twoKindsShareAName,
			"uncounted accelerators":               everyAcceleratorCounts,
			"serial stages count once":             serialStagesCountOnce,
			"a job with only its head is Starting": onlyTheHeadIsUp,
		}
		for _, tc := range []kindCase{
			{kind: "Job"},
			{kind: "Workload", byWorkload: true}, // A pod group.
			{kind: "StatefulSet", byWorkload: true, endless: true},
			{kind: "AppWrapper", operator: sandbox.AppWrapperOperator},
			{kind: "PyTorchJob", operator: sandbox.TrainingOperator},
			{kind: "TFJob", operator: sandbox.TrainingOperator},
			{kind: "XGBoostJob", operator: sandbox.TrainingOperator},
			{kind: "PaddleJob", operator: sandbox.TrainingOperator},
			{kind: "JAXJob", operator: sandbox.TrainingOperator},
			{kind: "MPIJob", operator: sandbox.MPIOperator},
			{kind: "RayJob", operator: sandbox.KubeRay},
			{kind: "RayCluster", operator: sandbox.KubeRay, endless: true},
			{kind: "LeaderWorkerSet", operator: sandbox.LWSOperator, endless: true},
		} {
			// Kueue cannot evict a LeaderWorkerSet that has no pods on the manager, so a scripted one does not move.
			if tc.operator != sandbox.LWSOperator || slices.Contains(options.Operators, tc.operator) {
				scenarios[tc.kind] = func(t *testing.T, _ *rig) { newKindTeam(t, tc).movesAndEnds() }
			}
		}
		for kind, operator := range map[string]sandbox.Operator{"PyTorchJob": sandbox.TrainingOperator, "RayJob": sandbox.KubeRay} {
			scenarios["the example "+kind] = func(t *testing.T, r *rig) {
				k := newKindTeam(t, kindCase{kind: kind, operator: operator})
				k.await(k.submitExample(strings.ToLower(kind)+".yaml"), phase(v1alpha1.PhaseRunning), func(s *v1alpha1.MLRunStatus) error {
					return equal("devices", model.DevicesOf(model.Given(s, s.Canonical())), model.Devices{{Name: gpuModel(r.a), Class: v1alpha1.DeviceAccelerator}: 2})
				})
			}
		}
		scenarios["LeaderWorkerSet with a Workload for each replica"] = func(t *testing.T, r *rig) {
			k := newKindTeam(t, kindCase{kind: "LeaderWorkerSet", operator: sandbox.LWSOperator})
			set := k.manifests("serve")[0]
			must(t, errors.Join(
				unstructured.SetNestedField(set.Object, int64(2), "spec", "replicas"), unstructured.SetNestedField(set.Object, int64(1), "spec", "leaderWorkerTemplate", "size"),
				r.Manager.Client.Create(t.Context(), set)))
			must(t, equal("admissions", len(k.awaitRunningOn(set, r.a).Allocations[0].Admissions), 2))
			must(t, r.Manager.Client.Delete(t.Context(), set))
			k.await(set, phase(v1alpha1.PhaseCancelled), because("LeaderWorkerSetDeleted"))
			r.wantSources(t, k.name, "LeaderWorkerSet/serve")
		}
		inParallel(t, r, scenarios)
	})
	t.Run("seen only by the spoke", func(t *testing.T) { kindsSeenOnlyByTheSpoke(t, r) })
}

// kindTeam is a team that runs jobs of one kind, one at a time.
type kindTeam struct {
	*team
	kindCase
	scripted bool
	ray      *rayDashboard
}

func (k *kindTeam) movesAndEnds() {
	t := k.t
	source := k.submitKind("train")
	first := k.awaitRunningOn(source, k.a)
	k.moveTo(source, k.b)
	second := k.awaitRunningOn(source, k.b)
	must(t, equal("the two attempts' IDs differ", first.ID != "" && first.ID != second.ID, true))
	viewer := k.newViewer(t, k.name)
	viewer.run("runhub describe "+strings.ToLower(k.kind)+"/train").prints(k.kind+" train", "Attempt 1 on worker-a", "Attempt 2 on worker-b", "nvidia-a100")

	want, wantEnd := v1alpha1.PhaseSucceeded, v1alpha1.EndSucceeded
	if k.endless {
		want, wantEnd = v1alpha1.PhaseCancelled, v1alpha1.EndDeleted
		must(t, k.Manager.Client.Delete(t.Context(), source, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	} else {
		k.end(source, "0")
	}
	run := k.await(source, phase(want), ends(v1alpha1.EndSuperseded, wantEnd), condition(v1alpha1.ConditionStrayCopy, false))
	must(t, equal("the IDs", []string{run.Status.Attempts[0].ID, run.Status.Attempts[1].ID}, []string{first.ID, second.ID}))
	for _, row := range k.usageBy("accelerator") {
		if row.RunHours > 0 { // No pod gets less than its GPU, and none counts twice.
			must(t, equal(fmt.Sprintf("%+v has one or two GPUs on average", row), row.AcceleratorHours > 0.99*row.RunHours && row.AcceleratorHours < 2.01*row.RunHours, true))
		}
	}
	if k.endless {
		k.wantSources(t, k.name, k.kind+"/train")
		return
	}
	viewer.run("runhub wait train").prints("succeeded")

	broken := k.submitKind("broken")
	k.awaitRunningOn(broken, k.b)
	k.end(broken, "3")
	run = k.await(broken, phase(v1alpha1.PhaseFailed), ends(v1alpha1.EndFailed), func(s *v1alpha1.MLRunStatus) error {
		if k.scripted || k.operator == sandbox.KubeRay {
			return nil // No pod has failed.
		}
		return equal("the first failure's exit code", s.Attempts[0].FirstFailure.ExitCode, 3)
	})
	k.awaitEvents(t, run, "AttemptStarted", "Failed")
	k.wantSources(t, k.name, k.kind+"/train", k.kind+"/broken")
}

func (k *kindTeam) manifests(name string) []*unstructured.Unstructured {
	k.t.Helper()
	return readManifests(k.t, filepath.Join("testdata", "kinds", k.kind+".yaml"), k.name, "NAME", name, "QUEUE", k.name,
		"CONTAINER", `image: trainer.invalid/trainer, resources: {limits: {cpu: 100m, memory: 1Gi, nvidia.com/gpu: 1}}`)
}

// submitKind returns the job's source: for a pod group, its Workload.
func (k *kindTeam) submitKind(name string) client.Object {
	k.t.Helper()
	objects := k.manifests(name)
	for _, object := range objects {
		must(k.t, k.Manager.Client.Create(k.t.Context(), object))
	}
	if k.kind != "Workload" {
		return objects[0]
	}
	workload := &kueue.Workload{}
	eventually(k.t, func() error {
		return k.Manager.Client.Get(k.t.Context(), client.ObjectKey{Namespace: k.name, Name: name}, workload)
	})
	return workload
}

// copyOn reads what an attempt on that worker is made from.
func (k *kindTeam) copyOn(source client.Object, worker *sandbox.Cluster) (client.Object, error) {
	copied := k.manifests(source.GetName())[0]
	if !k.byWorkload {
		return copied, worker.Client.Get(k.t.Context(), client.ObjectKeyFromObject(source), copied)
	}
	workload := &kueue.Workload{}
	for _, original := range k.liveWorkloads() {
		return workload, worker.Client.Get(k.t.Context(), client.ObjectKeyFromObject(&original), workload)
	}
	return nil, errors.New("it has no Workload")
}

func (k *kindTeam) liveWorkloads() []kueue.Workload {
	k.t.Helper()
	var workloads kueue.WorkloadList
	must(k.t, k.Manager.Client.List(k.t.Context(), &workloads, client.InNamespace(k.name)))
	return slices.DeleteFunc(workloads.Items, func(wl kueue.Workload) bool {
		return meta.IsStatusConditionTrue(wl.Status.Conditions, kueue.WorkloadFinished)
	})
}

// awaitRunningOn holds the latest attempt, and the spoke's report, against the copy and the worker's flavor.
func (k *kindTeam) awaitRunningOn(source client.Object, worker *sandbox.Cluster) *v1alpha1.Attempt {
	k.t.Helper()
	run := k.await(source, phase(v1alpha1.PhaseRunning), func(s *v1alpha1.MLRunStatus) error {
		copied, err := k.copyOn(source, worker)
		if err != nil || s.Canonical() == nil {
			return errors.Join(err, errors.New("there is no attempt"))
		}
		var report spokeapi.JobSetReport
		if err := worker.Client.Get(k.t.Context(), client.ObjectKey{Namespace: k.name, Name: string(copied.GetUID())}, &report); err != nil {
			return err
		}
		a := s.Canonical()
		return errors.Join(
			equal("the attempt", fmt.Sprint(a.Cluster, a.UID, a.CreatedAt, a.Evidence), fmt.Sprint(worker.Name, copied.GetUID(), new(copied.GetCreationTimestamp()), v1alpha1.EvidenceWatch)),
			equal("the report", fmt.Sprint(report.Spec.Kind, report.Spec.Name, model.Admitted(report.Status.Allocations)), fmt.Sprint(k.kind, source.GetName(), true)),
			twoGPUsOf(worker)(s))
	})
	must(k.t, equal("the run's kind", run.Spec.Source.Kind, k.kind))
	return run.Status.Canonical()
}

func twoGPUsOf(worker *sandbox.Cluster) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		sets := model.Given(s, s.Canonical())
		for _, set := range sets {
			if err := equal("flavor, CPU and memory", fmt.Sprint(set.Flavors, set.Requests.Cpu(), set.Requests.Memory()), fmt.Sprintf("[%s] 100m 1Gi", worker.Name)); err != nil {
				return err
			}
		}
		return equal("devices", model.DevicesOf(sets), model.Devices{{Name: gpuModel(worker), Class: v1alpha1.DeviceAccelerator}: 2})
	}
}

// moveTo has Kueue evict the job, and admit it on the other worker.
func (k *kindTeam) moveTo(source client.Object, worker *sandbox.Cluster) {
	k.t.Helper()
	setActive := func(active bool) {
		for _, workload := range k.liveWorkloads() {
			edit(k.t, k.Manager, &workload, func() { workload.Spec.Active = &active })
		}
	}
	k.setQuota(k.a, 0)
	setActive(false)
	k.await(source, phase(v1alpha1.PhaseSuspended), because(v1alpha1.ReasonDeactivated), ends(v1alpha1.EndDeleted))
	// Kueue v0.19 leaves the manager's pods Running after it has removed their copies, and then waits for them to stop.
	var stale corev1.PodList
	must(k.t, k.Manager.Client.List(k.t.Context(), &stale, client.InNamespace(k.name), client.HasLabels{"kueue.x-k8s.io/pod-group-name"}, client.MatchingFields{"status.phase": "Running"}))
	for _, pod := range stale.Items {
		editStatus(k.t, k.Manager, &pod, func() { pod.Status.Phase = corev1.PodPending })
	}
	k.setQuota(worker, 10)
	setActive(true)
}

// end makes the job on worker-b succeed or fail, by its pods' exit code.
func (k *kindTeam) end(source client.Object, exitCode string) {
	k.t.Helper()
	annotations := fmt.Sprintf(`%q: "0s", %q: %q`, sandbox.DurationAnnotation, sandbox.ExitCodeAnnotation, exitCode)
	if k.kind == "Workload" && exitCode != "0" {
		annotations += `, "kueue.x-k8s.io/retriable-in-group": "false"`
	}
	annotate := func(object client.Object) {
		must(k.t, client.IgnoreNotFound(k.b.Client.Patch(k.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {`+annotations+`}}}`)))))
	}
	switch {
	case k.scripted:
		annotate(k.manifests(source.GetName())[0])
	case k.operator == sandbox.KubeRay:
		k.ray.finish(source.GetName(), exitCode == "0")
	default:
		var pods corev1.PodList
		eventually(k.t, func() error {
			must(k.t, k.b.Client.List(k.t.Context(), &pods, client.InNamespace(k.name), client.MatchingFields{"status.phase": "Running"}))
			pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !strings.HasPrefix(pod.Name, source.GetName()) })
			return equal("running pods", len(pods.Items), 2)
		})
		for _, pod := range pods.Items {
			if pod.Labels["training.kubeflow.org/job-role"] != "worker" || k.kind != "MPIJob" { // An MPIJob ends with its launcher.
				annotate(&pod)
			}
		}
	}
}

func twoKindsShareAName(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	job := sandbox.NewJob(m.name, "train", m.name)
	must(t, r.Manager.Client.Create(t.Context(), sandbox.NewJob(m.name, "unmanaged", "")))
	must(t, r.Manager.Client.Create(t.Context(), job))
	pod := &corev1.Pod{ObjectMeta: sandbox.NewJob(m.name, "train", m.name).ObjectMeta, Spec: sandbox.NewJob("", "", "").Spec.Template.Spec}
	must(t, r.Manager.Client.Create(t.Context(), pod))
	m.await(job, phase(v1alpha1.PhaseRunning))
	m.await(pod, phase(v1alpha1.PhaseRunning))
	viewer := r.newViewer(t, m.name)
	viewer.start("runhub describe train").exits(1).says("(?i)job/train", "(?i)pod/train")

	js, only := m.submitRunning("train")
	viewer.run("runhub describe train").prints("JobSet train")
	viewer.run("runhub describe job/train").prints(`\bJob train`)
	m.endPod(only, corev1.PodSucceeded)
	m.await(js, phase(v1alpha1.PhaseSucceeded))
	must(t, r.Manager.Client.Delete(t.Context(), pod))
	m.await(pod, phase(v1alpha1.PhaseCancelled))
	m.await(job, phase(v1alpha1.PhaseRunning), ends(open))
	r.wantSources(t, m.name, "Job/train", "JobSet/train", "Pod/train")

	viewer.fails("runhub describe unmanaged", "only if Kueue manages it")
	viewer.fails("runhub describe rayjob/train", "but there is ")
	awaitSecondAfter(t, js.CreationTimestamp.Time)
	later := &corev1.Pod{ObjectMeta: sandbox.NewJob(m.name, "train", m.name).ObjectMeta, Spec: sandbox.NewJob("", "", "").Spec.Template.Spec}
	awaitGone(t, r.Manager, pod)
	must(t, r.Manager.Client.Create(t.Context(), later))
	m.await(later)
	viewer.run("runhub wait train").says("train means the JobSet.*pod/train")
}

// kindsSeenOnlyByTheSpoke runs jobs from start to end while no hub does.
func kindsSeenOnlyByTheSpoke(t *testing.T, r *rig) {
	copies := map[client.Object]types.UID{}
	for _, tc := range []kindCase{{kind: "Job"}, {kind: "Workload", byWorkload: true}, {kind: "AppWrapper"}} {
		k := &kindTeam{team: r.newTeamWithAccelerators(t), kindCase: tc}
		k.setQuota(r.a, 0)
		k.setQuota(r.b, 10)
		source := k.submitKind("train")
		var copied client.Object
		eventually(t, func() (err error) {
			copied, err = k.copyOn(source, r.b)
			return err
		})
		k.end(source, "0")
		awaitGone(t, r.b, copied)
		copies[source] = copied.GetUID()
	}
	r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	for source, uid := range copies {
		r.awaitRun(t, source, phase(v1alpha1.PhaseSucceeded), ends(v1alpha1.EndSucceeded), twoGPUsOf(r.b), func(s *v1alpha1.MLRunStatus) error {
			if s.Canonical() == nil {
				return errors.New("there is no attempt")
			}
			return equal("the attempt", fmt.Sprint(s.Canonical().UID, s.Canonical().Evidence), fmt.Sprint(uid, v1alpha1.EvidenceReport))
		})
	}
}
