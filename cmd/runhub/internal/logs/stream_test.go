package logs

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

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

func TestContainers(t *testing.T) {
	running, waiting := corev1.ContainerStatus{Name: "main"}, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}
	c := &Copy{route: &direct{
		run: &v1alpha1.MLRun{Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: jobset.GroupVersion.Group, Kind: "JobSet", Name: "train"}}}, attempt: &v1alpha1.Attempt{UID: "ours"},
		core: fake.NewSimpleClientset(
			pod("earlier", "theirs", running), pod("runs", "ours", running, corev1.ContainerStatus{Name: "pulls", State: waiting}),
			pod("crashes", "ours", corev1.ContainerStatus{Name: "side", State: waiting, LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}})),
	}}
	for _, tc := range []struct {
		options Options
		want    []string
	}{
		{Options{}, []string{"crashes/side", "runs/main"}},
		{Options{Pod: "ru"}, []string{"runs/main"}},
		{Options{Container: "side"}, []string{"crashes/side"}},
	} {
		containers, err := c.containers(t.Context(), tc.options)
		var got []string
		for _, s := range containers {
			got = append(got, s.pod+"/"+s.container)
		}
		if diff := cmp.Diff(tc.want, got); err != nil || diff != "" {
			t.Errorf("%+v: %v (-want +got):\n%s", tc.options, err, diff)
		}
	}
}
