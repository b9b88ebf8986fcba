package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestLogOptionsAreThoseOfKubernetes(t *testing.T) {
	parse := func(query string) (*corev1.PodLogOptions, error) {
		return logOptionsOf(request{Request: httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/?"+query, nil)})
	}
	want := &corev1.PodLogOptions{
		Container: "main", Follow: true, Previous: true, Timestamps: true, SinceTime: new(metav1.NewTime(at(1))), SinceSeconds: new(int64(5)), TailLines: new(int64(0)), LimitBytes: new(int64(9)),
	}
	values, _ := scheme.ParameterCodec.EncodeParameters(want, corev1.SchemeGroupVersion)
	if got, err := parse(values.Encode()); err != nil || !equality.Semantic.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for query, mentions := range map[string]string{"tailLines=all": "tailLines is malformed", "insecureSkipTLSVerifyBackend=true": "no parameter"} {
		if _, err := parse(query); !strings.Contains(fmt.Sprint(err), mentions) {
			t.Errorf("%s: got %v", query, err)
		}
	}
}
