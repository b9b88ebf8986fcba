package integration

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// historySuite has the hubs of one fleet in turn, since the commands find whichever runs.
func historySuite(t *testing.T) {
	r := newScriptedRig(t).withKueue(t, "v1beta2")
	must(t, r.Manager.Install(runhub, "manager", "--record-submitter"))
	postgres, err := r.box.StartPostgres(t.Context())
	must(t, err)

	t.Run("the books", func(t *testing.T) {
		r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes + "teamLabels: [team]\nprices: {currency: USD, accelerators: {h100: 10}}\n"})
		inParallel(t, r, map[string]func(*testing.T, *rig){
			"a new label moves no hour":       labelsMoveNoHour,
			"a namespace is deleted":          namespaceIsDeleted,
			"a deleted MLRun is whole":        deletedRunIsWhole,
			"readers see only their own":      readersSeeTheirOwn,
			"the submitter cannot be forged":  submitterCannotBeForged,
			"a sweep is waited for":           sweepIsWaitedFor,
			"trimmed attempts are all listed": trimmedAttemptsAreListed,
		})
	})
	for name, scenario := range map[string]func(*testing.T, *rig){
		"a job that no hub saw":       jobThatNoHubSaw,
		"a standby has the same":      standbyHasTheSame,
		"SQLite is full, and corrupt": sqliteFaults,
		"a move to PostgreSQL":        func(t *testing.T, r *rig) { postgresFaults(t, r, postgres) },
	} {
		t.Run(name, func(t *testing.T) {
			r.clear(t)
			scenario(t, r)
		})
	}
}

// books is what a script reads of `runhub usage -o json`.
type books struct {
	Rows []struct {
		Key              string
		Runs             int
		AcceleratorHours float64
		Cost             struct{ Amount float64 }
	}
	Complete  bool
	Omissions []struct{ Reason string }
}

func (u *cliUser) usage(flags string) books {
	u.t.Helper()
	return parsed[books](u.run("runhub usage -o json " + flags))
}

// seconds has "KEY GPU-SECONDS" for each row.
func (b books) seconds() (rows []string) {
	for _, row := range b.Rows {
		rows = append(rows, fmt.Sprintf("%s %.0f", row.Key, row.AcceleratorHours*3600))
	}
	return rows
}

func (b books) lacks() (reasons []string) {
	for _, omission := range b.Omissions {
		reasons = append(reasons, omission.Reason)
	}
	return reasons
}

// awaitHistory waits until the commands find a hub.
func (u *cliUser) awaitHistory() {
	u.t.Helper()
	eventually(u.t, func() error {
		return equal("the history answers", slices.Contains(u.usage("").lacks(), "NoHistory"), false)
	})
}

// closedWindow returns the flags for the time from a moment up to a second that has passed.
func closedWindow(t *testing.T, from time.Time) string {
	t.Helper()
	awaitSecondAfter(t, time.Now())
	to := time.Now()
	awaitSecondAfter(t, to)
	return fmt.Sprintf(" --from %s --to %s", from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339))
}

// runToEnd plays a JobSet with 8 GPUs for a second or more, and returns its GPU-seconds.
func (r *rig) runToEnd(t *testing.T, namespace, name string, changes ...func(*jobset.JobSet)) (*script, float64) {
	t.Helper()
	s := r.submit(t, namespace, name, append(changes, withGPUs(""))...)
	only := s.dispatch(r.a, withGPUs("h100"))
	s.await(phase(v1alpha1.PhaseRunning))
	awaitSecondAfter(t, time.Now())
	s.complete(only)
	a := s.await(phase(v1alpha1.PhaseSucceeded), ends(v1alpha1.EndSucceeded)).Status.Attempts[0]
	return s, 8 * a.EndedAt.Sub(a.StartedAt.Time).Seconds()
}

// deleteNamespace plays the namespace controller of the manager. It takes the MLRuns first, which is the hard case.
func (r *rig) deleteNamespace(t *testing.T, name string) {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, r.Manager.Client.Delete(t.Context(), namespace))
	r.kubectl(t, r.Manager, "delete", "mlruns,jobsets,workloads,rolebindings,serviceaccounts", "--all", "--wait=false", "-n", name)
	rewrite(t, r.Manager, namespace, func() { namespace.Spec.Finalizers = nil }, func() error {
		return r.Manager.Client.SubResource("finalize").Update(t.Context(), namespace)
	})
	awaitGone(t, r.Manager, namespace)
}

