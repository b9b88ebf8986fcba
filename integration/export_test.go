package integration

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
)

const (
	active    = "ACTIVE"
	completed = "COMPLETED"
	failed    = "FAILED"
)

// exportConvergesSuite has the hub race the workloads' own producers, against an emulated service.
func exportConvergesSuite(t *testing.T) {
	r := newScriptedRig(t).withKueue(t, "v1beta2")
	t.Run("each switch", func(t *testing.T) {
		c := newCloud(t)
		r.startConnectedHub(t, c.exporting())
		for name, behaviour := range map[string]emulator.Behaviour{
			"defaults":                        {},
			"workload key without createTime": {WorkloadKey: emulator.KeyWithoutCreateTime},
			"no workload rule":                {WorkloadKey: emulator.NoWorkloadRule},
			"always 409, and etag code 10":    {Conflicts: emulator.ConflictAlways409, StaleEtag: emulator.StaleCode10},
			"always code 6, and etag 400":     {Conflicts: emulator.ConflictAlwaysCode6, StaleEtag: emulator.StaleFailedPrecondition},
			"no ResourceInfo, and no result":  {Conflicts: emulator.ConflictWithoutResourceInfo, Operations: emulator.OperationsWithoutResponse},
			"writable, immediate, with IDs":   {CompletedWritable: true, Operations: emulator.OperationsImmediate, ProjectIDInAnswers: true},
			"unknown fields, own project":     {UnknownFields: true, RefuseForeignCluster: true},
			"replies lost":                    {Operations: emulator.OperationsReplyLost},
			"429 and 503":                     {ThrottleEvery: 13},
		} {
			t.Run(name, func(t *testing.T) { raceEveryProducer(t, r, c, behaviour) })
		}
	})
	t.Run("two hubs", func(t *testing.T) {
		r.clear(t)
		c := newCloud(t)
		for _, name := range []string{"first-hub", "second-hub"} {
			options := c.exporting()
			options.Name, options.Args = name, []string{"--leader-elect=false"}
			r.startConnectedHub(t, options)
		}
		t.Run("race", func(t *testing.T) { raceEveryProducer(t, r, c, emulator.Behaviour{UnknownFields: true}) })
		writes := c.hubWrites()
		options := c.exporting()
		options.Args = []string{"--leader-elect=false"}
		third := r.startConnectedHub(t, options)
		eventually(t, func() error { // Each run is looked at again while its pods could still write.
			looks, _ := metric(t, third, `runhub_export_requests_total{operation="get"`)
			return equal("a new hub has looked at the runs", looks >= float64(len(c.Runs())), true)
		})
		must(t, equal("writes to the cloud at rest", c.hubWrites(), writes))
	})
	t.Run("killed around each write", func(t *testing.T) {
		r.clear(t)
		killedAroundEachWrite(t, r)
	})
}

// raceEveryProducer moves a JobSet across regions once for each producer and for who goes first.
func raceEveryProducer(t *testing.T, r *rig, c *cloud, behaviour emulator.Behaviour) {
	c.SetBehaviour(behaviour)
	for _, producer := range []emulator.Producer{
		emulator.SDKLate2025, emulator.SDKGetsFirst, emulator.SDKFollowsConflict, emulator.SDKNewest,
		emulator.SDKLegacyID, emulator.WorkloadMonitoring, emulator.XManager,
	} {
		for _, hubFirst := range []bool{false, true} {
			if hubFirst && producer == emulator.SDKLegacyID && behaviour.WorkloadKey == emulator.NoWorkloadRule {
				continue // Nothing then stops that SDK from filing a second run under its own ID.
			}
			t.Run(fmt.Sprintf("%s, hub first: %t", producer, hubFirst), func(t *testing.T) {
				t.Parallel()
				raceOneProducer(t, r, c, producer, hubFirst)
			})
		}
	}
}

