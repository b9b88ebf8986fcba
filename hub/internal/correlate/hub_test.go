package correlate_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	clone "github.com/huandu/go-clone/generic"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/export"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// hub does what the record controller does around Evaluate, with the real ledger, and checks what
// must hold for every evaluation.
type hub struct {
	w        *world
	seen     *ledger.Ledger // Nil while it is stopped.
	clusters map[string]correlate.Cluster
	// delayed has the events of each stalled watch.
	delayed map[string][]event
	// busy holds back reconciles, and readsHang live reads.
	busy, readsHang bool
	due             time.Time
}

// event is what a watch delivers. The hub adds the time at which it hears of it.
type event struct {
	job   *model.Job
	heard model.Heard
}

func (w *world) addHub() *hub {
	h := &hub{w: w}
	w.hubs = append(w.hubs, h)
	return h
}

func (h *hub) active() bool { return h.seen != nil && !h.busy }

func (h *hub) stop() { h.seen = nil }

// start lists the manager with every worker pending, and then connects to the given ones.
func (h *hub) start(workers ...string) {
	h.w.t.Helper()
	h.seen, h.delayed = ledger.New(1000), map[string][]event{}
	h.clusters = map[string]correlate.Cluster{workerA: {}, workerB: {}}
	for _, wl := range h.w.workloads {
		h.noteWorkload(manager, wl, model.Heard{Listed: true})
	}
	h.connect(manager)
	for _, name := range workers {
		h.connect(name)
	}
}

func (h *hub) connect(cluster string) {
	h.w.t.Helper()
	for _, report := range h.w.spokes[cluster] {
		h.seen.NoteReport(cluster, report, false)
	}
	if len(h.w.spokes[cluster]) > 0 {
		h.reconcile() // A worker's reports arrive before its JobSets.
	}
	if job := h.w.jobs[cluster]; job != nil {
		h.seen.NoteJob(cluster, job, model.Heard{Listed: true, At: h.w.now})
	}
	for key, wl := range h.w.twins {
		if key.cluster == cluster {
			h.noteWorkload(cluster, wl, model.Heard{Listed: true})
		}
	}
	h.clusters[cluster] = correlate.Cluster{Link: correlate.Up, Identity: identityOf(cluster), WatchingSince: h.w.now}
	h.reconcile() // Its Workloads can be the last to finish their list.
	h.set(cluster, func(c *correlate.Cluster) { c.SeesWorkloads = true })
}

func (h *hub) noteWorkload(cluster string, wl *model.Workload, heard model.Heard) {
	heard.At = h.w.now
	h.seen.NoteWorkload(cluster, h.w.key(), wl, heard)
	if h.w.kind.FromWorkloads {
		h.seen.NoteJob(cluster, kinds.AsJob(wl, h.w.owner()), heard)
	}
}

func (h *hub) disconnect(cluster string) {
	h.w.t.Helper()
	h.seen.UnwatchCluster(cluster, h.w.now)
	h.set(cluster, func(c *correlate.Cluster) {
		if c.Link == correlate.Up {
			c.ConfirmedAt = h.w.now
		}
		c.Link, c.SeesWorkloads, c.Identity = correlate.Down, false, identityOf(cluster)
	})
}

func (h *hub) set(cluster string, apply func(*correlate.Cluster)) {
	h.w.t.Helper()
	c := h.clusters[cluster]
	apply(&c)
	h.clusters[cluster] = c
	h.reconcile()
}

// stall holds back a cluster's events while its link still counts as up.
func (h *hub) stall(cluster string) {
	h.delayed[cluster] = nil
	h.set(cluster, func(c *correlate.Cluster) { c.ConfirmedAt = h.w.now })
}

func (h *hub) catchUp(cluster string) {
	h.w.t.Helper()
	changes := h.delayed[cluster]
	delete(h.delayed, cluster)
	for _, change := range changes {
		h.deliver(cluster, change)
	}
	h.w.react()
}

