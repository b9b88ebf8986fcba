package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
	"runhub.dev/runhub/tools/sandbox"
)

func exportRulesSuite(t *testing.T) {
	r := newScriptedRig(t).withKueue(t, "v1beta2")
	for name, scenario := range map[string]func(*testing.T, *rig, *cloud){
		"names, bucket paths and results":   namesPathsAndResults,
		"one region is sick":                oneRegionIsSick,
		"what is left out, and why":         whatIsLeftOut,
		"attempts that the hub did not see": attemptsUnseen,
		"launch scripts":                    launchScripts,
		"the finalizer":                     theFinalizer,
		"plan":                              planChangesNothing,
	} {
		t.Run(name, func(t *testing.T) {
			r.clear(t)
			scenario(t, r, newCloud(t))
		})
	}
}

func namesPathsAndResults(t *testing.T, r *rig, c *cloud) {
	r.startConnectedHub(t, c.exporting("createAfter: 0s"))
	namespace := r.newNamespace(t)

	xmc := r.submitBare(t, namespace, "xmc", func(js *jobset.JobSet) {
		podOf(js).Spec.Containers[0].Env = []corev1.EnvVar{
			{Name: "XMC_MANAGED_XPROF_DISPLAY_NAME", Value: "Experiment 7: unit 1"}, {Name: "XMC_MANAGED_XPROF_RUN_GROUP", Value: "xid-7"},
			{Name: "XMC_MANAGED_XPROF_GCS_OBJECT_FOLDER", Value: "gs://profiles/xmc-7-1"},
		}
	})
	xmcCopy := xmc.copyTo(r.b)
	xmc.run(xmcCopy)
	xmc.await(exported(true, "Tracked"))
	run := c.runOf(t, xmcCopy, active)
	must(t, equal("the run", []string{run.DisplayName, run.RunGroup, run.GCSPath, run.Labels["list_existing_sessions_only"]},
		[]string{"Experiment 7: unit 1", "xid-7", "gs://profiles/xmc-7-1", "true"}))

	odd := r.submit(t, namespace, "llama-3.1", func(js *jobset.JobSet) {
		js.Annotations = map[string]string{v1alpha1.DisplayNameAnnotation: "<b>\x1b[2J Ünï\n" + strings.Repeat("长", 300), v1alpha1.GCSPathAnnotation: "s3://elsewhere"}
	})
	first := odd.dispatch(r.a)
	r.awaitEvents(t, odd.await(exported(false, "InvalidGCSPath", "s3://elsewhere", v1alpha1.GCSPathAnnotation)), "NotExported")
	must(t, equal("the label for the name", c.runOf(t, first, active).Labels["runhub_jobset"], "llama-3-1"))
	odd.evict()
	odd.remove(first)
	second := odd.dispatch(r.b)
	must(t, equal("run groups", []string{c.runOf(t, first, completed).RunGroup, c.runOf(t, second, active).RunGroup}, []string{odd.await().Name, odd.await().Name}))
	odd.deleteOnManager()
	odd.remove(second)
	must(t, equal("the outcome", c.runOf(t, second, completed).Labels["runhub_outcome"], "cancelled"))

	// An old SDK reports COMPLETED after sys.exit(1).
	for _, writable := range []bool{false, true} {
		c.SetBehaviour(emulator.Behaviour{CompletedWritable: writable})
		s := r.submit(t, namespace, fmt.Sprint("exits-", writable))
		only := s.copyTo(r.a)
		exit(t, c.startRival(t, emulator.SDKGetsFirst, only), emulator.ExitNonZero)
		s.fail(only)
		s.mirror(only)
		if writable {
			s.await(exported(true, "Closed"), linkedTo(c.runOf(t, only, failed)))
		} else {
			s.await(exported(true, "ClosedByWorkload"), linkedTo(c.runOf(t, only, completed)))
		}
		s.awaitFinalizer(false)
	}

	twins, later := r.submitTwins(t, namespace)
	twins.await(canonical(later))
	twins.await(exported(true, "Tracked"), func(s *v1alpha1.MLRunStatus) error {
		return equal("the earlier twin", s.Attempts[len(s.Attempts)-2].Export.State, v1alpha1.CloudRunShared)
	})
	c.runOf(t, later, active)
}

