package tails

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/inventory"
)

func TestWhatIsRead(t *testing.T) {
	line := strings.Repeat("x", 999) + "\n"
	for name, tc := range map[string]struct {
		code               int
		body, text, missed string
	}{
		"a short log":            {200, "a\nb\n", "a\nb\n", ""},
		"long lines":             {200, strings.Repeat(line, 199) + "last\n", strings.Repeat(line, 16) + "last\n", ""},
		"one endless line":       {200, strings.Repeat("é", 99_999) + "!", strings.Repeat("é", v1alpha1.MaxTailBytes/2-1) + "!", ""},
		"bytes that are no text": {200, "a\xffb", "a\uFFFDb", ""},
		"the pod is gone":        {404, "", "", "deleted before"},
		"its container is gone":  {200, gone + "containerd://1", "", "deleted before"},
		"its node fails":         {500, "", "", "gave no log"},
	} {
		kubelet := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if got := r.URL.RawQuery; got != "container=main&previous=true&tailLines=200" {
				t.Errorf("asked with %s", got)
			}
			w.WriteHeader(tc.code)
			_, _ = io.WriteString(w, tc.body)
		}))
		pods := corev1client.NewForConfigOrDie(&rest.Config{Host: kubelet.URL})
		job := &model.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "team"}}
		got, err := read(t.Context(), pods, inventory.TailRequest{Job: job, Previous: true, Tail: v1alpha1.Tail{Pod: "p", Container: "main"}})
		if kubelet.Close(); err != nil || got.Text != tc.text || !strings.Contains(got.Missed, tc.missed) || (got.Missed == "") != (tc.missed == "") {
			t.Errorf("%s: got %d bytes, missed %q, %v", name, len(got.Text), got.Missed, err)
		}
	}
}

func TestWhichTailHasToGo(t *testing.T) {
	fill := func(copies, each int) shelf {
		s := shelf{"quiet": {name: "quiet", namespace: "quiet", copy: "quiet", createdAt: time.Unix(100, 0)}}
		for i := range copies * each {
			name := fmt.Sprint("noisy-", i)
			s[name] = shelved{name: name, namespace: "noisy", copy: types.UID(fmt.Sprint(i / each)), createdAt: time.Unix(int64(200+i), 0)}
		}
		return s
	}
	for name, tc := range map[string]struct {
		shelf         shelf
		expiredBefore int64
		want          string
	}{
		"there is room":          {fill(maxTails-1, 1), 0, ""},
		"one has expired":        {fill(1, 1), 101, "quiet"},
		"a copy has too many":    {fill(1, maxTailsPerCopy+1), 0, "noisy-0"},
		"one team has filled it": {fill(maxTails, 1), 0, "noisy-0"},
	} {
		if got, _ := tc.shelf.surplus(time.Unix(tc.expiredBefore, 0)); got != tc.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