func labelsMoveNoHour(t *testing.T, r *rig) {
	namespace := r.newNamespace(t)
	r.kubectl(t, r.Manager, "label", "namespace", namespace, "team=house")
	viewer := r.newViewer(t, namespace)
	viewer.awaitHistory()
	labelled, own := r.runToEnd(t, namespace, "labelled", ofTeam("vision"))
	_, inherited := r.runToEnd(t, namespace, "bare")
	live := r.submit(t, namespace, "live", withGPUs(""), ofTeam("speech"))
	live.dispatch(r.b, withGPUs("a100"))
	live.await(phase(v1alpha1.PhaseRunning))
	window := "--by label:team --by accelerator" + closedWindow(t, labelled.js.CreationTimestamp.Time)
	before := viewer.usage(window)
	for _, want := range []string{fmt.Sprintf("vision,h100 %.0f", own), fmt.Sprintf("house,h100 %.0f", inherited)} {
		must(t, equal(fmt.Sprintf("%q has %s", before.seconds(), want), slices.Contains(before.seconds(), want), true))
	}
	must(t, equal("complete", before.Complete, true))

	r.kubectl(t, r.Manager, "label", "--overwrite", "-n", namespace, "jobsets", "--all", "team=other")
	r.kubectl(t, r.Manager, "label", "--overwrite", "namespace", namespace, "team=other")
	for _, s := range []*script{labelled, live} {
		s.await(func(status *v1alpha1.MLRunStatus) error { return equal("team", status.Labels["team"], "other") })
	}
	must(t, equal("the closed window", viewer.usage(window), before))
	eventually(t, func() error { return equal("the new team has hours", len(viewer.usage("-l team=other").Rows), 1) })
	viewer.run("runhub usage "+window).prints(`^LABEL:TEAM +ACCELERATOR +RUNS .* COST +GOODPUT$`, "COST leaves out a100,")
	viewer.run("runhub usage -o wide "+window).prints(`^LABEL:TEAM +ACCELERATOR +RUNS .* COST +UNPRICED-HOURS +GOODPUT `, `^speech +a100 .* a100=\d`, "COST is in USD")
	must(t, equal("stderr of a tenant", viewer.run("runhub runs").stderr(), ""))
}