func (h *hub) deliver(cluster string, change event) {
	if changes, stalled := h.delayed[cluster]; stalled {
		h.delayed[cluster] = append(changes, change)
	} else if h.seen != nil && h.clusters[cluster].Link == correlate.Up {
		change.heard.At = h.w.now
		h.seen.NoteJob(cluster, change.job, change.heard)
	}
}

func (h *hub) gather(run *v1alpha1.MLRun) correlate.Input {
	seen := h.seen.Get(h.w.key())
	names, all := correlate.ClustersToConsult(run, seen)
	clusters := map[string]correlate.Cluster{}
	for name, c := range h.clusters {
		if name != manager && !all && !slices.Contains(names, name) {
			continue
		}
		if _, stalled := h.delayed[name]; c.Link == correlate.Up && !stalled {
			c.ConfirmedAt = h.w.now
		}
		if wl := h.w.workloads[h.w.workload]; wl != nil && c.SeesWorkloads {
			c.Twins = map[string]*model.Workload{wl.Name: {Obstacle: h.w.refusals[name]}}
			if twin := h.w.twins[twinKey{name, wl.Name}]; twin != nil || h.w.lacksNamespace == name {
				c.Twins[wl.Name] = twin
			}
		}
		if h.w.spokes[name] != nil {
			c.ReportedSince, c.ReportRetention = h.w.spokesSince, 7*day
		}
		c.Flavors, c.Tails = h.w.flavors[name], h.w.tails
		clusters[name] = c
	}
	input := correlate.Input{Run: run, Kind: h.w.kind.Traits, Seen: seen, Clusters: clusters, Origin: origin, Retention: retention, Now: h.w.now}
	input.Rules, input.Preemptors = h.w.rules, h.w.preemptors
	for _, a := range run.Status.Attempts {
		if (export.Claims{}).Needs(&a) {
			input.Pinned = append(input.Pinned, a.Key())
		}
	}
	return input
}

func (h *hub) reconcile() {
	h.w.t.Helper()
	for again := h.active(); again; {
		again, h.due = false, time.Time{}
		runs := maps.Clone(h.w.runs)
		seen := h.seen.Get(h.w.key())
		for _, s := range seen.Jobs {
			if s.Cluster == manager && !s.OnlyAbsent() && runs[s.JobUID()] == nil && correlate.HasOwnRun(s.Job, h.w.kind.Traits, seen, s.Controller.UID != "") {
				runs[s.JobUID()] = correlate.NewRun(s.Job, h.w.kind.Traits)
			}
		}
		for _, uid := range slices.Sorted(maps.Keys(runs)) {
			again = h.record(runs[uid]) || again
		}
	}
}

// record evaluates one run and stores the result. It reports whether a live read brought news.
func (h *hub) record(run *v1alpha1.MLRun) (news bool) {
	w := h.w
	w.t.Helper()
	if correlate.TurnsOutLocal(h.gather(run)) {
		run = run.DeepCopy()
		run.Spec.Local = true
	}
	decision := w.evaluate(h.gather(run))
	for i := range decision.Status.Attempts {
		is := &decision.Status.Attempts[i]
		if j := slices.IndexFunc(run.Status.Attempts, func(was v1alpha1.Attempt) bool { return was.Key() == is.Key() }); j >= 0 {
			export.Claims{}.Follow(&run.Status.Attempts[j], is)
		}
	}
	if due := w.now.Add(decision.RecheckAfter); decision.RecheckAfter > 0 && (h.due.IsZero() || due.Before(h.due)) {
		h.due = due
	}
	switch uid := run.Spec.Source.UID; {
	case decision.Status.Phase == "":
	case decision.Expired:
		if w.runs[uid] != nil {
			w.writes++
		}
		delete(w.runs, uid)
		h.seen.Forget(w.key(), decision.Recorded)
	case store.SameStatus(&run.Status, &decision.Status):
		h.seen.Forget(w.key(), decision.Recorded)
	default:
		stored := w.store(run, decision.Status)
		switch next := correlate.Evaluate(h.gather(stored)); {
		case decision.Routine: // The hub does not look at the run again after such a write.
			if next.RecheckAfter > 0 && (decision.RecheckAfter == 0 || next.RecheckAfter < decision.RecheckAfter) || len(next.Verify) > len(decision.Verify) {
				w.t.Fatalf("a routine write has left work to do:\n%s", cmp.Diff(decision, next))
			}
		// An attempt is trimmed only once its end is stored, which can take a second write.
		case next.Status.Totals.Trimmed.Attempts > stored.Status.Totals.Trimmed.Attempts:
			stored = w.store(stored, next.Status)
		}
		w.checkUnchanged("evaluating its own result", h.gather(stored))
		h.seen.Forget(w.key(), decision.Recorded)
		w.checkUnchanged("forgetting what was recorded", h.gather(stored))
	}
	for _, ref := range decision.Verify {
		if !h.readsHang && !w.exists(ref) {
			news = h.seen.NoteAbsence(ref.Cluster, w.key(), ref.UID, w.now) || news
		}
	}
	return news
}

