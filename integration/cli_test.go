package integration

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// commandLineSuite runs the commands for users from a shell, against a real hub's records.
func commandLineSuite(t *testing.T) {
	r := newScriptedRig(t).withKueue(t, "v1beta2")
	t.Run("one hub", func(t *testing.T) {
		r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
		inParallel(t, r, map[string]func(*testing.T, *rig){
			"listing and describing":   cliListsAndDescribes,
			"kubectl and completion":   cliAsPlugin,
			"errors say what to do":    cliErrors,
			"watching":                 cliWatches,
			"waiting":                  cliWaits,
			"waiting through deletion": cliWaitsThroughDeletion,
			"a stray is removed":       cliRemovesAStray,
			"usage":                    cliUsage,
			"logs":                     cliLogs,
			"hostile text stays text":  cliHostileText,
		})
	})
	t.Run("stale views", func(t *testing.T) { cliStaleViews(t, r) })
	t.Run("waiting with no hub", func(t *testing.T) { cliWaitsWithNoHub(t, r) })
	t.Run("paging", func(t *testing.T) { cliPages(t, r) })
}

func parsed[T any](i *invocation) (value T) {
	i.t.Helper()
	must(i.t, yaml.Unmarshal([]byte(i.stdout()), &value))
	return value
}

func ofTeam(name string) func(*jobset.JobSet) {
	return func(js *jobset.JobSet) { js.Labels["team"] = name }
}

func cliListsAndDescribes(t *testing.T, r *rig) {
	namespace, elsewhere := r.newNamespace(t), r.newNamespace(t)
	moved := r.submit(t, namespace, "moved", ofTeam(namespace))
	first := moved.dispatch(r.a)
	moved.await(phase(v1alpha1.PhaseRunning))
	moved.remove(first)
	moved.evict()
	second := moved.dispatch(r.b)
	running := moved.await(phase(v1alpha1.PhaseRunning), attempts(first, second), ends(v1alpha1.EndDeleted, open))
	queued := r.submit(t, namespace, "queued").await(because(v1alpha1.ReasonWaitingForQuota))
	other := r.submit(t, elsewhere, "other", ofTeam(namespace)).await(phase(v1alpha1.PhaseQueued))

	admin, viewer := r.newAdmin(t, elsewhere), r.newViewer(t, namespace)
	listed := viewer.run("runhub runs").prints(`\ANAME +PHASE +REASON +CLUSTER +ATTEMPTS +AGE +DURATION +KIND\n` + running.Name + ` +Running +JobsReady +worker-b +2 +\S+ +\S+ +JobSet\n` + queued.Name + ` +Queued +WaitingForQuota +- +0 +\S+ +- +JobSet\n\z`)
	must(t, equal("a tenant's warnings", listed.stderr(), ""))
	viewer.run("runhub runs -o wide").prints(`JobSet/moved +queue +- +` + second.sdkRunID() + ` +\S+ +\S+ +Running on worker-b`)
	for _, format := range []string{"json", "yaml"} {
		list := parsed[v1alpha1.MLRunList](viewer.run("runhub runs --phase running -o " + format))
		must(t, equal("items", len(list.Items), 1))
		must(t, attempts(first, second)(&list.Items[0].Status))
		must(t, equal("described", parsed[v1alpha1.MLRun](viewer.run("runhub describe moved -o "+format)).UID, running.UID))
	}
	viewer.lists("runhub runs mov", running.Name)
	viewer.fails("runhub describe mov", "Runs with a similar name: "+running.Name)
	viewer.lists("runhub runs --cluster worker-b", running.Name)
	viewer.lists("runhub runs --phase Queued,Failed -l '!team'", queued.Name)
	viewer.lists("runhub describe mlrun.runhub.dev/"+queued.Name, queued.Name)
	viewer.run("runhub describe queued").prints(`^Phase: +Queued \(WaitingForQuota\)\nWhy: +\S`)
	viewer.run("runhub describe moved").prints(`1 +worker-a +Ended: Deleted, with no known result$`, `^Attempt 2 on worker-b: Running`, `JobSet: +https://console.*/ml-europe/`)

	admin.lists("runhub runs", other.Name)
	admin.lists("runhub runs --context manager -n "+namespace, running.Name, queued.Name)
	everywhere := admin.run("runhub runs -A -l team="+namespace).prints(`^`+namespace+` +`+running.Name, `^`+elsewhere+` +`+other.Name)
	must(t, equal("lines and warnings", fmt.Sprint(strings.Count(everywhere.stdout(), "\n"), everywhere.stderr()), "3"))
	admin.run("runhub runs -l team=nobody").says("No runs found in namespace " + elsewhere + ". Leave out -l")

	admin.run("runhub clusters -n "+namespace).prints(`^worker-a +ml-americas +us-east4 +gke-a +Config +Connected +\S+ +NotInstalled +0$`, `^worker-b .* 1$`)
	admin.run("runhub clusters -o name").prints(`^workercluster.runhub.dev/worker-b$`)
	for _, format := range []string{"json", "yaml"} {
		must(t, equal("identity", parsed[v1alpha1.WorkerClusterList](admin.run("runhub clusters -o " + format)).Items[1].Status.Identity, r.b.Identity))
	}
}

