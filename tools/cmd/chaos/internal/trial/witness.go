package trial

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/cmd/chaos/internal/verdict"
	"runhub.dev/runhub/tools/sandbox"
)

const jobUIDLabel = "kueue.x-k8s.io/job-uid"

// startedCopy is a worker's JobSet, as it was when it first had a pod.
type startedCopy = *jobset.JobSet

// witness watches every cluster as its administrator, over no link that the trial breaks.
type witness struct {
	journal *journal
	started func(startedCopy) // Must not block.

	mu      sync.Mutex
	sources map[types.UID]verdict.Source
	copies  map[types.UID]verdict.Copy
	// finals has the first final phase of each MLRun that has had one.
	finals map[types.UID]v1alpha1.Phase
	// blindSpots are the spans in which the hub may have missed the manager's events.
	blindSpots []blindSpot
	injections []verdict.Injection
}

// blindSpot has no end while its fault lasts.
type blindSpot struct{ from, to time.Time }

// managerUnwatched notes that a fault has begun, and returns what to call once that is mended.
func (w *witness) managerUnwatched() (mended func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A hub that is killed loses an end for which it was still gathering evidence.
	i := len(w.blindSpots)
	w.blindSpots = append(w.blindSpots, blindSpot{from: time.Now().Add(-quietFor)})
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.blindSpots[i].to = time.Now()
	}
}

func newWitness(j *journal, started func(startedCopy)) *witness {
	return &witness{
		journal: j, started: started,
		sources: map[types.UID]verdict.Source{}, copies: map[types.UID]verdict.Copy{}, finals: map[types.UID]v1alpha1.Phase{},
	}
}

func (w *witness) watch(ctx context.Context, background *sync.WaitGroup, fleet *sandbox.Fleet) {
	manager := fleet.Manager.Client
	background.Go(func() { follow(ctx, manager, &jobset.JobSetList{}, w.seeSource) })
	background.Go(func() { follow(ctx, manager, &kueue.WorkloadList{}, w.seeWorkload) })
	background.Go(func() { follow(ctx, manager, &v1alpha1.MLRunList{}, w.seeRun) })
	for _, worker := range fleet.Workers {
		background.Go(func() {
			follow(ctx, worker.Client, &jobset.JobSetList{}, func(js *jobset.JobSet, gone bool) { w.seeCopy(worker, js, gone) })
		})
	}
}

func resultOf(js *jobset.JobSet) v1alpha1.Phase {
	switch {
	case meta.IsStatusConditionTrue(js.Status.Conditions, string(jobset.JobSetCompleted)):
		return v1alpha1.PhaseSucceeded
	case meta.IsStatusConditionTrue(js.Status.Conditions, string(jobset.JobSetFailed)):
		return v1alpha1.PhaseFailed
	}
	return ""
}

func (w *witness) seeSource(js *jobset.JobSet, gone bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, now := w.sources[js.UID], time.Now()
	s.Name, s.UID, s.SeenAt, s.Result = js.Name, js.UID, cmp.Or(s.SeenAt, now), cmp.Or(resultOf(js), s.Result)
	if gone {
		s.DeletedAt = now
	}
	w.sources[js.UID] = s
}

// seeWorkload notes a result that Kueue gives a JobSet which is not terminal.
func (w *witness) seeWorkload(workload *kueue.Workload, _ bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, known := w.sources[types.UID(workload.Labels[jobUIDLabel])]
	finished := meta.FindStatusCondition(workload.Status.Conditions, kueue.WorkloadFinished)
	if !known || s.Over() || finished == nil {
		return
	}
	switch finished.Reason {
	case kueue.WorkloadFinishedReasonOwnerNotFound:
		s.Orphaned = true
	case kueue.WorkloadFinishedReasonSucceeded:
		s.Result = v1alpha1.PhaseSucceeded
	default:
		s.Result = v1alpha1.PhaseFailed
	}
	w.sources[s.UID] = s
}

func (w *witness) seeCopy(on *sandbox.Cluster, js *jobset.JobSet, gone bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c, known := w.copies[js.UID]
	if !known {
		c = verdict.Copy{Namespace: js.Namespace, Name: js.Name, UID: js.UID, CreatedAt: js.CreationTimestamp.Time, Cluster: on.Name, Identity: on.Identity}
	}
	c.Result, c.Gone = resultOf(js), gone
	// An unfinished copy that the trial has neither deleted nor evicted was withdrawn by Kueue.
	if now := time.Now(); gone && c.Result == "" && !slices.ContainsFunc(w.injections, func(n verdict.Injection) bool {
		return n.Job == js.Name && n.Pod == "" && n.From.After(c.CreatedAt) && (n.Cause == v1alpha1.CauseDeleted || n.Cause == v1alpha1.CauseDeactivated)
	}) {
		w.injections = append(w.injections, verdict.Injection{Job: js.Name, Cluster: on.Name, Cause: v1alpha1.CauseDeleted, Withdrawn: true, From: now, To: now})
	}
	hasPods := slices.ContainsFunc(js.Status.ReplicatedJobsStatus, func(s jobset.ReplicatedJobStatus) bool { return s.Active+s.Ready+s.Succeeded+s.Failed > 0 })
	if hasPods && !c.Started() {
		c.StartedAt = time.Now()
		w.started(js)
	}
	w.copies[js.UID] = c
}

// seeRun checks what must hold at every moment, and so cannot be judged from the last state.
func (w *witness) seeRun(run *v1alpha1.MLRun, gone bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch final, status := w.finals[run.UID], &run.Status; {
	case gone:
		w.journal.violate("MLRun %s was deleted", run.Name)
	case final != "" && status.Phase != final:
		w.journal.violate("MLRun %s went from %s to %s", run.Name, final, status.Phase)
		delete(w.finals, run.UID)
	case status.Phase.Final() && status.Reason != v1alpha1.ReasonOutcomeUnknown:
		w.finals[run.UID] = status.Phase
	}
}

func (w *witness) noteRival(uid types.UID, runID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.copies[uid]
	c.RivalRunID = runID
	w.copies[uid] = c
}

func (w *witness) copyOf(uid types.UID) verdict.Copy {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.copies[uid]
}

func (w *witness) submitted() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.sources)
}

// job returns the JobSet of that name, which is zero until it is seen, and a copy that runs, if any.
func (w *witness) job(name string) (source verdict.Source, running *verdict.Copy) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.sources {
		if s.Name == name {
			source = s
		}
	}
	for _, c := range w.copies {
		if c.Name == name && c.Started() && !c.Over() {
			return source, new(c)
		}
	}
	return source, nil
}

// all returns what was seen, by name.
func (w *witness) all() (sources []verdict.Source, copies []verdict.Copy) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for uid, s := range w.sources {
		s.DeletedUnwatched = s.Deleted() && slices.ContainsFunc(w.blindSpots, func(spot blindSpot) bool {
			return s.DeletedAt.After(spot.from) && (spot.to.IsZero() || s.DeletedAt.Before(spot.to))
		})
		w.sources[uid] = s
	}
	return slices.SortedFunc(maps.Values(w.sources), func(a, b verdict.Source) int { return cmp.Compare(a.Name, b.Name) }),
		slices.SortedFunc(maps.Values(w.copies), func(a, b verdict.Copy) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), a.CreatedAt.Compare(b.CreatedAt))
		})
}

func (w *witness) unfinished() ([]verdict.Source, []verdict.Copy) {
	sources, copies := w.all()
	return slices.DeleteFunc(sources, verdict.Source.Over), slices.DeleteFunc(copies, verdict.Copy.Over)
}
