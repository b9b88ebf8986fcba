package ledger

import (
	"fmt"
	"path"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

func at(second int) time.Time { return time.Date(2026, 3, 1, 12, 0, second, 0, time.UTC) }

func jobSet() schema.GroupKind   { return schema.GroupKind{Group: "jobset.x-k8s.io", Kind: "JobSet"} }
func batchJob() schema.GroupKind { return schema.GroupKind{Group: "batch", Kind: "Job"} }

func key(name string) model.Key { return model.Key{Kind: jobSet(), Namespace: "team", Name: name} }

func job(name string, uid types.UID) *model.Job {
	return &model.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: uid}, Kind: jobSet(), RunsAs: jobSet()}
}

func workload(uid, owner types.UID) *model.Workload {
	return &model.Workload{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "jobset-llm", UID: uid}, Owner: model.Owner{Name: "llm", UID: owner}}
}

// check compares the whole ledger, one line for each sighting, and its count of remnants.
func check(t *testing.T, l *Ledger, want ...string) {
	t.Helper()
	presence := map[Presence]string{
		Present: "present", Unwatched: "unwatched", Deleted: "deleted", Missing: "missing",
	}
	var got []string
	remnants := 0
	for _, name := range l.Keys() {
		entry := l.Get(name)
		if len(entry.Jobs)+len(entry.Parents)+len(entry.Workloads)+len(entry.RemoteWorkloads) == 0 {
			t.Errorf("%s has an empty entry", name)
		}
		label := name.Name
		if name.Kind != jobSet() {
			label = name.Kind.Kind + "/" + label
		}
		for i, s := range slices.Concat(entry.Jobs, entry.Parents) {
			role := ""
			if i >= len(entry.Jobs) {
				role = " parent"
			}
			got = append(got, fmt.Sprintf("%s %s/%s %s", label+role, s.Cluster, s.UID, presence[s.Presence]))
			if s.Presence != Present {
				remnants++
			}
		}
		for _, s := range slices.Concat(entry.Workloads, entry.RemoteWorkloads) {
			got = append(got, fmt.Sprintf("%s workload %s of %s gone=%t", label, path.Join(s.Cluster, string(s.UID)), s.Owner.UID, s.Gone))
			if s.Gone {
				remnants++
			}
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if held, _ := l.Remnants(); held != remnants {
		t.Errorf("it counts %d remnants, and holds %d", held, remnants)
	}
}

func TestLedger(t *testing.T) {
	llm := key("llm")
	as := func(kind, runsAs schema.GroupKind, uid types.UID) *model.Job {
		other := job("llm", uid)
		other.Kind, other.RunsAs = kind, runsAs
		return other
	}
	admitted := func(uid, owner types.UID) *model.Workload {
		wl := workload(uid, owner)
		wl.AdmittedAt = at(0)
		return wl
	}
	trainJob := schema.GroupKind{Group: "trainer.kubeflow.org", Kind: "TrainJob"}
	for name, tc := range map[string]struct {
		steps func(*Ledger)
		want  []string
	}{
		"a deletion is kept": {func(l *Ledger) {
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0)})
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(1), Gone: true})
		}, []string{"llm a/1 deleted"}},
		"clusters, incarnations and names stay apart": {func(l *Ledger) {
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0), Gone: true})
			l.NoteJob("a", job("llm", "2"), model.Heard{At: at(1)})
			l.NoteJob("b", job("llm", "1"), model.Heard{At: at(2)})
			l.NoteJob(Manager, job("eval", "3"), model.Heard{At: at(3)})
		}, []string{"eval /3 present", "llm a/1 deleted", "llm a/2 present", "llm b/1 present"}},
		"a Workload is filed under each owner that it had": {func(l *Ledger) {
			l.NoteWorkload(Manager, key("llm"), workload("w", "1"), model.Heard{At: at(0)})
			l.NoteWorkload(Manager, key("llm"), workload("w", "1"), model.Heard{At: at(1), Gone: true})
			l.NoteWorkload(Manager, key("llm"), workload("w", "2"), model.Heard{At: at(1)})
		}, []string{"llm workload w of 1 gone=true", "llm workload w of 2 gone=false"}},
		"UnwatchCluster marks only that cluster's present copies": {func(l *Ledger) {
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0), Gone: true})
			l.NoteJob("a", job("llm", "2"), model.Heard{At: at(0)})
			l.NoteJob("a", job("eval", "3"), model.Heard{At: at(0)})
			l.NoteJob("b", job("llm", "4"), model.Heard{At: at(0)})
			l.UnwatchCluster("a", at(1))
		}, []string{"eval a/3 unwatched", "llm a/1 deleted", "llm a/2 unwatched", "llm b/4 present"}},
		"kinds stay apart, and one's watch stops alone": {func(l *Ledger) {
			l.NoteJob("a", job("llm", "1"), model.Heard{})
			l.NoteJob("a", as(batchJob(), batchJob(), "2"), model.Heard{})
			l.NoteJob("b", as(batchJob(), batchJob(), "3"), model.Heard{})
			l.UnwatchJobs("a", batchJob(), at(1))
		}, []string{"Job/llm a/2 unwatched", "Job/llm b/3 present", "llm a/1 present"}},
		"a parent has its child's key, and is a job only on the manager": {func(l *Ledger) {
			l.NoteJob(Manager, as(trainJob, jobSet(), "1"), model.Heard{})
			l.NoteJob("a", as(trainJob, jobSet(), "2"), model.Heard{})
			l.NoteJob("a", job("llm", "3"), model.Heard{})
			l.UnwatchJobs("a", trainJob, at(1))
		}, []string{"llm /1 present", "llm a/3 present", "llm parent a/2 unwatched"}},
		"UnwatchWorkloads takes those that stand in for a job, and no real job": {func(l *Ledger) {
			standIn := job("llm", "w")
			standIn.StandsFor = "0"
			l.NoteJob("a", standIn, model.Heard{})
			l.NoteJob("a", job("llm", "1"), model.Heard{})
			l.NoteWorkload("a", llm, admitted("w", "1"), model.Heard{})
			l.NoteWorkload("b", llm, admitted("x", "2"), model.Heard{})
			l.UnwatchWorkloads("a", at(1))
		}, []string{"llm a/1 present", "llm a/w unwatched", "llm workload a/w of 1 gone=true", "llm workload b/x of 2 gone=false"}},
		"a worker's Workload is the same once it has an owner": {func(l *Ledger) {
			l.NoteWorkload("a", llm, admitted("w", ""), model.Heard{})
			l.NoteWorkload("a", llm, admitted("w", "1"), model.Heard{})
		}, []string{"llm workload a/w of 1 gone=false"}},
		"a worker's deleted Workload is kept only if it was admitted": {func(l *Ledger) {
			l.NoteWorkload("a", llm, admitted("w", "1"), model.Heard{Gone: true})
			l.NoteWorkload("b", llm, workload("x", ""), model.Heard{Gone: true})
		}, []string{"llm workload a/w of 1 gone=true"}},
		"Forget drops a worker's deleted Workload": {func(l *Ledger) {
			l.NoteWorkload("a", llm, admitted("w", "1"), model.Heard{Gone: true})
			l.Forget(llm, l.Get(llm))
		}, nil},
		"a new cache finds an unwatched copy again": {func(l *Ledger) {
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0)})
			l.UnwatchCluster("a", at(1))
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(2)})
		}, []string{"llm a/1 present"}},
		"Forget drops remnants and keeps what lives": {func(l *Ledger) {
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0), Gone: true})
			l.NoteJob("b", job("llm", "2"), model.Heard{At: at(0)})
			l.NoteWorkload(Manager, key("llm"), workload("v", "0"), model.Heard{At: at(0), Gone: true})
			l.NoteWorkload(Manager, key("llm"), workload("w", "0"), model.Heard{At: at(0)})
			l.Forget(llm, l.Get(llm))
		}, []string{"llm b/2 present", "llm workload w of 0 gone=false"}},
		"Forget keeps deletions that came after the read": {func(l *Ledger) {
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0)})
			l.NoteWorkload(Manager, key("llm"), workload("w", "0"), model.Heard{At: at(0)})
			read := l.Get(llm)
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(1), Gone: true})
			l.NoteWorkload(Manager, key("llm"), workload("w", "0"), model.Heard{At: at(1), Gone: true})
			l.Forget(llm, read)
		}, []string{"llm a/1 deleted", "llm workload w of 0 gone=true"}},
		"Forget keeps a remnant that changed after the read": {func(l *Ledger) {
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0)})
			l.UnwatchCluster("a", at(1))
			read := l.Get(llm)
			l.NoteAbsence("a", llm, "1", at(2))
			l.Forget(llm, read)
		}, []string{"llm a/1 missing"}},
		"Forget leaves no empty entry": {func(l *Ledger) {
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0), Gone: true})
			l.Forget(llm, l.Get(llm))
			l.Forget(key("unknown"), Entry{})
		}, nil},
		"what Get returns is the caller's own": {func(l *Ledger) {
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0)})
			l.NoteWorkload(Manager, key("llm"), workload("w", "0"), model.Heard{At: at(0)})
			read := l.Get(llm)
			read.Jobs[0].Cluster, read.Workloads[0].Gone = "b", true
		}, []string{"llm a/1 present", "llm workload w of 0 gone=false"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := New(100)
			tc.steps(l)
			check(t, l, tc.want...)
		})
	}
}

