package ledger

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/observe"
)

func at(second int) time.Time { return time.Date(2026, 3, 1, 12, 0, second, 0, time.UTC) }

func key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: "team", Name: name}
}

func present(name string, uid types.UID) observe.Change[*observe.JobSet] {
	js := &observe.JobSet{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: uid}}
	return observe.Change[*observe.JobSet]{Object: js, Witnessed: true}
}

func deleted(name string, uid types.UID) observe.Change[*observe.JobSet] {
	change := present(name, uid)
	change.Gone = true
	return change
}

func workload(uid, owner types.UID, gone bool) observe.Change[*observe.Workload] {
	wl := &observe.Workload{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "jobset-llm", UID: uid}, OwnerName: "llm", OwnerUID: owner}
	return observe.Change[*observe.Workload]{Object: wl, Gone: gone, Witnessed: true}
}

// check compares the whole ledger, one line for each sighting, and its count of remnants.
func check(t *testing.T, l *Ledger, want ...string) {
	t.Helper()
	presence := map[observe.Presence]string{
		observe.Present: "present", observe.Unwatched: "unwatched", observe.Deleted: "deleted", observe.Missing: "missing",
	}
	var got []string
	remnants := 0
	for _, name := range l.Names() {
		entry := l.Get(name)
		if len(entry.JobSets)+len(entry.Workloads) == 0 {
			t.Errorf("%s has an empty entry", name)
		}
		for _, s := range entry.JobSets {
			got = append(got, fmt.Sprintf("%s %s/%s %s", name.Name, s.Cluster, s.UID, presence[s.Presence]))
			if s.Presence != observe.Present {
				remnants++
			}
		}
		for _, s := range entry.Workloads {
			got = append(got, fmt.Sprintf("%s workload %s of %s gone=%t", name.Name, s.UID, s.OwnerUID, s.Gone))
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
	for name, tc := range map[string]struct {
		steps func(*Ledger)
		want  []string
	}{
		"a deletion is kept": {func(l *Ledger) {
			l.NoteJobSet("a", present("llm", "1"), at(0))
			l.NoteJobSet("a", deleted("llm", "1"), at(1))
		}, []string{"llm a/1 deleted"}},
		"clusters, incarnations and names stay apart": {func(l *Ledger) {
			l.NoteJobSet("a", deleted("llm", "1"), at(0))
			l.NoteJobSet("a", present("llm", "2"), at(1))
			l.NoteJobSet("b", present("llm", "1"), at(2))
			l.NoteJobSet(observe.Manager, present("eval", "3"), at(3))
		}, []string{"eval /3 present", "llm a/1 deleted", "llm a/2 present", "llm b/1 present"}},
		"a Workload is filed under each owner that it had": {func(l *Ledger) {
			l.NoteWorkload(workload("w", "1", false), at(0))
			l.NoteWorkload(workload("w", "1", true), at(1))
			l.NoteWorkload(workload("w", "2", false), at(1))
		}, []string{"llm workload w of 1 gone=true", "llm workload w of 2 gone=false"}},
		"Unwatch marks only that cluster's present copies": {func(l *Ledger) {
			l.NoteJobSet("a", deleted("llm", "1"), at(0))
			l.NoteJobSet("a", present("llm", "2"), at(0))
			l.NoteJobSet("a", present("eval", "3"), at(0))
			l.NoteJobSet("b", present("llm", "4"), at(0))
			l.Unwatch("a", at(1))
		}, []string{"eval a/3 unwatched", "llm a/1 deleted", "llm a/2 unwatched", "llm b/4 present"}},
		"a new cache finds an unwatched copy again": {func(l *Ledger) {
			l.NoteJobSet("a", present("llm", "1"), at(0))
			l.Unwatch("a", at(1))
			l.NoteJobSet("a", present("llm", "1"), at(2))
		}, []string{"llm a/1 present"}},
		"Forget drops remnants and keeps what lives": {func(l *Ledger) {
			l.NoteJobSet("a", deleted("llm", "1"), at(0))
			l.NoteJobSet("b", present("llm", "2"), at(0))
			l.NoteWorkload(workload("v", "0", true), at(0))
			l.NoteWorkload(workload("w", "0", false), at(0))
			l.Forget(llm, l.Get(llm))
		}, []string{"llm b/2 present", "llm workload w of 0 gone=false"}},
		"Forget keeps deletions that came after the read": {func(l *Ledger) {
			l.NoteJobSet("a", present("llm", "1"), at(0))
			l.NoteWorkload(workload("w", "0", false), at(0))
			read := l.Get(llm)
			l.NoteJobSet("a", deleted("llm", "1"), at(1))
			l.NoteWorkload(workload("w", "0", true), at(1))
			l.Forget(llm, read)
		}, []string{"llm a/1 deleted", "llm workload w of 0 gone=true"}},
		"Forget keeps a remnant that changed after the read": {func(l *Ledger) {
			l.NoteJobSet("a", present("llm", "1"), at(0))
			l.Unwatch("a", at(1))
			read := l.Get(llm)
			l.NoteAbsence("a", llm, "1", at(2))
			l.Forget(llm, read)
		}, []string{"llm a/1 missing"}},
		"Forget leaves no empty entry": {func(l *Ledger) {
			l.NoteJobSet("a", deleted("llm", "1"), at(0))
			l.Forget(llm, l.Get(llm))
			l.Forget(key("unknown"), Entry{})
		}, nil},
		"what Get returns is the caller's own": {func(l *Ledger) {
			l.NoteJobSet("a", present("llm", "1"), at(0))
			l.NoteWorkload(workload("w", "0", false), at(0))
			read := l.Get(llm)
			read.JobSets[0].Cluster, read.Workloads[0].Gone = "b", true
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
		"still watched": {func(l *Ledger) { l.NoteJobSet("a", present("llm", "1"), at(0)) }, false, "present"},
		"seen deleted":  {func(l *Ledger) { l.NoteJobSet("a", deleted("llm", "1"), at(0)) }, false, "deleted"},
		"noted already": {func(l *Ledger) { l.NoteAbsence("a", key("llm"), "1", at(0)) }, false, "missing"},
		"unwatched": {func(l *Ledger) {
			l.NoteJobSet("a", present("llm", "1"), at(0))
			l.Unwatch("a", at(1))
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
	ready := present("llm", "1")
	ready.Object.Ready = 1
	l.NoteJobSet("a", present("llm", "1"), at(0))
	l.NoteJobSet("a", ready, at(1))
	l.Unwatch("a", at(2))
	l.NoteAbsence("a", key("llm"), "1", at(3))

	want := Entry{JobSets: []observe.Sighting{{
		JobSet: ready.Object, Cluster: "a", Presence: observe.Missing, IdleAt: at(0), StartedAt: at(1), ReadyAt: at(1), EndSeenAt: at(3),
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
				l.NoteJobSet(cluster, present("llm", uid), at(i))
				l.Unwatch(cluster, at(i))
				l.NoteJobSet(cluster, deleted("llm", uid), at(i))
				l.Keep(key("llm"), at(i))
				l.Expire(at(-1))
				l.Names()
				l.Remnants()
			}
		})
	}
	recorded := map[types.UID]bool{}
	record := func() {
		entry := l.Get(key("llm"))
		for _, s := range entry.JobSets {
			if s.Presence == observe.Deleted {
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
