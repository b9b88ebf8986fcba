package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/fake"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
	"runhub.dev/runhub/internal/watch"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// These tests play hours on a clock of their own. The integration tests have a real manager and real receivers.

const (
	secret  = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5"
	address = "https://receiver.invalid/T0KEN/"
)

// post is a request that a receiver got.
type post struct {
	at     time.Time
	header http.Header
	body   string
}

// world has the manager and the receivers, which outlast a hub.
type world struct {
	t     *testing.T
	state corev1client.ConfigMapInterface
	dir   string

	mu     sync.Mutex
	runs   map[string]*v1alpha1.MLRun
	follow func(watch.Change[*v1alpha1.MLRun])
	posts  map[string][]post
	// answers has what each receiver says next, before it takes all. Status 0 hangs.
	answers map[string][]http.Response
	nodes   []usage.Node
	log     strings.Builder
}

// play begins at minute 6.
func play(t *testing.T, story func(*world)) {
	t.Helper()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(minute(6).Time))
		state := fake.NewClientset(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "hub", Name: StateConfigMap}}).CoreV1().ConfigMaps("hub")
		story(&world{t: t, dir: dir, state: state, runs: map[string]*v1alpha1.MLRun{}, posts: map[string][]post{}, answers: map[string][]http.Response{}})
	})
}

func locked[T any](w *world, read func() T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return read()
}

func (w *world) Run(_, name string) (*v1alpha1.MLRun, bool) {
	run := locked(w, func() *v1alpha1.MLRun { return w.runs[name] })
	return run, run != nil
}

func (w *world) Since(t time.Time) (names []types.NamespacedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, run := range w.runs {
		if !model.Extent(run).To.Before(t) {
			names = append(names, nameOf(run))
		}
	}
	return names
}

func (w *world) FollowChanges(follow func(watch.Change[*v1alpha1.MLRun])) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.follow = follow
	return nil
}

func (w *world) SetAnnotation(_ context.Context, run *v1alpha1.MLRun, key, value string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs[run.Name] = w.runs[run.Name].DeepCopy()
	metav1.SetMetaDataAnnotation(&w.runs[run.Name].ObjectMeta, key, value)
	return nil
}

func (w *world) Whole(_ context.Context, run *v1alpha1.MLRun) (*v1alpha1.MLRun, error) {
	return run, nil
}

func (w *world) Tails(context.Context, *v1alpha1.MLRun, *v1alpha1.Attempt) ([]spoke.Tail, error) {
	return []spoke.Tail{{Pod: "p", Interruption: "9", At: *minute(9), Text: "first\nsecond\nthird\n"}}, nil
}

func (w *world) Nodes(context.Context, model.Span) (usage.NodeReport, error) {
	return usage.NodeReport{Items: locked(w, func() []usage.Node { return w.nodes })}, nil
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	answer := locked(w, func() http.Response {
		name := path.Base(r.URL.Path)
		w.posts[name] = append(w.posts[name], post{time.Now(), r.Header, string(body)})
		next := slices.Concat(w.answers[name], []http.Response{{StatusCode: http.StatusOK}})
		w.answers[name] = next[1:]
		return next[0]
	})
	if answer.Body = http.NoBody; answer.StatusCode == 0 {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return &answer, nil
}

func (w *world) store(run *v1alpha1.MLRun) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if was := w.runs[run.Name]; was != nil {
		run.Annotations = was.Annotations
	}
	if w.runs[run.Name] = run; w.follow != nil {
		w.follow(watch.Change[*v1alpha1.MLRun]{Object: run})
	}
}

func (w *world) destination(name string, format config.Format, events ...config.EventType) config.Destination {
	d := config.Destination{Name: name, Format: format, Events: events, URLFile: filepath.Join(w.dir, name), SecretFile: filepath.Join(w.dir, "secret")}
	if err := errors.Join(os.WriteFile(d.URLFile, []byte("\ufeff"+address+name+"\r\n"), 0o600), os.WriteFile(d.SecretFile, []byte(secret), 0o600)); err != nil {
		w.t.Fatal(err)
	}
	return d
}

