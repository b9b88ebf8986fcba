package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
	"runhub.dev/runhub/tools/synthetic"
)

// measureFinished weighs a hub on an empty manager, and on one with many finished MLRuns whose jobs are gone.
func (b *bench) measureFinished(ctx context.Context, box *sandbox.Sandbox) error {
	b.say(fmt.Sprintf("The heap with no MLRuns, and with %d finished ones", b.FinishedRuns))
	s := &stage{bench: b, box: box, storage: newStorage(box)}
	manager, err := s.startCluster(ctx, "manager", "manager")
	if err != nil {
		return err
	}
	f, err := s.newFleet(ctx, manager, 0)
	if err := errors.Join(err, s.storage.putAll(ctx, syntheticNamespaces(manager))); err != nil {
		return err
	}
	options := hubOptions{name: "finished", config: "retention: 36500d", profile: "finished"}
	empty, _, err := f.weighHub(ctx, options)
	days := b.FinishedRuns / synthetic.RunsPerDay
	var last string
	if err := errors.Join(err, s.storage.putAll(ctx, func(yield func(record) bool) {
		for ago := range days {
			for _, run := range synthetic.Day(b.Seed, ago) {
				last = path.Join("/apis", v1alpha1.APIVersion, "namespaces", run.Namespace, "mlruns", run.Name)
				content, _ := json.Marshal(run) // An API type always can be.
				if !yield(recordOn(manager, content, v1alpha1.Group, "mlruns", run.Namespace, run.Name)) {
					return
				}
			}
		}
	})); err != nil {
		return err
	}
	// A list that comes before the manager's cache has caught up is read from etcd, and takes several times as long.
	if err := await(ctx, manager.APIServer(), func(ctx context.Context) error {
		_, err := fetch(ctx, f.admin.client, http.MethodGet, f.admin.config.Host+last+"?resourceVersion=0", "", nil)
		return err
	}); err != nil {
		return err
	}
	began := time.Now()
	h, err := f.startHub(ctx, options)
	if err != nil {
		return err
	}
	if err := awaitQuiet(ctx, h.Process, time.Second, 0.05); err != nil {
		return err
	}
	b.results.add("finished.firstStartSeconds", time.Since(began).Seconds())
	heap, err := b.liveHeapMB(ctx, h, "finished")
	peak, peakErr := memoryMB(h.Process, "VmHWM")
	page, scrapeErr := scrapeOf(ctx, h.metrics)
	count := page.sum("runhub_mlruns{")
	if err := errors.Join(err, peakErr, scrapeErr); err != nil || int(count) != days*synthetic.RunsPerDay {
		return errors.Join(err, fmt.Errorf("the hub has %.0f MLRuns", count))
	}
	b.results.add("finishedRunHeapKB", (heap-empty)*1024/count)
	b.results.add("finished.peakRSSMB", peak)
	b.results.add("finished.writes", page.sum(writesMetric))
	return nil
}
