package logs

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	clocktesting "k8s.io/utils/clock/testing"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	jobsetclient "sigs.k8s.io/jobset/client-go/clientset/versioned/typed/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func printed(t *testing.T, log io.Reader) string {
	t.Helper()
	var out strings.Builder
	if err := (&printer{Options: Options{Out: &out}}).copyLines(source{pod: "p", container: "c"}, log); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestLines(t *testing.T) {
	for log, want := range map[string]string{
		"":                  "",
		"a\n\nb":            "[p/c] a\n[p/c] \n[p/c] b\n",
		"a\r\nb\r\n":        "[p/c] a\n[p/c] b\n",
		"10%\r20%\r":        "[p/c] 10%\n[p/c] 20%\n",
		"a\tgröße\x1b[2J\n": "[p/c] a\tgröße\\x1b[2J\n",
	} {
		for _, reader := range []io.Reader{strings.NewReader(log), iotest.OneByteReader(strings.NewReader(log))} {
			if got := printed(t, reader); got != want {
				t.Errorf("%q prints as %q, want %q", log, got, want)
			}
		}
	}
}

func TestEndlessLineIsBrokenBetweenCharacters(t *testing.T) {
	log := strings.Repeat("訓", maxLine)
	lines := strings.Split(printed(t, strings.NewReader(log)), "[p/c] ")
	if whole := strings.ReplaceAll(strings.Join(lines, ""), "\n", ""); len(lines) < 3 || whole != log {
		t.Errorf("%d bytes print as %d, in %d lines", len(log), len(whole), len(lines)-1)
	}
}

func pod(name, uid string, containers ...corev1.ContainerStatus) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{jobset.JobSetNameKey: "train", jobset.JobSetUIDKey: uid}},
		Status:     corev1.PodStatus{ContainerStatuses: containers},
	}
}

func TestSources(t *testing.T) {
	running, waiting := corev1.ContainerStatus{Name: "main"}, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}
	c := &Copy{
		run: &v1alpha1.MLRun{Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{Name: "train"}}}, attempt: &v1alpha1.Attempt{UID: "ours"},
		core: fake.NewSimpleClientset(
			pod("earlier", "theirs", running), pod("runs", "ours", running, corev1.ContainerStatus{Name: "pulls", State: waiting}),
			pod("crashes", "ours", corev1.ContainerStatus{Name: "side", State: waiting, LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}})),
	}
	for _, tc := range []struct {
		options Options
		want    []string
	}{
		{Options{}, []string{"crashes/side", "runs/main"}},
		{Options{Pod: "ru"}, []string{"runs/main"}},
		{Options{Container: "side"}, []string{"crashes/side"}},
	} {
		sources, err := c.sources(t.Context(), tc.options)
		var got []string
		for _, s := range sources {
			got = append(got, s.pod+"/"+s.container)
		}
		if diff := cmp.Diff(tc.want, got); err != nil || diff != "" {
			t.Errorf("%+v: %v (-want +got):\n%s", tc.options, err, diff)
		}
	}
}

// scriptedJobSet answers each Get with the state that a function returns.
type scriptedJobSet struct {
	jobsetclient.JobSetInterface
	terminalState func() string
}

func (s scriptedJobSet) Get(context.Context, string, metav1.GetOptions) (*jobset.JobSet, error) {
	return &jobset.JobSet{ObjectMeta: metav1.ObjectMeta{UID: "ours"}, Status: jobset.JobSetStatus{TerminalState: s.terminalState()}}, nil
}

func TestTailSparesContainersThatStartLater(t *testing.T) {
	core, clock := fake.NewSimpleClientset(pod("a", "ours", corev1.ContainerStatus{Name: "earlier"})), clocktesting.NewFakeClock(time.Time{})
	looks := 0
	c := &Copy{
		run: &v1alpha1.MLRun{Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{Name: "train"}}}, attempt: &v1alpha1.Attempt{UID: "ours"}, core: core,
		jobSets: scriptedJobSet{terminalState: func() string {
			if looks++; looks == 1 {
				clock.Step(podInterval)
				return ""
			}
			if err := core.Tracker().Add(pod("b", "ours", corev1.ContainerStatus{Name: "later"})); err != nil {
				t.Error(err)
			}
			return string(jobset.JobSetFailed)
		}},
	}
	if err := c.Stream(t.Context(), Options{Follow: true, Tail: 3, MaxStreams: 2, Out: io.Discard, Note: func(string) {}, Clock: clock}); err != nil {
		t.Fatal(err)
	}
	tails := map[string]int64{}
	for _, action := range core.Actions() {
		if read, ok := action.(clienttesting.GenericAction); ok {
			if options, ok := read.GetValue().(*corev1.PodLogOptions); ok {
				tails[options.Container] = ptr.Deref(options.TailLines, -1)
			}
		}
	}
	if diff := cmp.Diff(map[string]int64{"earlier": 3, "later": -1}, tails); diff != "" {
		t.Errorf("lines asked for (-want +got):\n%s", diff)
	}
}
