package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// submitInterval is about as fast as the sandbox's controllers work on two cores.
const submitInterval = 500 * time.Millisecond

// sdkRunID is what the SDK derives in a JobSet's pods. It deliberately does not use package runid.
func sdkRunID(cluster, namespace, name string, createdAt time.Time) string {
	raw := strings.Join([]string{cluster, namespace, "JobSet", name, createdAt.UTC().Format("20060102-150405")}, "_")
	return fmt.Sprintf("%x", sha256.Sum256([]byte(raw)))
}

// measureDispatch has real Kueue run JobSets from start to end, with quota to spare and no faults.
func (b *bench) measureDispatch(ctx context.Context, box *sandbox.Sandbox) error {
	b.say(fmt.Sprintf("Dispatching %d JobSets with real Kueue", b.JobSets))
	fleet, err := box.StartFleet(ctx)
	if err != nil {
		return err
	}
	if err := fleet.Install(b.binary("runhub")); err != nil {
		return err
	}
	hub, err := fleet.StartHub(ctx, sandbox.HubOptions{Binary: b.binary("runhub")})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var truth sync.Map // The SDK's run ID, by JobSet.
	for _, worker := range fleet.Workers {
		if err := witness(ctx, worker, &truth); err != nil {
			return err
		}
	}
	for i := range b.JobSets {
		next := time.After(submitInterval)
		js := sandbox.NewJobSet(metav1.NamespaceDefault, runName(i), sandbox.FleetQueue)
		js.Spec.ReplicatedJobs[0].Template.Spec.Template.Annotations = map[string]string{sandbox.DurationAnnotation: "5s"}
		if err := fleet.Manager.Client.Create(ctx, js); err != nil {
			return err
		}
		<-next
	}
	var page scrape
	if err := await(ctx, hub.Process, func(ctx context.Context) (err error) {
		time.Sleep(scrapeInterval)
		if page, err = scrapeOf(ctx, hub.MetricsAddress); err != nil || page.sum(`runhub_mlruns{phase="Succeeded"}`) < float64(b.JobSets) {
			return errors.Join(err, errors.New("some runs have not succeeded"))
		}
		return nil
	}); err != nil {
		return err
	}
	if err := awaitQuiet(ctx, hub.Process, 2*time.Second, 0.05); err != nil {
		return err
	}
	if page, err = scrapeOf(ctx, hub.MetricsAddress); err != nil {
		return err
	}
	b.results.add("writesPerRun", page.sum(writesMetric)/float64(b.JobSets))
	return b.countRunIDs(ctx, fleet, &truth)
}

func witness(ctx context.Context, worker *sandbox.Cluster, truth *sync.Map) error {
	events, err := worker.Client.Watch(ctx, &jobset.JobSetList{})
	if err != nil {
		return err
	}
	go func() {
		for event := range events.ResultChan() {
			if js, ok := event.Object.(*jobset.JobSet); ok && js.Status.TerminalState != "" {
				truth.Store(js.Name, sdkRunID(worker.Identity.Name, js.Namespace, js.Name, js.CreationTimestamp.Time))
			}
		}
	}()
	return nil
}

// countRunIDs compares the hub with two trackers that see only the manager, and know each worker's name.
func (b *bench) countRunIDs(ctx context.Context, fleet *sandbox.Fleet, truth *sync.Map) error {
	var runs v1alpha1.MLRunList
	if err := fleet.Manager.Client.List(ctx, &runs); err != nil {
		return err
	}
	right := map[string]float64{"runIDsRightFromHub": 0, "runIDsRightFromManagerTimestamp": 0, "runIDsRightFromAdmittedTime": 0}
	for _, run := range runs.Items {
		var workload kueue.Workload
		if err := fleet.Manager.Client.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Status.WorkloadName}, &workload); err != nil {
			return err
		}
		name, admitted := run.Spec.Source.Name, meta.FindStatusCondition(workload.Status.Conditions, kueue.WorkloadAdmitted)
		want, witnessed := truth.Load(name)
		on := slices.IndexFunc(fleet.Workers, func(w *sandbox.Cluster) bool {
			return workload.Status.ClusterName != nil && w.Name == *workload.Status.ClusterName
		})
		if !witnessed || on < 0 || admitted == nil {
			return fmt.Errorf("cannot tell where and when %s ran", name)
		}
		cluster := fleet.Workers[on].Identity.Name
		for key, got := range map[string]string{
			"runIDsRightFromHub":              run.Status.RunID,
			"runIDsRightFromManagerTimestamp": sdkRunID(cluster, run.Namespace, name, run.Spec.Source.CreatedAt.Time),
			"runIDsRightFromAdmittedTime":     sdkRunID(cluster, run.Namespace, name, admitted.LastTransitionTime.Time),
		} {
			if got == want {
				right[key]++
			}
		}
	}
	for key, count := range right {
		b.results.add(key, count)
	}
	return nil
}