// exists answers a live read.
func (w *world) exists(ref correlate.Reference) bool {
	for key, wl := range w.twins {
		if key.cluster == ref.Cluster && wl.UID == ref.UID {
			return true
		}
	}
	job := w.jobs[ref.Cluster]
	return job != nil && job.UID == ref.UID || ref.Cluster == manager && w.workloads[ref.UID] != nil
}

func (w *world) store(run *v1alpha1.MLRun, status v1alpha1.MLRunStatus) *v1alpha1.MLRun {
	w.t.Helper()
	if was := run.Status; was.Phase.Final() && was.Phase != status.Phase && was.Reason != v1alpha1.ReasonOutcomeUnknown {
		w.t.Fatalf("the final phase %s became %s", was.Phase, status.Phase)
	}
	if status.Reason == "" || status.Message == "" {
		w.t.Fatalf("phase %s has reason %q and message %q", status.Phase, status.Reason, status.Message)
	}
	if listed, totals := int32(len(status.Attempts)), status.Totals; listed+totals.Trimmed.Attempts != totals.Attempts {
		w.t.Fatalf("%d attempts are listed, but the totals are %+v", listed, totals)
	}
	keys := map[string]bool{}
	for _, a := range status.Attempts {
		if keys[a.Key()] {
			w.t.Fatalf("two attempts have the ID %s", a.Key())
		}
		keys[a.Key()] = true
	}
	stored := &v1alpha1.MLRun{}
	if err := json.Unmarshal(w.marshal(v1alpha1.MLRun{ObjectMeta: run.ObjectMeta, Spec: run.Spec, Status: status}), stored); err != nil {
		w.t.Fatal(err)
	}
	w.runs[run.Spec.Source.UID] = stored
	w.writes++
	return stored
}

func (w *world) marshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		w.t.Fatal(err)
	}
	return data
}

func (w *world) evaluate(input correlate.Input) correlate.Decision {
	w.t.Helper()
	if testing.Short() { // TestEvaluateNeedsNoLock still checks this.
		return correlate.Evaluate(input)
	}
	before := clone.Clone(input)
	decision := correlate.Evaluate(input)
	if !reflect.DeepEqual(before, input) {
		w.t.Fatalf("Evaluate changed its input:\n%s", cmp.Diff(before, input))
	}
	return decision
}

func (w *world) checkUnchanged(cause string, input correlate.Input) {
	w.t.Helper()
	if status := correlate.Evaluate(input).Status; !store.SameStatus(&input.Run.Status, &status) {
		w.t.Fatalf("%s changed the run:\n%s", cause, cmp.Diff(input.Run.Status, status))
	}
}

// settled reports whether the hub waits for nothing but retention, and Kueue owes the manager no
// status of a copy.
func (w *world) settled() bool {
	h := w.hub
	if w.inFlux || !h.active() || h.readsHang || len(h.delayed) > 0 || !h.due.IsZero() && h.due.Sub(w.now) < time.Hour {
		return false
	}
	source, wl := w.jobs[manager], w.workloads[w.workload]
	if source == nil || wl == nil || w.jobs[wl.ClusterName] == nil {
		return true
	}
	job := w.jobs[wl.ClusterName]
	return (job.ShowsStart() || !source.ShowsStart()) && job.Ready >= source.Ready
}

