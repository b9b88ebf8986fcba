package correlate_test

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/internal/model"
)

// sdkRunID is the SDK's rule, written out so that the tests do not share the hub's code for it.
func sdkRunID(cluster string, created metav1.Time) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(cluster+"_research_JobSet_llm_"+created.UTC().Format("20060102-150405"))))
}

func TestAttemptStart(t *testing.T) {
	scenarios{
		"an extra copy writes nothing": func(w *world) {
			w.enqueue()
			w.wantNoWrite(func() { w.extraCopy(workerA) })
		},
		"a start is latched, though the counts are zero when the hub looks": func(w *world) {
			w.enqueue()
			w.dispatch(workerA)
			w.unnoticed(func() {
				w.update(workerA, resumed, active)
				w.update(workerA, suspended, idle)
			})
			w.wantRun("Requeued/CopySuspended", "*1 worker-a Suspended")
		},
		"a whole life passes before the first reconcile": func(w *world) {
			w.unnoticed(func() {
				w.launch(workerA)
				w.preempt(workerA)
				w.extraCopy(workerA)
				w.runOn(workerB)
				w.complete(workerB)
				w.deleteSource()
			})
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded", "*2 worker-b Succeeded")
		},
		"a copy that came and went between two reconciles is canonical": func(w *world) {
			w.launch(workerA)
			w.preempt(workerA)
			w.unnoticed(func() {
				w.runOn(workerB)
				w.preempt(workerB)
			})
			w.wantRun("Requeued/Preempted", "1 worker-a Deleted", "*2 worker-b Deleted")
		},
		"a start that the hub missed is dated by the copy": func(w *world) {
			w.hub.stop()
			w.launch(workerA)
			w.wait(time.Hour)
			w.hub.start(workerA, workerB)
			w.want("startedAt", &metav1.Time{Time: w.jobs[workerA].Suspension.At.Time}, w.status().Attempts[0].StartedAt)
		},
		"a worker's clock that is ahead leaves the times in order": func(w *world) {
			w.enqueue()
			ahead := metav1.NewTime(w.clock().Add(time.Minute))
			w.createCopy(workerA, func(job *model.Job) { job.CreationTimestamp = ahead })
			w.update(workerA, resumed, ready)
			w.remove(workerA)
			a := w.status().Attempts[0]
			w.want("times", []*metav1.Time{&ahead, &ahead, &ahead}, []*metav1.Time{a.StartedAt, a.ReadyAt, a.EndedAt})
		},
	}.play(t)
}

func TestAttemptEnd(t *testing.T) {
	scenarios{
		"an outage ends nothing, however long": func(w *world) {
			w.launch(workerA)
			w.wantNoWrite(func() {
				w.hub.disconnect(workerA)
				w.wait(2 * retention)
				w.hub.connect(workerA)
			})
		},
		"a copy missing from a list ends only after a live read": func(w *world) {
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.remove(workerA)
			w.hub.readsHang = true
			w.wantNoWrite(func() { w.hub.connect(workerA) })
			w.want("reads", []correlate.Reference{{Cluster: workerA, UID: "copy-1"}}, w.evaluate(w.hub.gather(w.runs[w.source])).Verify)
			w.step(func() { w.hub.readsHang = false })
			w.wantRun("Requeued/CopyDeleted", "*1 worker-a Deleted unseen")
		},
		"a name that leads to another cluster now cannot vouch for the copy": func(w *world) {
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.remove(workerA)
			w.wantNoWrite(func() {
				w.hub.set(workerA, func(c *correlate.Cluster) { c.Link, c.Identity.Name = correlate.Up, "gke-new" })
			})
		},
		"a copy that finished in an outage has its own end time": func(w *world) {
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.update(workerA, w.failed)
			finished := w.stamp()
			w.wait(time.Hour)
			w.hub.connect(workerA)
			w.wantRun("Running/AwaitingResult", "*1 worker-a Failed")
			w.want("endedAt", finished, w.status().Attempts[0].EndedAt)
		},
	}.play(t)
}

func TestLateOlderAttempt(t *testing.T) {
	runUnseenThenOnB := func(w *world) {
		w.hub.disconnect(workerA)
		w.enqueue()
		w.createCopy(workerA, resumed, ready)
		w.runOn(workerB)
		w.wantRun("Running/JobsReady", "*1 worker-b Running")
	}
	scenarios{
		"takes its place in time": func(w *world) {
			runUnseenThenOnB(w)
			w.hub.connect(workerA)
			w.wantRun("Running/JobsReady", "1 worker-a Running", "*2 worker-b Running")
		},
		"leaves a final run with its deciding attempt": func(w *world) {
			runUnseenThenOnB(w)
			w.deleteSource()
			w.remove(workerB)
			w.hub.connect(workerA)
			w.wantRun("Cancelled/JobSetDeleted", "1 worker-a Running", "*2 worker-b Deleted")
		},
	}.play(t)
}

func TestIdentity(t *testing.T) {
	scenarios{
		"arrives after the copy is gone": func(w *world) {
			w.hub.set(workerA, func(c *correlate.Cluster) { c.Identity = v1alpha1.ClusterIdentity{} })
			w.launch(workerA)
			created := w.jobs[workerA].CreationTimestamp
			w.complete(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
			w.want("run ID and link", "", w.status().RunID+w.status().Links.JobSet)
			w.hub.set(workerA, func(c *correlate.Cluster) { c.Identity = identityOf(workerA) })
			w.want("run ID", sdkRunID("gke-a", created), w.status().RunID)
			w.wantText(w.status().Links.JobSet, "/gke-a/")
		},
		"is neither replaced nor erased": func(w *world) {
			w.launch(workerA)
			w.wantNoWrite(func() {
				w.hub.set(workerA, func(c *correlate.Cluster) { c.Identity = identityOf(workerB) })
				w.hub.set(workerA, func(c *correlate.Cluster) { c.Identity = v1alpha1.ClusterIdentity{} })
			})
		},
		"of a local attempt is the manager's": func(w *world) {
			w.submit(local, resumed, ready)
			w.want("run ID", sdkRunID("gke-m", w.jobs[manager].CreationTimestamp), w.status().RunID)
			w.want("cluster", "", w.status().Cluster)
		},
	}.play(t)
}

func (w *world) attemptIDs() (ids []string) {
	for _, a := range w.status().Attempts {
		ids = append(ids, a.Key())
	}
	return ids
}

func TestAttemptIDs(t *testing.T) {
	scenarios{
		"stay when an earlier attempt turns up late, although the numbers move": func(w *world) {
			w.hub.disconnect(workerA)
			w.enqueue()
			w.createCopy(workerA, resumed, ready)
			w.runOn(workerB)
			first := w.status().Attempts[0]
			w.hub.connect(workerA)
			late, moved := w.status().Attempts[0], w.status().Attempts[1]
			w.want("number and ID", []any{int32(2), first.ID}, []any{moved.Number, moved.ID})
			w.want("both have one", true, late.ID != "" && moved.ID != "")
		},
		"stay when the copy of an inferred attempt is found": func(w *world) {
			w.hub.disconnect(workerA)
			w.launch(workerA)
			ids := w.attemptIDs()
			w.hub.connect(workerA)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.want("IDs", ids, w.attemptIDs())
		},
		"are the same when the MLRun is made again": func(w *world) {
			w.runTwice()
			ids := w.attemptIDs()
			clear(w.runs)
			w.hub.start(workerB, workerA)
			w.want("IDs", ids, w.attemptIDs())
		},
	}.play(t)
}