// submitTwins returns a JobSet that has had two copies within one second, and the later copy. A busy machine may
// need several tries. Each has a JobSet of its own, so that the result has exactly two attempts.
func (r *rig) submitTwins(t *testing.T, namespace string) (s *script, later placed) {
	t.Helper()
	tries := 0
	eventually(t, func() error {
		tries++
		s = r.submit(t, namespace, fmt.Sprint("twins-", tries))
		earlier := s.copyTo(r.a)
		s.run(earlier)
		s.remove(earlier)
		later = s.copyTo(r.a)
		return equal("the later copy's run ID", later.sdkRunID(), earlier.sdkRunID())
	})
	s.run(later)
	return s, later
}

func oneRegionIsSick(t *testing.T, r *rig, c *cloud) {
	hub := r.startConnectedHub(t, c.exporting("createAfter: 0s"))
	namespace, project, region := r.newNamespace(t), r.a.Identity.Project, regionOf(r.a)
	healthy := func(name string) {
		s := r.submit(t, namespace, name)
		only := s.dispatch(r.b)
		s.complete(only)
		s.await(exported(true, "Closed"), linkedTo(c.runOf(t, only, completed)))
	}
	for _, tc := range []struct {
		fault       emulator.Fault
		reason, fix string
	}{
		{emulator.APIDisabled, "APIDisabled", "gcloud services enable hypercomputecluster.googleapis.com --project ml-americas"},
		{emulator.PermissionDenied, "PermissionDenied", "roles/hypercomputecluster.editor"},
		{emulator.RegionUnsupported, "RegionUnsupported", "export.destinations"},
		{emulator.Unavailable, "ServiceUnavailable", "keeps trying"},
	} {
		c.SetFault(project, region, tc.fault)
		s := r.submit(t, namespace, strings.ToLower(tc.reason))
		only := s.dispatch(r.a)
		s.await(phase(v1alpha1.PhaseRunning), exported(false, tc.reason, tc.fix))
		healthy("beside-" + s.js.Name)
		awaitMetric(t, hub, "runhub_export_backlog", 1)
		age, _ := metric(t, hub, "runhub_export_oldest_pending_seconds")
		refusals, _ := metric(t, hub, fmt.Sprintf(`runhub_export_requests_total{operation="get",project=%q,region=%q,result=%q}`, project, region, tc.reason))
		must(t, equal("age and refusals are counted", age > 0 && refusals > 0, true))
		c.SetFault(project, region, emulator.NoFault)
		s.await(exported(true, "Tracked"), linkedTo(c.runOf(t, only, active)))
	}

	// More requests hang than a destination may have, and one MLRun has an attempt in each region.
	moves := r.submit(t, namespace, "moves")
	first := moves.dispatch(r.a)
	moves.await(exported(true, "Tracked"))
	c.SetFault(project, region, emulator.Hang)
	for i := range 8 {
		s := r.submit(t, namespace, fmt.Sprint("hangs-", i))
		s.await(phase(v1alpha1.PhaseRunning), attempts(s.dispatch(r.a)))
	}
	moves.evict()
	moves.remove(first)
	moves.await(linkedTo(c.runOf(t, moves.dispatch(r.b), active)))
	healthy("beside-the-hang")
	c.runOf(t, first, active)
	c.SetFault(project, region, emulator.NoFault)
	c.runOf(t, first, completed)
	awaitMetric(t, hub, "runhub_export_backlog", 0)
}

