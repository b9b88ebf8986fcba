package correlate

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
)

func TestRunsOfAParent(t *testing.T) {
	created := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	named := func(uid types.UID) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "ns", Name: "tune", UID: uid, CreationTimestamp: metav1.NewTime(created)}
	}
	trainJob := schema.GroupKind{Group: "trainer.kubeflow.org", Kind: "TrainJob"}
	source := func(managedBy string) observe.Sighting {
		return observe.Sighting{JobSet: &observe.JobSet{ObjectMeta: named("source"), ParentKind: trainJob, ManagedBy: managedBy, PrebuiltWorkload: "ours"}}
	}
	child := func(cluster string, parent types.UID, managedBy string) observe.Sighting {
		return observe.Sighting{Cluster: cluster, StartedAt: created, JobSet: &observe.JobSet{ObjectMeta: named("child"), ParentUID: parent, ManagedBy: managedBy, Ready: 1}}
	}
	copyOf := func(cluster, origin, workload string, presence observe.Presence) []observe.Sighting {
		return []observe.Sighting{{Cluster: cluster, Presence: presence, JobSet: &observe.JobSet{ObjectMeta: named("copy"), ParentKind: trainJob, Origin: origin, PrebuiltWorkload: workload}}}
	}
	const multiKueue, here = kueue.MultiKueueControllerName, observe.Manager
	dispatchedWith := func(others ...observe.Sighting) []observe.Sighting { return append(others, source(multiKueue)) }
	onWorker := dispatchedWith(child("a", "copy", ""))

	for name, tc := range map[string]struct {
		seen ledger.Entry
		age  time.Duration
		// want has each run's kind, phase and attempts.
		want string
	}{
		"a worker's JobSet is tied by its parent": {ledger.Entry{JobSets: onWorker, Parents: copyOf("a", "o", "ours", observe.Present)}, 0, "TrainJob Running [child];"},
		"also once that is deleted":               {ledger.Entry{JobSets: onWorker, Parents: copyOf("a", "o", "ours", observe.Deleted)}, 0, "TrainJob Running [child];"},
		"not before that is seen":                 {ledger.Entry{JobSets: onWorker}, 0, "TrainJob Queued [];"},
		"not by another manager's":                {ledger.Entry{JobSets: onWorker, Parents: copyOf("a", "other", "ours", observe.Present)}, 0, "TrainJob Queued [];"},
		"not by an earlier incarnation's":         {ledger.Entry{JobSets: onWorker, Parents: copyOf("a", "o", "earlier", observe.Present)}, 0, "TrainJob Queued [];"},
		"not by one on another worker":            {ledger.Entry{JobSets: onWorker, Parents: copyOf("b", "o", "ours", observe.Present)}, 0, "TrainJob Queued [];"},
		"a stray JobSet on the manager":           {ledger.Entry{JobSets: dispatchedWith(child(here, "source", ""))}, 0, "TrainJob Queued [];"},
		"a stray that is dispatched too":          {ledger.Entry{JobSets: dispatchedWith(child(here, "source", multiKueue))}, 0, "TrainJob Queued [];"},
		"local, with its JobSet":                  {ledger.Entry{JobSets: []observe.Sighting{source(""), child(here, "source", "")}}, 0, "TrainJob Running [child];"},
		"local, before its JobSet":                {ledger.Entry{JobSets: []observe.Sighting{source("")}}, childPatience - 1, ""},
		"local, and no JobSet comes":              {ledger.Entry{JobSets: []observe.Sighting{source("")}}, childPatience, "TrainJob Starting [];"},
		"local, with a predecessor's JobSet":      {ledger.Entry{JobSets: []observe.Sighting{source(""), child(here, "earlier", "")}}, time.Hour, "TrainJob Starting [];"},
		"only its JobSet is dispatched":           {ledger.Entry{JobSets: []observe.Sighting{source(""), child(here, "source", multiKueue)}}, time.Hour, "JobSet Queued [];"},
	} {
		t.Run(name, func(t *testing.T) {
			var got strings.Builder
			for _, s := range tc.seen.JobSets {
				if s.Cluster != here || !HasOwnRun(s.JobSet, tc.seen) {
					continue
				}
				run := NewRun(s.JobSet)
				status := Evaluate(Input{Run: run, Seen: tc.seen, Origin: "o", Now: created.Add(tc.age), Clusters: map[string]Cluster{here: {Link: Up}, "a": {Link: Up}}}).Status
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
