package ledger

import (
	"fmt"
	"testing"

	"runhub.dev/runhub/internal/model"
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
			func(l *Ledger) { l.NoteJob("b", job("llm", "2"), model.Heard{At: at(20)}) }, 20, []string{live},
		},
		"a new remnant renews them": {
			func(l *Ledger) { l.UnwatchCluster("b", at(20)) }, 20, []string{remnant, "llm b/2 unwatched", workloadRemnant},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := New(100)
			l.NoteJob("b", job("llm", "2"), model.Heard{At: at(0)})
			l.NoteJob("a", job("llm", "1"), model.Heard{At: at(10), Gone: true})
			l.NoteWorkload(Manager, key("llm"), workload("w", "0"), model.Heard{At: at(10), Gone: true})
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
	l.NoteJob("b", job("job-01", "2"), model.Heard{At: at(0)})
	for i := range bound {
		l.NoteJob("a", job(fmt.Sprintf("job-%02d", i), "1"), model.Heard{At: at(i), Gone: true})
	}
	if held, dropped := l.Remnants(); held != bound || dropped != 0 {
		t.Fatalf("at the bound: %d held and %d dropped", held, dropped)
	}

	l.Keep(key("job-00"), at(bound))
	l.NoteJob("a", job("job-10", "1"), model.Heard{At: at(bound), Gone: true})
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
		l.NoteJob("a", job(fmt.Sprint("job-", i), "1"), model.Heard{At: at(i)})
	}
	if got := len(l.Keys()); got != 50 {
		t.Fatalf("%d of 50 live copies are held", got)
	}
	l.UnwatchCluster("a", at(50))
	if held, dropped := l.Remnants(); held != 9 || dropped != 41 || len(l.Keys()) != 9 {
		t.Errorf("%d held under %d names, and %d dropped; want 9, 9 and 41", held, len(l.Keys()), dropped)
	}
}