// checkAtRest tries, on the side, every outage and a restart. None may write a settled run.
func (w *world) checkAtRest() {
	w.t.Helper()
	if testing.Short() || !w.settled() {
		return
	}
	for _, order := range [][]string{{workerA, workerB}, {workerB, workerA}} {
		w.checkOutage(order)
		w.checkRestart(order)
	}
}

func (w *world) checkOutage(workers []string) {
	w.t.Helper()
	for _, run := range w.runs {
		input := w.hub.gather(run)
		input.Now = input.Now.Add(5 * time.Minute)
		for _, name := range workers {
			if c := input.Clusters[name]; c.Link == correlate.Up {
				c.Link, c.SeesWorkloads, c.Twins = correlate.Down, false, nil
				input.Clusters[name] = c
				w.checkUnchanged("an outage of "+name, input)
			}
		}
	}
}

func (w *world) checkRestart(workers []string) {
	w.t.Helper()
	fork := *w
	fork.runs, fork.hubs, fork.now = maps.Clone(w.runs), nil, w.now.Add(5*time.Minute)
	check := func(stage string) {
		w.t.Helper()
		if fork.writes != w.writes {
			w.t.Fatalf("a restart wrote the run %s:\n%s", stage, cmp.Diff(w.runs, fork.runs))
		}
	}
	h := fork.addHub()
	h.start()
	check("while the workers were pending")
	for _, name := range workers {
		was := w.hub.clusters[name]
		switch {
		case was.Link == correlate.Up && was.Identity == identityOf(name):
			h.connect(name)
		case was.Link == correlate.Down:
			h.disconnect(name)
		}
		check("on hearing of " + name)
	}
}

// status returns that of the latest incarnation's run.
func (w *world) status() *v1alpha1.MLRunStatus {
	w.t.Helper()
	run := w.runs[w.source]
	if run == nil {
		w.t.Fatalf("%s has no MLRun", w.source)
	}
	return &run.Status
}

func (w *world) describe() string { return string(w.marshal(w.runs)) }

func (w *world) want(what string, want, got any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Fatalf("%s (-want +got):\n%s\n%s", what, diff, w.describe())
	}
}

// wantRun checks "Phase/Reason" and every attempt, as summary writes them.
func (w *world) wantRun(phase string, attempts ...string) {
	w.t.Helper()
	w.want("run", append([]string{phase}, attempts...), summary(w.status()))
}

// summary has a line for the phase and one for each attempt, with a star on the canonical one.
func summary(status *v1alpha1.MLRunStatus) []string {
	lines := []string{fmt.Sprintf("%s/%s", status.Phase, status.Reason)}
	for _, a := range status.Attempts {
		line := fmt.Sprintf("%d %s %s%s", a.Number, a.Place(), a.State, a.EndReason)
		if a.Number == status.CanonicalAttempt {
			line = "*" + line
		}
		if a.Evidence != v1alpha1.EvidenceWatch {
			line += " " + strings.ToLower(string(a.Evidence))
		}
		if a.EndUnseen {
			line += " unseen"
		}
		if a.Stray {
			line += " stray"
		}
		lines = append(lines, line)
	}
	return lines
}

// wantConditions checks which conditions are true.
func (w *world) wantConditions(want ...string) {
	w.t.Helper()
	var got []string
	for _, c := range w.status().Conditions {
		if c.Status == metav1.ConditionTrue {
			got = append(got, c.Type)
		}
	}
	w.want("true conditions", slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
}

func (w *world) conditionMessage(conditionType string) string {
	return meta.FindStatusCondition(w.status().Conditions, conditionType).Message
}

func (w *world) wantText(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Fatalf("%q does not mention %q", text, part)
		}
	}
}

func (w *world) wantNoWrite(during func()) {
	w.t.Helper()
	before := w.writes
	during()
	w.want("writes", 0, w.writes-before)
}
