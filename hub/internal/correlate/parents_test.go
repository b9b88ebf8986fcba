package correlate

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

func TestRunsOfAParent(t *testing.T) {
	created := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	named := func(uid types.UID) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "ns", Name: "tune", UID: uid, CreationTimestamp: metav1.NewTime(created)}
	}
	trainJob, jobSet := schema.GroupKind{Group: "trainer.kubeflow.org", Kind: "TrainJob"}, kinds.JobSet().GroupKind()
	source := func(managedBy model.ManagedBy) ledger.Sighting {
		return ledger.Sighting{Job: &model.Job{ObjectMeta: named("source"), Kind: trainJob, RunsAs: jobSet, ManagedBy: managedBy, PrebuiltWorkload: "ours"}}
	}
	child := func(cluster string, parent types.UID, managedBy model.ManagedBy) ledger.Sighting {
		return ledger.Sighting{Cluster: cluster, Life: model.Life{StartedAt: created}, Job: &model.Job{ObjectMeta: named("child"), Kind: jobSet, RunsAs: jobSet, ParentUID: parent, ManagedBy: managedBy, Progress: model.Progress{Ready: 1}}}
	}
	copyOf := func(cluster, origin, workload string, presence ledger.Presence) []ledger.Sighting {
		return []ledger.Sighting{{Cluster: cluster, Presence: presence, Job: &model.Job{ObjectMeta: named("copy"), Kind: trainJob, RunsAs: jobSet, Origin: origin, PrebuiltWorkload: workload}}}
	}
	const multiKueue, local, here = model.ManagedByMultiKueue, model.ManagedHere, ledger.Manager
	dispatchedWith := func(others ...ledger.Sighting) []ledger.Sighting { return append(others, source(multiKueue)) }
	onWorker := dispatchedWith(child("a", "copy", local))

	for name, tc := range map[string]struct {
		seen ledger.Entry
		age  time.Duration
		// want has each run's kind, phase and attempts.
		want string
	}{
		"a worker's JobSet is tied by its parent": {ledger.Entry{Jobs: onWorker, Parents: copyOf("a", "o", "ours", ledger.Present)}, 0, "TrainJob Running [child];"},
		"also once that is deleted":               {ledger.Entry{Jobs: onWorker, Parents: copyOf("a", "o", "ours", ledger.Deleted)}, 0, "TrainJob Running [child];"},
		"not before that is seen":                 {ledger.Entry{Jobs: onWorker}, 0, "TrainJob Queued [];"},
		"not by another manager's":                {ledger.Entry{Jobs: onWorker, Parents: copyOf("a", "other", "ours", ledger.Present)}, 0, "TrainJob Queued [];"},
		"not by an earlier incarnation's":         {ledger.Entry{Jobs: onWorker, Parents: copyOf("a", "o", "earlier", ledger.Present)}, 0, "TrainJob Queued [];"},
		"not by one on another worker":            {ledger.Entry{Jobs: onWorker, Parents: copyOf("b", "o", "ours", ledger.Present)}, 0, "TrainJob Queued [];"},
		"a stray JobSet on the manager":           {ledger.Entry{Jobs: dispatchedWith(child(here, "source", local))}, 0, "TrainJob Queued [];"},
		"a stray that is dispatched too":          {ledger.Entry{Jobs: dispatchedWith(child(here, "source", multiKueue))}, 0, "TrainJob Queued [];"},
		"local, with its JobSet":                  {ledger.Entry{Jobs: []ledger.Sighting{source(local), child(here, "source", local)}}, 0, "TrainJob Running [child];"},
		"local, before its JobSet":                {ledger.Entry{Jobs: []ledger.Sighting{source(local)}}, childPatience - 1, ""},
		"local, and no JobSet comes":              {ledger.Entry{Jobs: []ledger.Sighting{source(local)}}, childPatience, "TrainJob Starting [];"},
		"local, with a predecessor's JobSet":      {ledger.Entry{Jobs: []ledger.Sighting{source(local), child(here, "earlier", local)}}, time.Hour, "TrainJob Starting [];"},
		"only its JobSet is dispatched":           {ledger.Entry{Jobs: []ledger.Sighting{source(local), child(here, "source", multiKueue)}}, time.Hour, "JobSet Queued [];"},
	} {
		t.Run(name, func(t *testing.T) {
			var got strings.Builder
			for _, s := range tc.seen.Jobs {
				kind := kinds.For(s.Kind).Traits
				if s.Cluster != here || !HasOwnRun(s.Job, kind, tc.seen, s.ParentUID != "") {
					continue
				}
				run := NewRun(s.Job, kind)
				status := Evaluate(Input{Run: run, Kind: kind, Seen: tc.seen, Origin: "o", Now: created.Add(tc.age), Clusters: map[string]Cluster{here: {Link: Up}, "a": {Link: Up}}}).Status
				var attempts []types.UID
				for _, a := range status.Attempts {
					attempts = append(attempts, a.UID)
				}
				if status.Phase != "" {
					fmt.Fprintf(&got, "%s %s %s;", run.Spec.Source.Kind, status.Phase, attempts)
				}
			}
			if got.String() != tc.want {
				t.Errorf("got %q, want %q", &got, tc.want)
			}
		})
	}
}