func raceOneProducer(t *testing.T, r *rig, c *cloud, producer emulator.Producer, hubFirst bool) {
	s := r.submit(t, r.newNamespace(t), "train")
	start := func(copied placed, states ...v1alpha1.CloudRunState) (process *emulator.Process) {
		if !hubFirst {
			process = c.startRival(t, producer, copied)
		}
		s.admit(copied.on.Name)
		s.run(copied)
		s.await(cloudStates(states...), canonical(copied), linkedTo(c.runOf(t, copied, active)), exported(true, "Tracked"))
		if hubFirst {
			must(t, equal("the ID of the hub's run", c.runOf(t, copied, active).ID, copied.sdkRunID()))
			process = c.startRival(t, producer, copied)
		}
		return process
	}

	first := s.copyTo(r.a)
	process := start(first, v1alpha1.CloudRunTracked)
	s.awaitFinalizer(true)
	awaitSecondAfter(t, first.CreationTimestamp.Add(2*time.Second)) // Or the hub would wait for a twin of the copy.
	s.evict()
	s.remove(first)
	exit(t, process, emulator.ExitKilled)

	second := s.copyTo(r.b)
	process = start(second, v1alpha1.CloudRunClosed, v1alpha1.CloudRunTracked)
	exit(t, process, emulator.ExitClean)
	s.complete(second)
	c.runOf(t, first, completed, failed)
	s.await(phase(v1alpha1.PhaseSucceeded), cloudStates(v1alpha1.CloudRunClosed, v1alpha1.CloudRunClosed), linkedTo(c.runOf(t, second, completed)), exported(true, "Closed"))
	s.awaitFinalizer(false)
	must(t, equal("cloud runs", len(c.RunsIn(s.js.Namespace)), 2))
}

// killedAroundEachWrite has every write tried twice: the hub dies before the first try lands, and
// after the second has.
func killedAroundEachWrite(t *testing.T, r *rig) {
	c := newCloud(t)
	var (
		tries  atomic.Int32
		doomed = make(chan chan struct{})
	)
	c.OnWrite(func(_ emulator.Request, applied bool) bool {
		if !applied && tries.Add(1)%2 == 0 {
			return false
		}
		dead := make(chan struct{})
		doomed <- dead
		<-dead
		return true
	})
	options := c.exporting("createAfter: 0s")
	options.Args = []string{"--leader-elect=false"}
	hub := r.startConnectedHub(t, options)
	killNext := func(count int) {
		for range count {
			var dead chan struct{}
			eventually(t, func() error {
				select {
				case dead = <-doomed:
					return nil
				default:
					return fmt.Errorf("no write after %d", tries.Load())
				}
			})
			hub.Kill()
			close(dead)
			hub = r.startConnectedHub(t, options)
		}
	}

	s := r.submit(t, r.newNamespace(t), "train", func(js *jobset.JobSet) {
		js.Annotations = map[string]string{v1alpha1.GCSPathAnnotation: "gs://profiles/train"}
	})
	only := s.dispatch(r.b)
	killNext(4) // The create, and the label that makes the service scan the bucket.
	s.await(cloudStates(v1alpha1.CloudRunTracked))
	must(t, equal("the scan label", c.runOf(t, only, active).Labels["list_existing_sessions_only"], "true"))

	s.fail(only)
	s.mirror(only)
	s.remove(only)
	killNext(2)
	s.await(phase(v1alpha1.PhaseFailed), cloudStates(v1alpha1.CloudRunClosed), linkedTo(c.runOf(t, only, failed)))
	s.awaitFinalizer(false)
	must(t, equal("the failure", c.runOf(t, only, failed).ErrorDetails, "FailedJobs: scripted"))
	must(t, equal("writes tried", tries.Load(), 6))
	must(t, equal("cloud runs", len(c.Runs()), 1))
}

// exportOnTheRealFleet lets real Kueue move a JobSet across regions, with an SDK in each copy.
func exportOnTheRealFleet(t *testing.T, r *rig) {
	c := newCloud(t)
	m := r.newTeam(t, r.a)
	r.startConnectedHub(t, c.exporting("createAfter: 1h", "namespaceSelector: kubernetes.io/metadata.name="+m.name))
	js, first := m.submitRunning("train")
	plain := m.submit("no-sdk", lasting("1s", "1"), func(js *jobset.JobSet) { js.Annotations = map[string]string{v1alpha1.DisplayNameAnnotation: "No SDK"} })
	process := c.startRival(t, emulator.SDKNewest, first)
	m.await(js, linkedTo(c.runOf(t, first, active)))

	filed := c.runOf(t, m.awaitCopy("no-sdk", 1), failed)
	m.await(plain, phase(v1alpha1.PhaseFailed), linkedTo(filed), exported(true, "Closed"))
	must(t, equal("the hub's own run", []string{filed.ID, filed.DisplayName}, []string{m.awaitCopy("no-sdk", 1).sdkRunID(), "No SDK"}))

	moved := m.move(js, first, r.b)
	exit(t, process, emulator.ExitKilled)
	c.startRival(t, emulator.SDKNewest, moved)
	m.await(js, linkedTo(c.runOf(t, moved, active)))
	m.endPod(moved, corev1.PodSucceeded)
	m.await(js, phase(v1alpha1.PhaseSucceeded), linkedTo(c.runOf(t, moved, completed)))
	must(t, equal("the first run's outcome", c.runOf(t, first, completed).Labels["runhub_outcome"], "superseded"))
	must(t, equal("cloud runs", len(c.Runs()), 3))
}
