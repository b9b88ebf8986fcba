package export

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/hub/runid"
	"runhub.dev/runhub/tools/emulator"
)

// maxVisits is far more than any attempt needs to come to rest.
const maxVisits = 60

// world is an MLRun in memory, and the emulator. The hub's clock moves only when it is told to.
type world struct {
	subject
	t         *testing.T
	behaviour emulator.Behaviour
	server    *emulator.Server
	transport http.RoundTripper
	cloud     *mldiag.Client
	tasks     map[int]*task

	// intercept may answer a request of the hub's in the emulator's place.
	intercept func(*http.Request) *http.Response
	// With crashes, the hub dies before each write and, on the next try, after it.
	crashes, diedBefore, died bool
	// orphans are the operations that nobody polls.
	orphans []string
	// failures are those of the hub's visits, in order.
	failures []mldiag.Cause
	// activeEtag is that of the last active run that the hub wrote to without having stored its name.
	activeEtag string
}

func newWorld(t *testing.T, behaviour emulator.Behaviour, edits ...edit) *world {
	t.Helper()
	server, err := emulator.Start(behaviour)
	must(t, err)
	t.Cleanup(server.Close)
	w := &world{subject: scenario(edits...), t: t, behaviour: behaviour, server: server, transport: server.Direct(), tasks: map[int]*task{}}
	// The emulator stamps runs with the real time, which has to stay within the hub's searches.
	w.now = time.Now().Add(-3 * time.Minute).Truncate(time.Second)
	w.run.Spec.Source.CreatedAt, w.run.Status.Attempts = *w.stamp(), nil
	w.policy.Since.At, w.policy.CreateAfter.Duration = w.now, 10*time.Second
	w.cloud = mldiag.New(mldiag.Options{Endpoint: server.Endpoint(), Transport: w, Clock: clocktesting.NewFakePassiveClock(w.now)})
	return w
}

// newTimedWorld returns a world whose emulator reads the hub's clock, for the tests in which it
// matters when a run was made. No rival may act there during a write of the hub's, since it would
// wait for a clock that stands still.
func newTimedWorld(t *testing.T, behaviour emulator.Behaviour, edits ...edit) *world {
	t.Helper()
	w := &world{subject: scenario(edits...), t: t, behaviour: behaviour, tasks: map[int]*task{}}
	w.now, w.run.Status.Attempts = at(0), nil
	w.server = emulator.InProcess(behaviour, w)
	w.transport = w.server.Direct()
	w.cloud = mldiag.New(mldiag.Options{Endpoint: w.server.Endpoint(), Transport: w, Clock: w})
	return w
}

// Now implements clock.PassiveClock.
func (w *world) Now() time.Time { return w.now }

// Since implements clock.PassiveClock.
func (w *world) Since(t time.Time) time.Duration { return w.now.Sub(t) }

func (w *world) stamp() *metav1.Time { return &metav1.Time{Time: w.now.Truncate(time.Second)} }

// RoundTrip implements http.RoundTripper, for the hub.
func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		w.checkWrite(request)
	}
	if w.intercept != nil {
		if response := w.intercept(request); response != nil {
			return response, nil
		}
	}
	if !w.crashes || request.Method == http.MethodGet {
		return w.transport.RoundTrip(request)
	}
	if !w.diedBefore {
		w.diedBefore, w.died = true, true
		return nil, errors.New("killed before the write")
	}
	var applied atomic.Bool
	w.server.OnWrite(func(_ emulator.Request, done bool) bool { applied.Store(done); return false })
	response, err := w.transport.RoundTrip(request)
	if w.server.OnWrite(nil); !applied.Load() {
		return response, err
	}
	if err == nil {
		w.orphan(response)
	}
	w.diedBefore, w.died = false, true
	return nil, errors.New("killed after the write")
}

// checkWrite holds every create to the SDK's ID, and every write to the stored name. The one
// exception closes an active run, for an ended attempt that holds the finalizer in that destination.
func (w *world) checkWrite(request *http.Request) {
	created := request.URL.Query().Get("machineLearningRunId")
	if !slices.ContainsFunc(w.run.Status.Attempts, func(a v1alpha1.Attempt) bool {
		runs := "/projects/" + a.Export.Project + "/locations/" + a.Export.Region + "/machineLearningRuns"
		if request.Method == http.MethodPost {
			return strings.HasSuffix(request.URL.Path, runs) && a.Export.State == claimed && created == a.RunID && created == a.Export.ID
		}
		return strings.HasSuffix(request.URL.Path, runs+"/"+a.Export.ID) ||
			strings.Contains(request.URL.Path, runs) && !a.Open() && a.Export.Unclosed() && w.closesActiveRun(request)
	}) {
		w.t.Errorf("%s %s is for no stored name", request.Method, request.URL)
	}
}

// closesActiveRun also allows a retry after a lost reply, whose stale etag keeps it from changing anything.
func (w *world) closesActiveRun(request *http.Request) bool {
	body, err := request.GetBody()
	must(w.t, err)
	var sent mldiag.Run
	must(w.t, json.NewDecoder(body).Decode(&sent))
	if slices.ContainsFunc(w.server.Runs(), func(run emulator.Run) bool { return run.ID == sent.ID() && run.Phase == "ACTIVE" }) {
		w.activeEtag = sent.Etag()
	}
	return sent.Phase().Closed() && sent.Etag() == w.activeEtag
}

func (w *world) orphan(response *http.Response) {
	defer response.Body.Close()
	var operation struct {
		Name string
		Done bool
	}
	must(w.t, json.NewDecoder(response.Body).Decode(&operation))
	if !operation.Done {
		w.orphans = append(w.orphans, operation.Name)
	}
}

