package kinds

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestDiagnostics(t *testing.T) {
	const (
		name, group, path          = "runhub.dev/display-name", "runhub.dev/run-group", "runhub.dev/gcs-path"
		xmcName, xmcGroup, xmcPath = "XMC_MANAGED_XPROF_DISPLAY_NAME", "XMC_MANAGED_XPROF_RUN_GROUP", "XMC_MANAGED_XPROF_GCS_OBJECT_FOLDER"
	)
	container := func(pairs ...string) (c corev1.Container) {
		for i := 0; i < len(pairs); i += 2 {
			c.Env = append(c.Env, corev1.EnvVar{Name: pairs[i], Value: pairs[i+1]})
		}
		return c
	}
	xmc := container(xmcName, "x-name", xmcGroup, "x-group", xmcPath, "gs://x")
	fromXMC := v1alpha1.Diagnostics{DisplayName: "x-name", RunGroup: "x-group", GCSPath: "gs://x"}
	fromSecret := corev1.Container{Env: []corev1.EnvVar{{Name: xmcName, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{Key: "k"}}}}}
	for title, tc := range map[string]struct {
		annotations map[string]string
		jobs        [][]corev1.Container
		want        v1alpha1.Diagnostics
	}{
		"nothing":              {},
		"XManager's variables": {nil, [][]corev1.Container{{xmc}}, fromXMC},
		"annotations outrank them": {
			map[string]string{name: "n", group: "g", path: " gs://a\n"}, [][]corev1.Container{{xmc}},
			v1alpha1.Diagnostics{DisplayName: "n", RunGroup: "g", GCSPath: "gs://a"},
		},
		"one by one, unless blank": {
			map[string]string{name: " \n", group: "g"}, [][]corev1.Container{{xmc}},
			v1alpha1.Diagnostics{DisplayName: "x-name", RunGroup: "g", GCSPath: "gs://x"},
		},
		"only the first container with any": {
			nil, [][]corev1.Container{{container("OTHER", "o")}, {{}, container(xmcGroup, "first"), xmc}, {xmc}}, v1alpha1.Diagnostics{RunGroup: "first"},
		},
		"only literal values": {nil, [][]corev1.Container{{fromSecret, xmc}}, fromXMC},
		"the last of a repeated variable, as in the pod": {
			nil, [][]corev1.Container{{container(xmcName, "a", xmcName, "b")}}, v1alpha1.Diagnostics{DisplayName: "b"},
		},
		"control characters": {
			map[string]string{name: "a\x1b[2J\r\n\tb\x00"}, [][]corev1.Container{{container(xmcGroup, "棍\u009b\u2028c")}},
			v1alpha1.Diagnostics{DisplayName: "a [2J b", RunGroup: "棍 c"},
		},
		"at the limits": {
			map[string]string{name: strings.Repeat("n", 256), path: strings.Repeat("p", 1100)}, nil,
			v1alpha1.Diagnostics{DisplayName: strings.Repeat("n", 256), GCSPath: strings.Repeat("p", 1100)},
		},
		"over the limits": {
			map[string]string{name: strings.Repeat("n", 257), group: strings.Repeat("棍", 86), path: strings.Repeat("p", 1101)}, nil,
			v1alpha1.Diagnostics{DisplayName: strings.Repeat("n", 253) + "...", RunGroup: strings.Repeat("棍", 84) + "...", GCSPath: strings.Repeat("p", 1097) + "..."},
		},
	} {
		t.Run(title, func(t *testing.T) {
			js := &jobset.JobSet{Spec: jobset.JobSetSpec{ReplicatedJobs: make([]jobset.ReplicatedJob, len(tc.jobs))}}
			js.Annotations = tc.annotations
			for i, containers := range tc.jobs {
				js.Spec.ReplicatedJobs[i].Template.Spec.Template.Spec.Containers = containers
			}
			if diff := cmp.Diff(tc.want, sourceOf(t, js).Diagnostics); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if got := copyOf(t, js).Diagnostics; got != (v1alpha1.Diagnostics{}) {
				t.Errorf("a copy keeps %+v", got)
			}
		})
	}
}

// The MLRun has room for 64, but the history keeps them all.
func TestSourceKeepsEveryLabel(t *testing.T) {
	js := &jobset.JobSet{}
	js.Labels = map[string]string{}
	for i := range 500 {
		js.Labels[fmt.Sprintf("key-%03d", i)] = fmt.Sprint(i)
	}
	if diff := cmp.Diff(js.Labels, sourceOf(t, js).Labels); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