func whatIsLeftOut(t *testing.T, r *rig, c *cloud) {
	namespace, excluded := r.newNamespace(t), r.newNamespace(t)
	r.kubectl(t, r.Manager, "label", "namespace", excluded, "export=no")
	early := r.submit(t, namespace, "early")
	earlyCopy := early.dispatch(r.a)
	early.succeed(earlyCopy)
	early.mirror(earlyCopy)
	awaitSecondAfter(t, time.Now())
	hub := r.startConnectedHub(t, c.exporting("createAfter: 0s", "since: "+time.Now().UTC().Format(time.RFC3339),
		"allowedProjects: [ml-americas]", "jobSetSelector: stage!=test", "namespaceSelector: export!=no"))

	inExcluded := r.submit(t, excluded, "train")
	trial := r.submit(t, namespace, "trial", func(js *jobset.JobSet) { js.Labels["stage"] = "test" })
	abroad, chosen := r.submit(t, namespace, "abroad"), r.submit(t, namespace, "chosen")
	excludedCopy, abroadCopy := inExcluded.dispatch(r.a), abroad.dispatch(r.b)
	trial.dispatch(r.a)
	chosen.await(linkedTo(c.runOf(t, chosen.dispatch(r.a), active)))
	abroad.await(exported(false, "ProjectNotAllowed", "ml-europe", "export.allowedProjects"))
	for _, s := range []*script{early, inExcluded, trial} {
		s.await(cloudStates(""), func(s *v1alpha1.MLRunStatus) error {
			return equal("has an Exported condition", slices.ContainsFunc(s.Conditions, func(c metav1.Condition) bool { return c.Type == v1alpha1.ConditionExported }), false)
		})
	}
	must(t, equal("cloud runs", len(c.Runs()), 1))
	must(t, equal("requests outside the allowed project", slices.ContainsFunc(c.Requests(), func(r emulator.Request) bool { return r.Project != "ml-americas" }), false))
	r.kubectl(t, r.Manager, "label", "namespace", excluded, "export-")
	inExcluded.await(linkedTo(c.runOf(t, excludedCopy, active)))

	t.Log("A redirect moves new runs, and old ones are still closed where they are")
	must(t, hub.Terminate(t.Context()))
	hub = r.startConnectedHub(t, c.exporting("createAfter: 0s", "allowedProjects: [archive]", "jobSetSelector: stage!=test",
		"since: "+time.Now().UTC().Format(time.RFC3339), "destinations: [{to: {project: archive, region: us-west1}}]"))
	abroad.await(linkedTo(emulator.Run{Project: "archive", Region: "us-west1", ID: abroadCopy.sdkRunID()}))
	inExcluded.complete(excludedCopy)
	c.runOf(t, excludedCopy, completed)

	t.Log("Adopt mode makes nothing, and an unknown identity waits")
	must(t, hub.Terminate(t.Context()))
	r.kubectl(t, r.Manager, "label", "multikueuecluster", r.b.Name, "xmc.google.com/location-")
	r.startConnectedHub(t, c.exporting("mode: Adopt", "createAfter: 0s"))
	s := r.submit(t, r.newNamespace(t), "train")
	only := s.dispatch(r.b)
	s.await(exported(false, "IdentityUnknown", "WorkerCluster worker-b"))
	r.kubectl(t, r.Manager, "label", "multikueuecluster", r.b.Name, "xmc.google.com/location="+r.b.Identity.Location)
	eventually(t, func() error {
		return equal("has looked twice", len(slices.DeleteFunc(c.Requests(), func(r emulator.Request) bool { return r.RunID != only.sdkRunID() })) > 1, true)
	})
	s.await(exported(false, "Pending"), cloudStates(""))
	c.startRival(t, emulator.XManager, only)
	s.await(exported(true, "Tracked"))
	s.complete(only)
	must(t, equal("the creator", c.runOf(t, only, completed).Labels["created_by"], "xmanager"))
}

func attemptsUnseen(t *testing.T, r *rig, c *cloud) {
	namespace := r.newNamespace(t)
	withSDK, without := r.submit(t, namespace, "with-sdk"), r.submit(t, namespace, "without")
	missed := withSDK.dispatch(r.a)
	c.startRival(t, emulator.SDKNewest, missed)
	withSDK.complete(missed)
	without.complete(without.dispatch(r.a))
	awaitSecondAfter(t, time.Now().Add(time.Second))

	r.startConnectedHub(t, c.exporting("createAfter: 0s"))
	withSDK.await(inferredOn(r.a), exported(true, "Closed"), linkedTo(c.runOf(t, missed, completed)))
	without.await(inferredOn(r.a), exported(false, "TimestampUnknown"))
	r.barrier(t, r.a)
	must(t, equal("cloud runs", len(c.RunsIn(namespace)), 1))
}