func namespaceIsDeleted(t *testing.T, r *rig) {
	namespace := r.newNamespace(t)
	admin := r.newAdmin(t, namespace)
	admin.awaitHistory()
	done, _ := r.runToEnd(t, namespace, "done")
	name := done.await().Name
	live := r.submit(t, namespace, "live", withGPUs(""))
	running := live.dispatch(r.b, withGPUs("h100"))
	live.await(phase(v1alpha1.PhaseRunning))
	window := closedWindow(t, done.js.CreationTimestamp.Time)
	before := admin.usage(window)

	r.deleteNamespace(t, namespace)
	live.remove(running)
	eventually(t, func() error {
		status := parsed[v1alpha1.MLRun](admin.run("runhub describe live -o json")).Status
		return errors.Join(phase(v1alpha1.PhaseCancelled)(&status), because(v1alpha1.ReasonJobSetDeleted)(&status), ends(v1alpha1.EndDeleted)(&status))
	})
	must(t, equal("the closed window", admin.usage(window), before))
	admin.run("runhub wait done").prints(name + " succeeded")
	admin.run("runhub runs --from today --phase Succeeded -o csv").prints(`^` + namespace + `,` + name + `,JobSet,done,`)

	must(t, r.Manager.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	successor := r.newViewer(t, namespace)
	must(t, equal("the next tenant's rows", len(successor.usage(window).Rows), 0))
	successor.fails("runhub describe "+name, "no run or job is named")
	must(t, equal("MLRuns in the new namespace", len(r.runsOf(t, done.js))+len(r.runsOf(t, live.js)), 0))
	must(t, equal("the closed window", admin.usage(window), before))
}

func deletedRunIsWhole(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	first := s.dispatch(r.a)
	s.await(phase(v1alpha1.PhaseRunning))
	s.evict()
	s.remove(first)
	second := s.dispatch(r.b)
	run := s.await(phase(v1alpha1.PhaseRunning), attempts(first, second), ends(v1alpha1.EndDeleted, open), causes(v1alpha1.CauseUnknown))
	must(t, r.Manager.Client.Delete(t.Context(), run))
	awaitGone(t, r.Manager, run)
	must(t, equal("the first attempt", s.await(phase(v1alpha1.PhaseRunning), attempts(first, second)).Status.Attempts[0], run.Status.Attempts[0]))
}

func trimmedAttemptsAreListed(t *testing.T, r *rig) {
	const total = 34
	s := r.submit(t, r.newNamespace(t), "train", func(js *jobset.JobSet) {
		for i := range 70 {
			js.Labels[fmt.Sprint("k", i)] = "v"
		}
	})
	var copies []placed
	for i := range total {
		copies = append(copies, s.copyTo(r.a))
		s.run(copies[i])
		if s.remove(copies[i]); i == 0 || i == total-32 { // Evidence from the same second as a trimmed attempt is ignored.
			awaitSecondAfter(t, time.Now())
		}
	}
	s.await(func(status *v1alpha1.MLRunStatus) error {
		return equal("trimmed", status.Totals.Trimmed.Attempts, total-32)
	})
	admin := r.newAdmin(t, s.js.Namespace)
	admin.awaitHistory()
	whole := parsed[v1alpha1.MLRun](admin.run("runhub describe train -o json")).Status
	must(t, errors.Join(attempts(copies...)(&whole), equal("labels", whole.Labels, s.js.Labels)))
}

func sweepIsWaitedFor(t *testing.T, r *rig) {
	namespace := r.newNamespace(t)
	admin := r.newAdmin(t, namespace)
	waiting := admin.start("runhub wait -l team=sweep").says("Waiting, although no job")
	slow := r.submit(t, namespace, "slow", ofTeam("sweep"))
	r.submit(t, namespace, "other", ofTeam("other"))
	r.runToEnd(t, namespace, "quick", ofTeam("sweep"))
	eventually(t, func() error { // On a busy machine, the time can run out before the first list is in.
		said := admin.start("runhub wait -l team=sweep --timeout 5s").exits(4).stderr()
		return equal(said+" counts the runs", strings.Contains(said, "1 of 2 runs were not seen to end"), true)
	})
	only := slow.dispatch(r.b)
	slow.fail(only)
	slow.mirror(only)
	waiting.exits(2).prints(`^quick-\w+ succeeded$`).says(`^slow-\w+ failed`, "of 2 runs, 1 failed")
}

// jobThatNoHubSaw also lets that run expire, and shows that its report does not bring it back.
func jobThatNoHubSaw(t *testing.T, r *rig) {
	for _, worker := range r.Workers {
		startSpoke(t, worker, "--repair=report")
	}
	c := newCloud(t)
	hub := r.startConnectedHub(t, c.exporting())
	for _, worker := range r.Workers {
		r.awaitWorker(t, worker.Name, v1alpha1.ConditionSpokePresent, "Present")
	}
	namespace := r.newNamespace(t)
	admin := r.newAdmin(t, namespace)
	admin.awaitHistory()
	awaitSecondAfter(t, time.Now().Add(time.Second))
	began := time.Now()
	r.runToEnd(t, r.newNamespace(t), "before")
	must(t, hub.Terminate(t.Context()))

	s := r.submit(t, namespace, "unseen", withGPUs(""), ofTeam("vision"))
	only := s.dispatch(r.b, withGPUs("h100"), ofTeam("vision"))
	report := &spokeapi.JobSetReport{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: string(only.UID)}}
	eventually(t, func() error { return r.b.Client.Get(t.Context(), client.ObjectKeyFromObject(report), report) })
	t.Cleanup(func() {
		r.kubectl(t, r.a, "delete", "jobsetreports", "--all", "-A")
		r.kubectl(t, r.b, "delete", "jobsetreports", "--all", "-A")
	})
	awaitSecondAfter(t, time.Now())
	s.complete(only)
	s.deleteOnManager()
	must(t, r.Manager.Client.Delete(t.Context(), s.workload))
	window := closedWindow(t, began)
	must(t, equal("what is lacking with no hub", admin.usage(window).lacks(), []string{"NoHistory", "NoHub"}))

	hub = r.startConnectedHub(t, c.exporting())
	var runs v1alpha1.MLRunList
	list := func() int {
		must(t, r.Manager.Client.List(t.Context(), &runs, client.InNamespace(namespace)))
		return len(runs.Items)
	}
	eventually(t, func() error {
		if err := equal("MLRuns", list(), 1); err != nil {
			return err
		}
		return errors.Join(phase(v1alpha1.PhaseSucceeded)(&runs.Items[0].Status), equal("finalizers", runs.Items[0].Finalizers, nil))
	})
	run := runs.Items[0]
	a := run.Status.Attempts[0]
	must(t, equal("the run", []any{run.Spec.Source.UID, run.Spec.Source.Name, run.Status.Queue, run.Status.Labels, run.Status.RunID, a.Evidence, a.UID},
		[]any{types.UID(""), "unseen", "queue", s.js.Labels, only.sdkRunID(), v1alpha1.EvidenceReport, only.UID}))
	c.runOf(t, only, "COMPLETED")
	hours := []string{fmt.Sprintf("vision %.0f", 8*a.EndedAt.Sub(a.StartedAt.Time).Seconds())}
	eventually(t, func() error {
		got := admin.usage("--by label:team" + window)
		return errors.Join(equal("the hours", got.seconds(), hours), equal("what is lacking", got.lacks(), nil))
	})

	for range 2 {
		must(t, hub.Terminate(t.Context()))
		hub = r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes + "retention: 1s\n"})
		eventually(t, func() error { return equal("MLRuns", list(), 0) })
		admin.awaitHistory()
		awaitIdle(t, hub)
		must(t, equal("the hours", admin.usage("--by label:team"+window).seconds(), hours))
	}
	awaitMetric(t, hub, `runhub_mlrun_writes_total{result="ok",verb="create"}`, 0)
	must(t, equal("runs in the history", len(parsed[v1alpha1.MLRunList](admin.run("runhub runs --from yesterday -o json")).Items), 1))
}

