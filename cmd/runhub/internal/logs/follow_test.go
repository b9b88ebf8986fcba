package logs

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func writes(entries ...[]entry) func(*worker) { return func(w *worker) { w.write(entries...) } }

func TestFollowResumes(t *testing.T) {
	const all = -1
	type ends = []interruption
	file, long := slices.Concat[[]entry], strings.Repeat("x", maxLine)
	for name, tc := range map[string]struct {
		log  []entry
		tail int64
		ends ends
		// want has a space between the lines.
		want string
		// lost means that some lines cannot be had, which has to be said.
		lost bool
	}{
		"a clean end":                  {log: at(0, "a\n"), tail: all, ends: ends{{then: writes(at(5, "b\n"))}}, want: "a b"},
		"a broken stream":              {log: at(0, "a\n"), tail: all, ends: ends{{abort: true, then: writes(at(5, "b\n"))}}, want: "a b"},
		"an end before the first line": {tail: all, ends: ends{{then: writes(at(5, "a\n"))}}, want: "a"},
		"many lines in one second": {
			log: file(at(.1, "a\n"), at(.2, "b\n")), tail: all, ends: ends{{then: writes(at(.3, "c\n"))}, {then: writes(at(.4, "d\n"))}}, want: "a b c d",
		},
		"lines of one time and text": {log: at(1, "a\n", "a\n"), tail: all, ends: ends{{then: writes(at(1, "a\n"))}, {}}, want: "a a a"},
		"times out of order": {
			log: file(at(1.9, "a\n"), at(2.1, "b\n"), at(2, "c\n")), tail: all, ends: ends{{then: writes(at(1.95, "d\n"))}, {}}, want: "a b c d",
		},
		"the node's clock was set back": {
			log: file(at(50, "a\n"), at(60, "b\n"), at(45, "c\n")), tail: all, ends: ends{{then: writes(at(46, "d\n"))}}, want: "a b c d",
		},
		"a cut in a line":      {log: at(0, "a\n", "whole\n"), tail: all, ends: ends{{short: 3}}, want: "a whole"},
		"a cut in a timestamp": {log: at(0, "a\n", "b\n"), tail: all, ends: ends{{short: 9}}, want: "a b"},
		"a cut in the replay":  {log: at(0, "a\n", "b\n", "c\n"), tail: all, ends: ends{{}, {short: 50, then: writes(at(1, "d\n"))}}, want: "a b c d"},
		"a progress bar goes on for minutes": {
			log: file(at(0, "1%\r2"), at(60, "%\r3%\r")), tail: all, ends: ends{{then: writes(at(120, "\n"), at(121, "a\n"))}}, want: "1% 2% 3% a",
		},
		"the replay starts inside a line": {
			log: file(at(0, "a"), at(60, "b\n", "c\n")), tail: all, ends: ends{{then: writes(at(61, "d\n"))}}, want: "ab c d",
		},
		"a cut in a very long line": {log: at(0, long, long, "end\n"), tail: all, ends: ends{{short: maxLine / 2, abort: true}}, want: long + " " + long + "end"},
		"the kubelet complains in the body": {
			log: at(0, "a\n"), tail: all, want: "a bc",
			ends: ends{{complaint: "failed to create fsnotify watcher", then: writes(at(1, "b"))}, {complaint: "rpc error", then: writes(at(2, "c\n"))}},
		},
		"the last line has no end": {log: at(0, "a\n", "b"), tail: all, ends: ends{{}}, want: "a b"},

		"--tail holds for the first lines only": {
			log: file(at(.1, "a\n"), at(.2, "b\n")), tail: 1, ends: ends{{then: writes(at(.3, "c\n", "d\n"))}}, want: "b c d",
		},
		"--tail among twins":         {log: at(0, "a\n", "a\n", "a\n"), tail: 2, ends: ends{{then: writes(at(0, "a\n"))}}, want: "a a a"},
		"--tail 0":                   {log: at(0, "a\n"), ends: ends{{then: writes(at(.5, "b\n"))}}, want: "b"},
		"--tail 0 of an empty log":   {ends: ends{{then: writes(at(0, "a\n"))}}, want: "a"},
		"--tail longer than the log": {log: at(0, "a\n"), tail: 9, ends: ends{{then: writes(at(9, "b\n"))}}, want: "a b"},
		"--tail inside a progress bar": {
			log: file(at(0, "1%\r2%\r"), at(60, "3%\r4")), tail: 2, ends: ends{{then: writes(at(120, "%\r5%\n"))}}, want: "3% 4% 5%",
		},

		"the container ends in the gap": {log: at(0, "a\n"), tail: all, want: "a b", ends: ends{{then: func(w *worker) {
			w.write(at(1, "b\n"))
			w.ended = true
		}}}},
		"the last read is cut too": {log: at(0, "a\n"), tail: all, want: "a b c", ends: ends{{then: func(w *worker) {
			w.write(at(1, "b\n", "c\n"))
			w.ended, w.cutDrain = true, 1
		}}}},
		"the container restarts in the gap": {log: at(0, "a\n"), tail: all, want: "a b c", ends: ends{{then: func(w *worker) {
			w.write(at(1, "b"))
			w.restart(at(1.5, "c\n"))
		}}}},
		"the pod's status is late with a restart": {log: at(0, "a\n"), tail: all, want: "a b c", ends: ends{{then: func(w *worker) {
			w.write(at(1, "b\n"))
			w.restart(at(2, "c\n"))
			w.lag = 1
		}}}},
		"the container restarts after its log was read": {log: at(0, "a\n"), tail: all, want: "a b", ends: ends{{then: func(w *worker) {
			w.ended, w.next = true, at(1, "b\n")
		}}, {}}},
		"the API server is away": {log: at(0, "a\n"), tail: all, want: "a b", ends: ends{{abort: true, then: func(w *worker) {
			w.write(at(1, "b\n"))
			w.away = 10
		}}}},
		"the node is away when the container ends": {log: at(0, "a\n"), tail: all, want: "a b", ends: ends{{then: func(w *worker) {
			w.write(at(1, "b\n"))
			w.ended, w.nodeAway = true, 10
		}}}},
		"the pod is deleted": {log: at(0, "a\n"), tail: all, want: "a", ends: ends{{then: func(w *worker) { w.podGone = true }}}},

		"two restarts in the gap": {log: at(0, "a\n"), tail: all, want: "a c d", lost: true, ends: ends{{then: func(w *worker) {
			w.write(at(1, "b\n"))
			w.restart(at(2, "c\n"))
			w.restart(at(3, "d\n"))
		}}}},
		"the file is rotated in the gap": {
			log: at(0, "a\n"), tail: all, ends: ends{{then: func(w *worker) { w.rotate(at(.5, "c\n")) }}}, want: "a c", lost: true,
		},
		"the pod is deleted after a break": {
			log: at(0, "a\n", "half\n"), tail: all, ends: ends{{short: 3, abort: true, then: func(w *worker) { w.podGone = true }}}, want: "a ha", lost: true,
		},
		"the node is away for good when the JobSet ends": {
			log: at(0, "a\n"), tail: all, ends: ends{{then: func(w *worker) { w.over, w.nodeAway = true, 1<<30 }}}, want: "a", lost: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var out strings.Builder
			notes, err := (&worker{lives: [][]entry{tc.log}, interruptions: tc.ends}).follow(t, tc.tail, &out)
			want := "[p/c] " + strings.ReplaceAll(tc.want, " ", "\n[p/c] ") + "\n"
			if got := out.String(); err != nil || got != want {
				t.Errorf("got %.200q, %v; want %.200q", got, err, want)
			}
			if strings.Contains(notes, "may be missing") != tc.lost {
				t.Errorf("lost is %t, but it says %q", tc.lost, notes)
			}
		})
	}
}