// launchScripts starts each SDK before its copy is seen to run, since the hub would make a run at once.
func launchScripts(t *testing.T, r *rig, c *cloud) {
	r.startConnectedHub(t, c.exporting("createAfter: 0s"))
	run := func(s *script, copied placed) {
		s.admit(copied.on.Name)
		s.run(copied)
	}

	t.Log("A time from the user's machine gives every copy on one worker the same run")
	s := r.submit(t, r.newNamespace(t), "pathways")
	launched := s.js.CreationTimestamp.Add(-time.Minute)
	first := s.copyTo(r.a)
	process := c.startScripted(t, launched, first)
	run(s, first)
	link := linkedTo(emulator.Run{Project: r.a.Identity.Project, Region: regionOf(r.a), ID: process.RunID()})
	s.await(exported(true, "Tracked"), link)
	exit(t, process, emulator.ExitSIGTERM)
	awaitSecondAfter(t, first.CreationTimestamp.Add(2*time.Second)) // Or the hub would wait for a twin of the copy.
	s.evict()
	s.remove(first)
	s.await(cloudStates(v1alpha1.CloudRunClosed))
	second := s.copyTo(r.a)
	run(s, second)
	s.await(cloudStates(v1alpha1.CloudRunClosed, v1alpha1.CloudRunTracked), canonical(second), link)
	c.startScripted(t, launched, second)
	c.awaitPhases(t, s.js.Namespace, map[string]string{process.RunID(): active})
	s.complete(second)
	s.await(exported(true, "Closed"), link)
	c.awaitPhases(t, s.js.Namespace, map[string]string{process.RunID(): completed})

	t.Log("Of two runs the hub links neither, adds none, and closes both")
	s = r.submit(t, r.newNamespace(t), "twice")
	only := s.copyTo(r.b)
	one, other := c.startScripted(t, launched, only).RunID(), c.startScripted(t, launched.Add(time.Second), only).RunID()
	run(s, only)
	r.awaitEvents(t, s.await(exported(false, "AmbiguousRun", one, other)), "NotExported")
	s.awaitFinalizer(true)
	s.fail(only)
	s.mirror(only)
	c.awaitPhases(t, s.js.Namespace, map[string]string{one: failed, other: failed})
	s.await(exported(false, "AmbiguousRun"))

	t.Log("A run that comes after the hub's is closed with it")
	s = r.submit(t, r.newNamespace(t), "slow")
	only = s.dispatch(r.b)
	s.await(exported(true, "Tracked"))
	late := c.startScripted(t, launched, only).RunID()
	s.complete(only)
	s.await(exported(true, "Closed"))
	c.awaitPhases(t, s.js.Namespace, map[string]string{only.sdkRunID(): completed, late: completed})
}