func cliAsPlugin(t *testing.T, r *rig) {
	namespace := r.newNamespace(t)
	run := r.submit(t, namespace, "train").await()
	admin := r.newAdmin(t, "")
	admin.lists("kubectl runhub runs -n "+namespace, run.Name)
	admin.run("kubectl runhub runs --help").prints(`^  kubectl runhub runs \[PREFIX\] \[flags\]`)
	completes := func(line, offered string) {
		eventually(t, func() error { // Completion gives up on a slow server.
			if got := admin.run(line).stdout(); !regexp.MustCompile(`^` + offered + `\n:4\n$`).MatchString(got) {
				return fmt.Errorf("%s offers %q, want %q", line, got, offered)
			}
			return nil
		})
	}
	for words, offered := range map[string]string{
		"desc":                             "describe\t.*",
		"describe -n " + namespace + " ''": "train\n" + run.Name,
		"runs -n " + namespace[:len(namespace)-1]: "(?s:.*)" + namespace + "(?s:.*)",
		"runs --cluster ''":                       "worker-a\nworker-b",
		"runs --context m":                        "manager",
		"usage -o ''":                             "csv\nwide\njson\nyaml",
	} {
		completes("kubectl __complete runhub "+words, offered)
	}
	completes("runhub __complete logs -n "+namespace+" train-", run.Name)
	admin.run("runhub completion bash").prints("__start_runhub")
}

func cliErrors(t *testing.T, r *rig) {
	namespace := r.newNamespace(t)
	admin, viewer := r.newAdmin(t, namespace), r.newViewer(t, namespace)
	viewer.run("runhub runs").says("No runs found in namespace " + namespace)
	for _, command := range []string{"runs", "describe x", "wait x", "usage", "clusters"} {
		admin.fails("runhub --context worker-a "+command, "CRDs are not installed .* --context")
	}
	for line, why := range map[string]string{
		"runs -A":                 "may not read MLRuns in all namespaces",
		"runs -w -n default":      "may not read MLRuns in namespace default.*create rolebinding",
		"wait x -n default":       "may not read MLRuns in namespace default",
		"clusters":                "runhub-fleet-viewer",
		"describe x":              "no run or job is named x in namespace " + namespace,
		"runs --phase Done":       "use Queued, ",
		"runs x y":                "at most one name",
		"run":                     `^\truns$`,
		"runs -o xml":             "use one of wide, csv, json, yaml, name",
		"usage --from 03/04/2026": "ambiguous; write 2026-04-03 or 2026-03-04",
	} {
		viewer.fails("runhub "+line, why)
	}
}