func TestTailSparesContainersThatStartLater(t *testing.T) {
	for unlisted, want := range []string{"[p/c] b\n", "[p/c] a\n[p/c] b\n"} {
		var out strings.Builder
		w := &worker{lives: [][]entry{at(0, "a\n", "b\n")}, unlisted: unlisted}
		if _, err := w.follow(t, 1, &out); err != nil || out.String() != want {
			t.Errorf("after %d looks without the pod, got %q, %v; want %q", unlisted, &out, err, want)
		}
	}
}

func TestFollowPausesLongerWhileNothingComes(t *testing.T) {
	w := &worker{lives: [][]entry{at(0, "a\n")}, interruptions: make([]interruption, 8)}
	w.interruptions[6].then = writes(at(1, "b\n"))
	if notes, err := w.follow(t, -1, io.Discard); err != nil || notes != "" {
		t.Errorf("it says %q, %v", notes, err)
	}
	const s = time.Second
	if diff := cmp.Diff([]time.Duration{s / 2, s, 2 * s, 4 * s, 8 * s, 8 * s, 8 * s, s / 2, s}, w.pauses); diff != "" {
		t.Errorf("pauses (-want +got):\n%s", diff)
	}
}

func TestFollowEndsWhenAccessIsLost(t *testing.T) {
	w := &worker{lives: [][]entry{at(0, "a\n")}, interruptions: []interruption{{then: func(w *worker) { w.forbidden = true }}}}
	if _, err := w.follow(t, -1, io.Discard); err == nil || !strings.Contains(err.Error(), "log in again") {
		t.Errorf("the error is %v", err)
	}
}

func TestFollowEndsWhenItCannotPrint(t *testing.T) {
	reader, out := io.Pipe()
	_ = reader.Close() // It never fails.
	w := &worker{lives: [][]entry{at(0, "a\n")}, interruptions: []interruption{{}}}
	if _, err := w.follow(t, -1, out); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("the error is %v", err)
	}
}