func standbyHasTheSame(t *testing.T, r *rig) {
	leader := r.startConnectedHub(t, sandbox.HubOptions{Name: "leader", Config: briskProbes})
	namespace := r.newNamespace(t)
	admin := r.newAdmin(t, namespace)
	early, _ := r.runToEnd(t, namespace, "early")
	standby := r.startConnectedHub(t, sandbox.HubOptions{Name: "standby", Config: briskProbes})
	awaitSecondAfter(t, time.Now().Add(time.Second))
	late, _ := r.runToEnd(t, namespace, "late")
	r.deleteNamespace(t, namespace)
	both, whole := closedWindow(t, late.js.CreationTimestamp.Time), closedWindow(t, early.js.CreationTimestamp.Time)
	before, all := admin.usage(both), admin.usage(whole)
	must(t, equal("complete, by the leader", []bool{before.Complete, all.Complete}, []bool{true, true}))

	leader.Kill() // Its address stays published.
	must(t, equal("the time in which both ran", admin.usage(both), before))
	got := admin.usage(whole)
	must(t, equal("the time before the standby", []any{got.seconds(), got.lacks()}, []any{all.seconds(), []string{"Gap"}}))

	// The leader's file was never closed, and seeds the standby's.
	file := filepath.Join(t.TempDir(), "backup")
	admin.run("runhub backup " + file + " --state-dir " + leader.StateDir).says("Runs backed up: 2")
	admin.fails("runhub backup "+file+" --state-dir "+leader.StateDir, "exists")
	admin.run("runhub restore " + file + " --state-dir " + standby.StateDir).prints("Runs restored: 2")
	must(t, equal("after a restore", admin.usage(whole), all))
	awaitMetric(t, standby, "runhub_leader", 1)
}