func cliWatches(t *testing.T, r *rig) {
	namespace := r.newNamespace(t)
	viewer := r.newViewer(t, namespace)
	table, objects := viewer.start("runhub runs --watch").says("No runs found"), viewer.start("runhub runs -w --phase Running -o yaml").says("No runs found")
	s := r.submit(t, namespace, "train")
	table.prints(`^train-\S+ +Queued`)
	only := s.dispatch(r.a)
	table.prints(`^train-\S+ +Running +JobsReady +worker-a`)

	connection := link(t, namespace, r.Manager)
	objects.prints(`^  phase: Running`)
	connection.Cut()
	table.says("the list may be stale")
	s.complete(only)
	run := s.await(phase(v1alpha1.PhaseSucceeded))
	connection.Restore()
	table.prints(`^train-\S+ +Succeeded`)
	objects.prints(`^  phase: Succeeded`).interrupt().exits(0)
	s.deleteOnManager()
	must(t, r.Manager.Client.Delete(t.Context(), run))
	table.prints(`^train-\S+ +\(deleted\)`).interrupt().exits(0)
}

func cliWaits(t *testing.T, r *rig) {
	namespace := r.newNamespace(t)
	viewer := r.newViewer(t, namespace)
	waits := map[string]*invocation{}
	for _, name := range []string{"good", "bad", "dropped", "never"} {
		waits[name] = viewer.start("runhub wait " + name).says("no run or job is named " + name)
	}
	good, bad, dropped := r.submit(t, namespace, "good"), r.submit(t, namespace, "bad"), r.submit(t, namespace, "dropped")
	good.complete(good.dispatch(r.a))
	failing := bad.dispatch(r.b)
	bad.fail(failing)
	bad.mirror(failing)
	dropped.await(phase(v1alpha1.PhaseQueued))
	viewer.start("runhub wait dropped --timeout 1s").exits(4).says("timed out after 1s")
	dropped.deleteOnManager()

	waits["good"].exits(0).prints(`^good-\S+ succeeded$`)
	waits["bad"].exits(2).says(`failed \(FailedJobs\)`)
	waits["dropped"].exits(3).says("was cancelled")
	waits["never"].interrupt().exits(1).says("interrupted")
	viewer.start("runhub wait never --timeout 1s").exits(4)
	must(t, equal("phase", parsed[v1alpha1.MLRun](viewer.start("runhub wait bad -o json").exits(2)).Status.Phase, v1alpha1.PhaseFailed))
}

func cliRemovesAStray(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train", withGPUs(""))
	left := s.dispatch(r.a, withGPUs("h100"))
	s.await(phase(v1alpha1.PhaseRunning))
	s.evict()
	current := s.dispatch(r.b)
	s.await(canonical(current), condition(v1alpha1.ConditionStrayCopy, true))

	admin := r.newAdmin(t, s.js.Namespace)
	admin.run("runhub runs").prints("JobsReady,StrayCopy")
	page := admin.run("runhub describe train").prints("still runs on worker-a and holds 8 x h100", `\| kubectl `)
	admin.run(regexp.MustCompile(`.*\| kubectl .*`).FindString(page.stdout()))
	awaitGone(t, r.a, left.JobSet)
	s.await(phase(v1alpha1.PhaseRunning), ends(v1alpha1.EndDeleted, open), condition(v1alpha1.ConditionStrayCopy, false))
}