// unthrottled spares others the Retry-After, which they would sleep out.
func (w *world) unthrottled(act func()) {
	calm := w.behaviour
	calm.ThrottleEvery = 0
	w.server.SetBehaviour(calm)
	act()
	w.server.SetBehaviour(w.behaviour)
}

// send makes a request as somebody else.
func (w *world) send(method, path string, body any) *http.Response {
	content, err := json.Marshal(body)
	must(w.t, err)
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.server.Endpoint()+"/"+path, strings.NewReader(string(content)))
	must(w.t, err)
	response, err := w.transport.RoundTrip(request)
	must(w.t, err)
	expect(w.t, "status of "+method+" "+path, response.StatusCode, http.StatusOK)
	return response
}

// pass moves the clock. Polling the orphans ends them without the emulator's real delay.
func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	for _, name := range w.orphans {
		w.unthrottled(func() { must(w.t, w.send(http.MethodGet, name, nil).Body.Close()) })
	}
	w.orphans = nil
}

func (w *world) dispatch(to v1alpha1.ClusterIdentity) {
	w.pass(time.Second)
	id, err := runid.Derive(runid.Workload{Cluster: to.Name, Namespace: "team", Kind: "JobSet", Name: "llm", CreatedAt: w.now})
	must(w.t, err)
	dispatched(0, id)(&w.subject)
	a := w.latest()
	a.Cluster, a.Identity, a.CreatedAt, a.StartedAt = "worker-"+to.Name, to, w.stamp(), w.stamp()
}

// end ends the latest attempt: with a phase the run too, and with none by an eviction.
func (w *world) end(phase v1alpha1.Phase) {
	w.pass(3 * time.Second)
	if evicted(0)(&w.subject); phase != "" {
		finished(0, phase)(&w.subject)
		w.run.Status.EndedAt = w.stamp()
	}
	w.latest().EndedAt = w.stamp()
}

// start starts a producer in the latest copy. It returns nil if that refuses to share a run.
func (w *world) start(producer emulator.Producer) *emulator.Process {
	return w.startScripted(producer, time.Time{})
}

// startScripted is start, under a launch script that gives the SDK a time of its own.
func (w *world) startScripted(producer emulator.Producer, scriptTime time.Time) (process *emulator.Process) {
	a := w.latest()
	rival := emulator.Rival{
		Endpoint: w.server.Endpoint(), Transport: w.transport, Producer: producer, ScriptTime: scriptTime,
		Project: a.Identity.Project, Location: a.Identity.Location, Cluster: a.Identity.Name,
	}
	w.unthrottled(func() {
		var err error
		process, err = rival.Start(w.t.Context(), &jobset.JobSet{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "llm", CreationTimestamp: *a.CreatedAt}})
		if !errors.Is(err, emulator.ErrRunExists) {
			must(w.t, err)
		}
	})
	return process
}

func (w *world) exit(process *emulator.Process, how emulator.Exit) {
	if process != nil {
		w.unthrottled(func() { must(w.t, process.Exit(w.t.Context(), how)) })
	}
}

func (w *world) visitOf(attempt int) *cloudVisit {
	if w.tasks[attempt] == nil {
		w.tasks[attempt] = &task{}
	}
	a := &w.run.Status.Attempts[attempt]
	return &cloudVisit{
		task: w.tasks[attempt], cloud: w.cloud,
		subject: func() subject { return w.subject },
		attempt: func() *v1alpha1.Attempt { return a },
		store: func(_ context.Context, ref v1alpha1.CloudRun) error {
			a.Export, w.tasks[attempt].failures = ref, 0
			return nil
		},
	}
}

// settle visits each attempt until it rests.
func (w *world) settle() {
	w.t.Helper()
	for i := range w.run.Status.Attempts {
		for visits := 0; !w.visit(i); visits++ {
			if visits == maxVisits {
				w.t.Fatalf("attempt %d does not come to rest: %+v after %v", i+1, w.run.Status.Attempts[i].Export, w.failures)
			}
		}
	}
}

// visit does for one attempt what the controller does, and skips the pause that follows.
func (w *world) visit(attempt int) (rests bool) {
	a := &w.run.Status.Attempts[attempt]
	g := w.goalFor(a)
	if g.intent == yield {
		a.Export = w.entered(shared, g.name)
	}
	if g.intent != visit {
		delete(w.tasks, attempt)
		return true
	}
	v := w.visitOf(attempt)
	before := v.snapshot
	err := v.run(w.t.Context(), g.name.Destination)
	switch failure, _ := errors.AsType[*mldiag.Error](err); {
	case w.died: // It restarts at once, while its write may still be in progress.
		w.died, w.tasks = false, map[int]*task{}
	case failure != nil:
		w.failures = append(w.failures, failure.Cause)
		v.backOff(failure, before, w.now)
		if failure.Cause == mldiag.AlreadyExists && v.failures >= failuresToReport {
			a.Export.Reason = string(failure.Cause)
		}
		w.pass(v.notBefore.Sub(w.now))
	case errors.Is(err, unsettledError{}):
		w.pass(settleTime)
	case v.operation != "":
		w.pass(minPoll)
	default:
		must(w.t, err)
		v.failures, v.snapshot = 0, snapshot{}
		return true
	}
	return false
}

// writes counts those that the emulator got from anybody but a rival.
func (w *world) writes() int {
	return len(slices.DeleteFunc(w.server.Requests(), func(r emulator.Request) bool { return r.Rival || r.Method == http.MethodGet }))
}

func (w *world) phases() (phases []string) {
	for _, run := range w.server.Runs() {
		phases = append(phases, run.Phase)
	}
	return phases
}