// start runs a hub until it is stopped, or the story ends.
func (w *world) start(destinations ...config.Destination) (stop func()) {
	n := New(Options{
		Destinations: destinations, Runs: w, State: w.state, Archive: w, Leading: func() bool { return true }, Manager: "m", HubURL: "https://hub.invalid",
		SeenUntil: func(*v1alpha1.MLRun) model.SeenUntil { return seenAlways }, Clock: clock.RealClock{},
		Log: funcr.New(func(_, line string) { locked(w, func() int { n, _ := w.log.WriteString(line); return n }) }, funcr.Options{}),
	})
	for _, c := range n.couriers {
		c.client.Transport = w
	}
	ctx, cancel := context.WithCancel(w.t.Context())
	go func() { _ = n.Start(ctx) }()
	time.Sleep(time.Second)
	return func() {
		cancel()
		synctest.Wait()
	}
}

func (w *world) until(at int) { time.Sleep(time.Until(minute(at).Time)) }

func (w *world) got(name string) []post { return locked(w, func() []post { return w.posts[name] }) }

func (w *world) fail(job string) {
	w.until(9)
	w.store(ended(running(job, 9), v1alpha1.PhaseFailed, 9))
}

func TestACloudEventIsSigned(t *testing.T) {
	play(t, func(w *world) {
		plain, verbose := w.destination("plain", config.CloudEvents, config.Failed), w.destination("verbose", config.CloudEvents, config.Failed)
		verbose.LogLines = 2
		w.start(plain, verbose)
		w.fail("a")
		w.until(10)
		got := w.got("plain")[0]
		standard, _ := webhooks.NewWebhook(secret)
		same(w.t, "its verification", standard.Verify([]byte(got.body), got.header), nil)
		for _, want := range []string{`"type":"dev.runhub.run.failed"`, `"cause":"OutOfMemory"`, `"url":"https://hub.invalid/runs/vision/a-1"`, `"timeLost":{"seconds":240`} {
			same(w.t, want, strings.Contains(got.body, want), true)
		}
		same(w.t, "it has what the job printed", regexp.MustCompile("third|secret line").MatchString(got.body), false)
		same(w.t, "one that asks has", strings.Contains(w.got("verbose")[0].body, `"logLines":["second","third"]`), true)
	})
}

func TestAnEventKeepsItsIDThroughRetriesAndHubs(t *testing.T) {
	play(t, func(w *world) {
		w.answers["a"] = []http.Response{
			{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"120"}}},
			{StatusCode: http.StatusTemporaryRedirect, Header: http.Header{"Location": {address + "elsewhere"}}}, {},
		}
		d := w.destination("a", config.CloudEvents, config.Failed)
		stop := w.start(d)
		w.fail("a")
		time.Sleep(2*time.Minute + 10*time.Second)
		same(w.t, "tries before the crash", len(w.got("a")), 3)
		for range 2 {
			stop()
			stop = w.start(d)
			time.Sleep(time.Minute)
		}
		posts, ids := w.got("a"), sets.New[string]()
		for _, p := range posts {
			ids.Insert(p.header.Get("Webhook-Id"))
		}
		same(w.t, "tries, IDs and redirects", []int{len(posts), ids.Len(), len(w.got("elsewhere"))}, []int{4, 1, 0})
		same(w.t, "it has waited", posts[1].at.Sub(posts[0].at) >= 2*time.Minute, true)
		logged := locked(w, w.log.String)
		same(w.t, "the log has the cause, and a secret", []bool{strings.Contains(logged, "no redirect"), regexp.MustCompile("T0KEN|receiver.invalid|MDEy").MatchString(logged)}, []bool{true, false})
	})
}

