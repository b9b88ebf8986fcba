// Package trial carries out a chaos plan on a sandbox, and has the result judged.
package trial

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/tools/cmd/chaos/internal/plan"
	"runhub.dev/runhub/tools/emulator"
	"runhub.dev/runhub/tools/sandbox"
)

const namespace = metav1.NamespaceDefault

// hubConfig shortens two waits to suit jobs and faults that last seconds.
const hubConfig = `connections: {probeInterval: 2s}
export: {mode: Create, since: 2020-01-01, allowedProjects: [ml-americas, ml-europe], createAfter: 3s, endpoint: %q}
`

// Options say where a trial runs.
type Options struct {
	// Bin holds runhub and runhub-spoke.
	Bin string
	// Dir receives the logs and the evidence.
	Dir string
	// Out receives the progress and the summary.
	Out io.Writer
}

type trial struct {
	Options
	plan    plan.Plan
	box     *sandbox.Sandbox
	fleet   *sandbox.Fleet
	cloud   *emulator.Server
	witness *witness
	journal *journal
	hub     *daemon
	spokes  map[string]*daemon // By cluster.
	// watched has a lock for each cluster. A deletion shares it, and a restart of a worker's API server holds it.
	watched map[string]*sync.RWMutex
	began   time.Time
}

// Run returns an error if the trial could not be held, or a guarantee was broken.
func Run(ctx context.Context, p plan.Plan, options Options) (err error) {
	if options.Bin, err = filepath.Abs(options.Bin); err != nil {
		return err
	}
	t := &trial{Options: options, plan: p, journal: newJournal(options.Out), spokes: map[string]*daemon{}, watched: map[string]*sync.RWMutex{}}
	box, err := sandbox.New(ctx, sandbox.Options{Dir: t.Dir, Progress: t.Out})
	if err != nil {
		return err
	}
	defer box.Stop()
	t.box = box
	if t.fleet, err = box.StartFleet(ctx); err != nil {
		return err
	}
	for _, cluster := range t.fleet.Clusters() {
		t.watched[cluster.Name] = &sync.RWMutex{}
	}
	if err := t.fleet.Install(filepath.Join(t.Bin, "runhub")); err != nil {
		return err
	}
	if t.cloud, err = emulator.Start(emulator.Behaviour{}); err != nil {
		return err
	}
	defer t.cloud.Close()
	metadata := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.journal.violate("the hub looked for Google's default credentials")
	}))
	defer metadata.Close()

	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t.witness = newWitness(t.journal, func(c startedCopy) { background.Go(func() { t.playRival(ctx, c) }) })
	t.witness.watch(ctx, &background, t.fleet)
	t.addDaemons("GCE_METADATA_HOST=" + metadata.Listener.Addr().String())
	for _, d := range t.daemons() {
		background.Go(func() { d.supervise(ctx) })
	}
	if err := t.awaitLeaders(ctx, time.Time{}); err != nil {
		return err
	}
	if err := t.storm(ctx); err != nil {
		return err
	}
	return t.settle(ctx)
}

// storm submits the JobSets and injects the faults, and returns when all of both are over.
func (t *trial) storm(ctx context.Context) error {
	t.began = time.Now()
	t.journal.say("Submitting %d JobSets, under up to %d faults", len(t.plan.Jobs), len(t.plan.Faults))
	var jobs sync.WaitGroup
	jobCtx, stopJobs := context.WithCancel(ctx)
	for _, job := range t.plan.Jobs {
		jobs.Go(func() {
			if err := t.playJob(jobCtx, job); err != nil && jobCtx.Err() == nil {
				t.journal.violate("%s could not be played: %v", job.Name, err)
			}
		})
	}
	err := t.injectFaults(ctx)
	if err == nil {
		t.journal.say("The faults have stopped")
		t.awaitKueue(ctx)
	}
	stopJobs()
	jobs.Wait()
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	return t.deleteLeftovers(ctx)
}

func (t *trial) cluster(name string) *sandbox.Cluster {
	for _, worker := range t.fleet.Workers {
		if worker.Name == name {
			return worker
		}
	}
	return t.fleet.Manager
}
