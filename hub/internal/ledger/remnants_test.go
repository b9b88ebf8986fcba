package ledger

import (
	"fmt"
	"testing"
)

func TestExpire(t *testing.T) {
	const live, remnant, workloadRemnant = "llm b/2 present", "llm a/1 deleted", "llm workload w of 0 gone=true"
	for name, tc := range map[string]struct {
		meanwhile func(*Ledger)
		cutoff    int
		want      []string
	}{
		"old remnants go":          {func(*Ledger) {}, 11, []string{live}},
		"those at the cutoff stay": {func(*Ledger) {}, 10, []string{remnant, live, workloadRemnant}},
		"Keep renews them":         {func(l *Ledger) { l.Keep(key("llm"), at(20)) }, 20, []string{remnant, live, workloadRemnant}},
		"Keep is not for ever":     {func(l *Ledger) { l.Keep(key("llm"), at(20)) }, 21, []string{live}},
		"Keep is for one name":     {func(l *Ledger) { l.Keep(key("other"), at(20)) }, 20, []string{live}},
		"a live copy's changes do not renew them": {
			func(l *Ledger) { l.NoteJobSet("b", present("llm", "2"), at(20)) }, 20, []string{live},
		},
		"a new remnant renews them": {
			func(l *Ledger) { l.Unwatch("b", at(20)) }, 20, []string{remnant, "llm b/2 unwatched", workloadRemnant},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := New(100)
			l.NoteJobSet("b", present("llm", "2"), at(0))
			l.NoteJobSet("a", deleted("llm", "1"), at(10))
			l.NoteWorkload(workload("w", "0", true), at(10))
			tc.meanwhile(l)
			l.Expire(at(tc.cutoff))
			check(t, l, tc.want...)
			if _, dropped := l.Remnants(); dropped != 0 {
				t.Errorf("%d expired remnants count as forced out", dropped)
			}
		})
	}
}

func TestBoundDropsTheOldestRemnants(t *testing.T) {
	const bound = 10
	l := New(bound)
	l.NoteJobSet("b", present("job-01", "2"), at(0))
	for i := range bound {
		l.NoteJobSet("a", deleted(fmt.Sprintf("job-%02d", i), "1"), at(i))
	}
	if held, dropped := l.Remnants(); held != bound || dropped != 0 {
		t.Fatalf("at the bound: %d held and %d dropped", held, dropped)
	}

	l.Keep(key("job-00"), at(bound))
	l.NoteJobSet("a", deleted("job-10", "1"), at(bound))
	want := []string{"job-00 a/1 deleted", "job-01 b/2 present"}
	for i := 3; i <= bound; i++ {
		want = append(want, fmt.Sprintf("job-%02d a/1 deleted", i))
	}
	check(t, l, want...)
	if _, dropped := l.Remnants(); dropped != 2 {
		t.Errorf("%d dropped, want the excess and a tenth of the room", dropped)
	}
}

func TestBoundAppliesToCopiesOnceTheyAreUnwatched(t *testing.T) {
	l := New(10)
	for i := range 50 {
		l.NoteJobSet("a", present(fmt.Sprint("job-", i), "1"), at(i))
	}
	if got := len(l.Names()); got != 50 {
		t.Fatalf("%d of 50 live copies are held", got)
	}
	l.Unwatch("a", at(50))
	if held, dropped := l.Remnants(); held != 9 || dropped != 41 || len(l.Names()) != 9 {
		t.Errorf("%d held under %d names, and %d dropped; want 9, 9 and 41", held, len(l.Names()), dropped)
	}
}