func TestADeadReceiverDelaysNoOther(t *testing.T) {
	play(t, func(w *world) {
		w.answers["dead"] = make([]http.Response, 99)
		w.start(w.destination("dead", config.CloudEvents, config.Failed), w.destination("alive", config.CloudEvents, config.Failed))
		for i := range 20 {
			w.fail(strconv.Itoa(i))
		}
		time.Sleep(2 * time.Second)
		same(w.t, "deliveries", len(w.got("alive")), 20)
	})
}

func TestNothingIsSentOfThePast(t *testing.T) {
	play(t, func(w *world) {
		w.fail("before the first start")
		w.until(10)
		stop := w.start(w.destination("a", config.CloudEvents, config.Failed, config.Started))
		w.until(11)
		stop()
		w.store(ended(running("while no hub ran"), v1alpha1.PhaseFailed, 11))
		w.store(ended(running("before that was asked for"), v1alpha1.PhaseSucceeded, 11))
		w.until(12)
		w.start(w.destination("a", config.CloudEvents, config.Failed, config.Succeeded), w.destination("new", config.CloudEvents, config.Failed))
		w.until(13)
		same(w.t, "messages", []int{len(w.got("a")), len(w.got("new"))}, []int{1, 0})
		same(w.t, "that of the outage", strings.Contains(w.got("a")[0].body, "while no hub ran"), true)
	})
}

func TestASweepAndACrashLoopAreAFewSlackMessages(t *testing.T) {
	play(t, func(w *world) {
		w.start(w.destination("sweep", config.Slack, config.Failed), w.destination("loop", config.Slack, config.Interrupted))
		var crashes []int
		for at := 7; at < 17; at++ {
			w.until(at)
			for i := range 50 {
				w.store(ended(running(fmt.Sprint(at, "-", i), at), v1alpha1.PhaseFailed, at))
			}
			crashes = append(crashes, at)
			w.store(running("loop", crashes...))
		}
		before := len(w.got("loop"))
		w.store(changed(running("other", 16), func(s *v1alpha1.MLRunStatus) { s.Attempts[0].Interruptions[0].Cause = v1alpha1.CausePreempted }))
		time.Sleep(2 * firstGap)
		same(w.t, "messages of news, during the pause", len(w.got("loop"))-before, 1)
		w.until(60)
		told := 0
		for _, p := range w.got("sweep") {
			if digest := regexp.MustCompile(`(\d+) in all`).FindStringSubmatch(p.body); digest != nil {
				count, _ := strconv.Atoi(digest[1])
				told += count
			} else { // The first message can come when only a few have failed.
				told += strings.Count(p.body, "*Failed*")
			}
		}
		same(w.t, "failures told", told, 500)
		if sweep, loop := len(w.got("sweep")), len(w.got("loop")); sweep > 6 || loop > 6 || loop == 0 {
			w.t.Errorf("the sweep made %d messages, and the loop %d", sweep, loop)
		}
	})
}

func TestAStuckRunAndASuspectNodeAreToldOnce(t *testing.T) {
	play(t, func(w *world) {
		d := w.destination("a", config.CloudEvents, config.Stuck, config.SuspectNode)
		stop := w.start(d)
		w.store(changed(running("a"), func(s *v1alpha1.MLRunStatus) { *s = v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseQueued} }))
		w.until(29)
		same(w.t, "messages before its time", len(w.got("a")), 0)
		locked(w, func() bool {
			w.nodes = []usage.Node{{Cluster: "a", Name: "n", Suspect: true, LastAt: minute(29).Time}}
			return true
		})
		w.until(90)
		stop()
		w.start(d)
		w.until(200)
		var kinds []string
		for _, p := range w.got("a") {
			kinds = append(kinds, regexp.MustCompile(`dev\.runhub\.[a-z.]+`).FindString(p.body))
		}
		same(w.t, "messages", kinds, []string{"dev.runhub.run.stuck", "dev.runhub.node.suspect"})
	})
}