func cliHostileText(t *testing.T, r *rig) {
	const hostile = "\x1b[2J\u009b1m\u202e\nforged"
	s := r.submit(t, r.newNamespace(t), "train", withGPUs("=1+1"+hostile))
	only := s.dispatch(r.a, withGPUs("=1+1"+hostile))
	failure := holds(string(jobset.JobSetFailed), "FailedJobs")
	failure.Message = hostile
	awaitSecondAfter(t, s.await(phase(v1alpha1.PhaseRunning)).Status.Attempts[0].StartedAt.Time)
	failure.LastTransitionTime = metav1.Now()
	s.setJobs(only, jobset.ReplicatedJobStatus{Failed: 1}, failure)
	s.mirror(only)
	s.await(phase(v1alpha1.PhaseFailed), because("FailedJobs", "forged"))

	viewer := r.newViewer(t, s.js.Namespace)
	for _, line := range []string{"runs -o wide", "runs -o json", "runs -o yaml", "describe train", "wait train", "usage --by accelerator", "usage --by accelerator -o csv"} {
		i := viewer.start("runhub " + line).end()
		if shown := i.stdout() + i.stderr(); strings.ContainsAny(shown, "\x1b\u009b\u202e") || strings.Contains(shown, "\nforged") || !strings.Contains(shown, "forged") {
			t.Errorf("%s shows %q", line, shown)
		}
	}
	viewer.run("runhub usage --by accelerator -o csv").prints(`^'=1\+1`)
}

func cliStaleViews(t *testing.T, r *rig) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	namespace := r.newNamespace(t)
	old := r.submit(t, namespace, "again")
	old.complete(old.dispatch(r.b))
	old.await(phase(v1alpha1.PhaseSucceeded))
	s := r.submit(t, namespace, "train")
	s.dispatch(r.a)
	s.await(phase(v1alpha1.PhaseRunning))
	admin, viewer := r.newAdmin(t, namespace), r.newViewer(t, namespace)
	watching := admin.start("runhub runs -w").prints("^train-")

	const lost, stopped = "Runs on worker-a may be stale", "the hub's Lease has expired"
	connection := link(t, sandbox.HubClient, r.a)
	connection.Cut()
	r.awaitWorker(t, r.a.Name, v1alpha1.ConditionConnected, "Unreachable")
	for _, line := range []string{"runs", "usage", "describe train -o name"} {
		admin.run("runhub " + line).says(lost)
	}
	admin.run("runhub describe train").prints("^Warning: +" + lost)
	admin.run("runhub clusters -o wide").prints(`^worker-a .* Unreachable `)
	must(t, equal("warnings of a run elsewhere", admin.run("runhub describe again -o name").stderr(), ""))
	watching.says(lost)
	connection.Restore()

	must(t, hub.Terminate(t.Context()))
	watching.says(stopped).interrupt().exits(0)
	viewer.run("runhub runs").says(stopped)
	admin.run("runhub clusters").says(stopped)

	t.Log("With no hub to record it, a JobSet that is submitted again has only its predecessor's run")
	old.deleteOnManager()
	again := r.submit(t, namespace, "again")
	admin.fails("runhub describe again", "JobSet again has no run yet")
	waiting := admin.start("runhub wait again").says(stopped, "has no run yet")
	r.startHub(t, sandbox.HubOptions{})
	latest := again.await(phase(v1alpha1.PhaseQueued))
	viewer.lists("runhub describe again", latest.Name)
	again.deleteOnManager()
	waiting.exits(3).says(latest.Name)
}

// cliPages needs no hub, which would only slow it down.
func cliPages(t *testing.T, r *rig) {
	namespace, names := r.newNamespace(t), make([]string, 520)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range names {
		names[i] = fmt.Sprintf("run-%03d", i)
		group.Go(func() error {
			return r.Manager.Client.Create(t.Context(), &v1alpha1.MLRun{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: names[i]},
				Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{Name: names[i], UID: types.UID(names[i]), CreatedAt: metav1.Now()}},
			})
		})
	}
	must(t, group.Wait())
	viewer := r.newViewer(t, namespace)
	viewer.lists("runhub runs", names...)
	must(t, equal("lines", strings.Count(viewer.run("runhub runs").stdout(), "\n"), 1+len(names)))
	must(t, equal("items", len(parsed[v1alpha1.MLRunList](viewer.run("runhub runs -o json")).Items), len(names)))
}
