package logs

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// entry is a record in a container's log file. One whose text has no newline is a part of a line.
type entry struct {
	at   time.Time
	text string
}

// at returns entries of one time. Its zone is not UTC, as a node's need not be.
func at(seconds float64, texts ...string) (entries []entry) {
	start := time.Date(2026, 9, 1, 12, 0, 0, 0, time.FixedZone("", 2*60*60))
	for _, text := range texts {
		entries = append(entries, entry{start.Add(time.Duration(seconds * float64(time.Second))), text})
	}
	return entries
}

// render answers as ReadLogs in k8s.io/cri-client does. It counts and filters entries, not lines,
// and stamps only those that start a line.
func render(file []entry, r *http.Request) string {
	query := r.URL.Query()
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		file = file[max(0, len(file)-tail):]
	}
	since, _ := time.Parse(time.RFC3339, query.Get("sinceTime")) // It is zero if absent.
	var body strings.Builder
	for i, e := range file {
		if e.at.Before(since.Truncate(time.Second)) {
			continue
		}
		if query.Has("timestamps") && (i == 0 || strings.HasSuffix(file[i-1].text, "\n")) {
			body.WriteString(e.at.Format("2006-01-02T15:04:05.000000000Z07:00 "))
		}
		body.WriteString(e.text)
	}
	if limit, err := strconv.Atoi(query.Get("limitBytes")); err == nil {
		return body.String()[:min(limit, body.Len())]
	}
	return body.String()
}

// interruption is how a stream ends, and what happens before the next.
type interruption struct {
	// short is how many bytes at its end do not arrive.
	short int
	// abort breaks the connection. Otherwise the end is clean.
	abort bool
	// complaint is what the kubelet adds to the body when it fails.
	complaint string
	then      func(*worker)
}

// worker is an API server with one pod, p, which has one container, c. Each stream that follows the
// log meets the next interruption. When none is left, the container ends, and so does its JobSet.
type worker struct {
	mu            sync.Mutex
	interruptions []interruption
	// lives has a log file for each time that the container has started.
	lives          [][]entry
	ended, podGone bool
	// next is the log of a life that starts once the last has been read after its end.
	next []entry
	// lateEnd shows the life before as ended for one more look, so that its follower stops.
	lateEnd bool
	// lag is for how many more looks the pod's status does not show the last restart.
	lag int
	// away is for how many more looks at the pod the server answers nothing, and nodeAway for how many
	// more reads it cannot reach the node.
	away, nodeAway int
	// unlisted is for how many more lists the pod does not exist yet.
	unlisted int
	// cutDrain is how many bytes at its end the next read that does not follow loses.
	cutDrain int
	// forbidden is set when the user has lost all access, and over when the JobSet may be said to have ended.
	forbidden, over bool
	pauses          []time.Duration
}

func (w *worker) write(entries ...[]entry) {
	for _, some := range entries {
		w.lives[len(w.lives)-1] = append(w.lives[len(w.lives)-1], some...)
	}
}

func (w *worker) restart(entries []entry) { w.lives = append(w.lives, entries) }
func (w *worker) rotate(entries []entry)  { w.lives[len(w.lives)-1] = entries }

func (w *worker) pod() *corev1.Pod {
	status := corev1.ContainerStatus{Name: "c", RestartCount: int32(len(w.lives) - 1)}
	if w.lag > 0 {
		status.RestartCount--
	}
	if w.lateEnd {
		status.RestartCount--
	}
	if w.ended || w.lateEnd {
		status.State.Terminated = &corev1.ContainerStateTerminated{}
	} else {
		status.State.Running = &corev1.ContainerStateRunning{}
	}
	return pod("p", "ours", status)
}