func theFinalizer(t *testing.T, r *rig, c *cloud) {
	hub := r.startConnectedHub(t, c.exporting("createAfter: 0s", "closeDeadline: 5s"))
	namespace := r.newNamespace(t)
	tracked := func(name string, worker *sandbox.Cluster) (*script, placed, *v1alpha1.MLRun) {
		s := r.submit(t, namespace, name)
		only := s.dispatch(worker)
		run := s.await(exported(true, "Tracked"))
		must(t, equal("finalizers", run.Finalizers, []string{v1alpha1.ExportFinalizer}))
		return s, only, run
	}

	t.Log("Deleting the MLRun of a live JobSet leaves its run open")
	lives, livesCopy, run := tracked("lives", r.b)
	must(t, r.Manager.Client.Delete(t.Context(), run))
	awaitGone(t, r.Manager, run)
	lives.await(exported(true, "Tracked"), linkedTo(c.runOf(t, livesCopy, active)))

	t.Log("Deleting that of a JobSet that is gone closes it, although the copy runs on")
	gone, goneCopy, run := tracked("gone", r.b)
	gone.deleteOnManager()
	must(t, r.Manager.Client.Delete(t.Context(), run))
	awaitGone(t, r.Manager, run)
	c.runOf(t, goneCopy, completed)

	t.Log("The deadline releases it, and the hub goes on trying")
	stuck, stuckCopy, _ := tracked("stuck", r.a)
	c.SetFault(r.a.Identity.Project, regionOf(r.a), emulator.PermissionDenied)
	stuck.complete(stuckCopy)
	stuck.await(exported(false, "PermissionDenied"))
	stuck.awaitFinalizer(false)
	c.SetFault(r.a.Identity.Project, regionOf(r.a), emulator.NoFault)
	stuck.await(exported(true, "Closed"), linkedTo(c.runOf(t, stuckCopy, completed)))

	t.Log("So does turning export off")
	must(t, hub.Terminate(t.Context()))
	requests := len(c.Requests())
	r.startConnectedHub(t, c.exporting("mode: Disabled"))
	lives.awaitFinalizer(false)
	r.barrier(t, r.b)
	must(t, equal("requests with export off", len(c.Requests()), requests))
}

func planChangesNothing(t *testing.T, r *rig, c *cloud) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	namespace := r.newNamespace(t)
	bare, withSDK := r.submit(t, namespace, "bare"), r.submit(t, namespace, "with-sdk")
	bareCopy, sdkCopy := bare.dispatch(r.a), withSDK.dispatch(r.b)
	c.startRival(t, emulator.SDKNewest, sdkCopy)
	// The empty twin that a tracker on the manager files.
	twin := c.startRival(t, emulator.XManager, placed{withSDK.js, r.Manager})
	bare.complete(bareCopy)
	withSDK.fail(sdkCopy)
	withSDK.mirror(sdkCopy)
	bare.await(phase(v1alpha1.PhaseSucceeded))
	version := withSDK.await(phase(v1alpha1.PhaseFailed)).ResourceVersion

	options := c.exporting()
	options.Name = "plan"
	file, err := r.WriteHubConfig(t.Context(), options)
	must(t, err)
	plan := func(args ...string) (string, error) {
		cmd := r.box.Command(runhub, append([]string{"plan", "--config", file, "--also-search", "ml-control/us-central1"}, args...)...)
		cmd.Env = append(cmd.Env, options.Env...)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, err := plan("-o", "json")
	must(t, err)
	type item struct{ JobSet, Action, Project, ID string }
	var planned struct{ Items []item }
	must(t, json.Unmarshal([]byte(out), &planned))
	must(t, equal("the plan", planned.Items, []item{
		{"bare", "Create", "ml-americas", bareCopy.sdkRunID()}, {"bare", "Close", "ml-americas", bareCopy.sdkRunID()},
		{"with-sdk", "Adopt", "ml-europe", sdkCopy.sdkRunID()}, {"with-sdk", "Close", "ml-europe", sdkCopy.sdkRunID()},
		{"with-sdk", "Other", "ml-control", twin.RunID()},
	}))

	c.SetFault(r.a.Identity.Project, regionOf(r.a), emulator.APIDisabled)
	out, err = plan()
	must(t, equal("a partial plan fails", err != nil, true))
	wantText(t, out, "0 to create, 1 to adopt, 1 to close", "cannot list the runs in ml-americas/us-east4", "gcloud services enable")
	c.SetFault(r.a.Identity.Project, regionOf(r.a), emulator.NoFault)
	must(t, equal("writes", slices.ContainsFunc(c.Requests(), func(r emulator.Request) bool { return !r.Rival && r.Method != http.MethodGet }), false))
	must(t, equal("the MLRun's version", withSDK.await().ResourceVersion, version))

	t.Log("Export then does what was planned")
	must(t, hub.Terminate(t.Context()))
	r.startConnectedHub(t, c.exporting())
	c.runOf(t, bareCopy, completed)
	c.runOf(t, sdkCopy, failed)
	c.runOf(t, placed{withSDK.js, r.Manager}, active)
}
