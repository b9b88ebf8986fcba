package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// recorded is the MLRun that a hub has made for the first run of a population. The other runs get clones of it,
// since the manager would take minutes to store them all through its API.
type recorded struct {
	text      string
	createdAt time.Time
	// traits are the texts in which it differs from the MLRun of any other run.
	traits []string
}

// recordFirstRun has a hub record one run.
func (f *fleet) recordFirstRun(ctx context.Context) (*recorded, error) {
	p := f.load.population
	f.load.runs = 1
	if err := errors.Join(f.setMembers(ctx, p.workers), f.storage.putAll(ctx, p.runs(0, 1))); err != nil {
		return nil, err
	}
	h, err := f.startHub(ctx, hubOptions{name: "first-run"})
	if err != nil {
		return nil, err
	}
	var run v1alpha1.MLRun
	key := client.ObjectKey{Namespace: namespaceOf(p.workerOf(0)), Name: recordName(0)}
	if err := errors.Join(await(ctx, h.Process, func(ctx context.Context) error {
		// The hub waits for the cause of the first restart, before it records the restart without one.
		if err := f.manager.Client.Get(ctx, key, &run); err != nil || run.Status.Canonical().LastInterruption() == nil {
			return errors.Join(err, errors.New("the first run has no interruption"))
		}
		return nil
	}), h.Terminate(ctx)); err != nil {
		return nil, err
	}
	stored, err := asInEtcd(ctx, f.manager, &run)
	if err != nil {
		return nil, err
	}
	stored.SetUID(types.UID(uidOf("record", 0)))
	text, err := json.Marshal(stored)
	createdAt := run.Status.Canonical().CreatedAt.Time
	return &recorded{string(text), createdAt, p.traitsOf(0, createdAt)}, err
}

func (p population) traitsOf(run int, createdAt time.Time) []string {
	worker, attempt := p.workerOf(run), v1alpha1.Attempt{UID: types.UID(uidOf("copy", run))}
	return []string{
		recordName(run), runName(run), namespaceOf(worker), workerName(worker), uidOf("record", run), uidOf("source", run), string(attempt.UID), attempt.Key(),
		sdkRunID(gkeName(worker), namespaceOf(worker), runName(run), createdAt),
	}
}

// records returns the MLRuns of the runs from one number up to another, in an API group.
func (p population) records(group string, from, to int) iter.Seq[record] {
	return func(yield func(record) bool) {
		first := p.recorded
		for run := from; run < to; run++ {
			text := strings.ReplaceAll(first.text, v1alpha1.APIVersion, group+"/"+v1alpha1.Version)
			for i, trait := range p.traitsOf(run, first.createdAt) {
				text = strings.ReplaceAll(text, first.traits[i], trait)
			}
			if !yield(recordOn(p.manager, []byte(text), group, "mlruns", namespaceOf(p.workerOf(run)), recordName(run))) {
				return
			}
		}
	}
}

// checkClones fails if a hub had to correct the clones, which would then be unlike the MLRuns of a real fleet.
func checkClones(ctx context.Context, h *hub) error {
	page, err := scrapeOf(ctx, h.metrics)
	if writes := page.sum(writesMetric); writes > 0 {
		return fmt.Errorf("the hub has made %.0f writes to the cloned MLRuns; traitsOf has to name all that differs between runs", writes)
	}
	return err
}