func (w *worker) ServeHTTP(to http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	to.Header().Set("Content-Type", "application/json")
	send := func(object any) { _ = json.NewEncoder(to).Encode(object) } // The client may have left.
	switch path := r.URL.Path; {
	case w.forbidden:
		to.WriteHeader(http.StatusForbidden)
	case w.away > 0:
		if strings.HasSuffix(path, "/p") {
			w.away--
		}
		to.WriteHeader(http.StatusServiceUnavailable)
	case strings.HasSuffix(path, "/jobsets/train"):
		js := jobset.JobSet{TypeMeta: metav1.TypeMeta{APIVersion: jobset.GroupVersion.String(), Kind: "JobSet"}, ObjectMeta: metav1.ObjectMeta{UID: "ours"}}
		if w.over {
			js.Status.Conditions = []metav1.Condition{{Type: string(jobset.JobSetCompleted), Status: metav1.ConditionTrue}}
		}
		send(js)
	case strings.HasSuffix(path, "/pods") && (w.podGone || w.unlisted > 0):
		w.unlisted--
		send(corev1.PodList{})
	case strings.HasSuffix(path, "/pods"):
		send(corev1.PodList{Items: []corev1.Pod{*w.pod()}})
	case w.podGone:
		w.over = true
		to.WriteHeader(http.StatusNotFound)
	case strings.HasSuffix(path, "/p"):
		send(w.pod())
		w.lag, w.lateEnd = max(0, w.lag-1), false
	case w.nodeAway > 0:
		w.nodeAway--
		to.WriteHeader(http.StatusInternalServerError)
	default:
		w.serveLog(to, r)
	}
}

func (w *worker) serveLog(to http.ResponseWriter, r *http.Request) {
	life, previous := len(w.lives)-1, r.URL.Query().Has("previous")
	if previous {
		life--
	}
	body, end := render(w.lives[life], r), interruption{}
	switch follows := r.URL.Query().Has("follow"); {
	case follows && len(w.interruptions) > 0:
		end, w.interruptions = w.interruptions[0], w.interruptions[1:]
	case follows:
		w.ended, w.over = true, true
	case w.ended && w.next != nil:
		end.then = func(w *worker) { w.lives, w.next, w.ended, w.lateEnd = append(w.lives, w.next), nil, false, true }
	case w.ended:
		end.short, w.cutDrain, w.over = w.cutDrain, 0, w.over || len(w.interruptions) == 0
	}
	_, _ = io.WriteString(to, body[:max(0, len(body)-end.short)]+end.complaint) // The client may have left.
	if end.then != nil {
		end.then(w)
	}
	if end.abort {
		_ = http.NewResponseController(to).Flush()
		panic(http.ErrAbortHandler)
	}
}

// hasty notes each pause and ends it at once, and makes the looks for new containers quick.
type hasty struct {
	clock.RealClock
	*worker
}

func (h hasty) NewTimer(d time.Duration) clock.Timer {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pauses = append(h.pauses, d)
	return h.RealClock.NewTimer(0)
}

func (h hasty) NewTicker(time.Duration) clock.Ticker {
	return h.RealClock.NewTicker(5 * time.Millisecond)
}

// follow runs `logs -f` to its end, and returns its notes.
func (w *worker) follow(t *testing.T, tail int64, out io.Writer) (notes string, err error) {
	t.Helper()
	server := httptest.NewServer(w)
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // Ends a follower that would wait for ever.
	defer cancel()
	run := &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Namespace: "team"}, Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: jobset.GroupVersion.Group, Kind: "JobSet", Name: "train"}}}
	c, err := Locate(ctx, run, &v1alpha1.Attempt{UID: "ours"}, []string{"worker"}, func(string) (*rest.Config, error) {
		return &rest.Config{Host: server.URL, QPS: -1}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	var said strings.Builder
	err = c.Stream(ctx, Options{
		Follow: true, Tail: tail, MaxStreams: 1, Out: out, Note: func(text string) { fmt.Fprintln(&said, text) }, Clock: hasty{worker: w},
	})
	return said.String(), err
}