func TestNoteAbsence(t *testing.T) {
	for name, tc := range map[string]struct {
		before    func(*Ledger)
		wantNoted bool
		want      string
	}{
		"never seen":    {func(*Ledger) {}, true, "missing"},
		"still watched": {func(l *Ledger) { l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0)}) }, false, "present"},
		"seen deleted":  {func(l *Ledger) { l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0), Gone: true}) }, false, "deleted"},
		"noted already": {func(l *Ledger) { l.NoteAbsence("a", key("llm"), "1", at(0)) }, false, "missing"},
		"unwatched": {func(l *Ledger) {
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0)})
			l.UnwatchCluster("a", at(1))
		}, true, "missing"},
	} {
		t.Run(name, func(t *testing.T) {
			l := New(100)
			tc.before(l)
			if noted := l.NoteAbsence("a", key("llm"), "1", at(2)); noted != tc.wantNoted {
				t.Errorf("noted = %t, want %t", noted, tc.wantNoted)
			}
			check(t, l, "llm a/1 "+tc.want)
		})
	}
}

func TestAMissingCopyKeepsWhatWasSeenOfIt(t *testing.T) {
	l := New(100)
	active := job("llm", "1")
	active.Active, active.WrittenAt = 1, at(1)
	l.NoteJob("a", job("llm", "1"), model.Heard{At: at(0)})
	l.NoteJob("a", active, model.Heard{At: at(1)})
	l.UnwatchCluster("a", at(2))
	l.NoteAbsence("a", key("llm"), "1", at(3))

	want := Entry{Jobs: []Sighting{{
		Job: active, Cluster: "a", Presence: Missing, EndSeenAt: at(3),
		Life: model.Life{
			Intervals: []v1alpha1.Interval{{From: metav1.NewTime(at(1)), Activity: v1alpha1.ActivityStarting}},
			IdleAt:    at(0), StartedAt: at(1), LastSeenAt: at(1), DeletedAt: at(3), DeletionUnseen: true,
		},
	}}}
	if diff := cmp.Diff(want, l.Get(key("llm"))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestConcurrentUseLosesNoDeletion(t *testing.T) {
	const copies = 200
	clusters := []string{"a", "b", "c"}
	l := New(len(clusters) * copies)
	var watches sync.WaitGroup
	for _, cluster := range clusters {
		watches.Go(func() {
			for i := range copies {
				uid := types.UID(fmt.Sprint(cluster, i))
				l.NoteJob(cluster, job("llm", uid), model.Heard{At: at(i)})
				l.UnwatchCluster(cluster, at(i))
				l.NoteJob(cluster, job("llm", uid), model.Heard{At: at(i), Gone: true})
				l.Keep(key("llm"), at(i))
				l.Expire(at(-1))
				l.Keys()
				l.Remnants()
			}
		})
	}
	recorded := map[types.UID]bool{}
	record := func() {
		entry := l.Get(key("llm"))
		for _, s := range entry.Jobs {
			if s.Presence == Deleted {
				recorded[s.UID] = true
			}
		}
		l.Forget(key("llm"), entry)
	}
	for range copies {
		record()
	}
	watches.Wait()
	record()
	if want := len(clusters) * copies; len(recorded) != want {
		t.Errorf("recorded %d deletions, want %d", len(recorded), want)
	}
	check(t, l)
}
