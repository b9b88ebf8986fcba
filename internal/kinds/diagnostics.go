package kinds

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// The variables that XManager Cloud puts in a workload's containers.
const (
	xmcDisplayName = "XMC_MANAGED_XPROF_DISPLAY_NAME"
	xmcRunGroup    = "XMC_MANAGED_XPROF_RUN_GROUP"
	xmcGCSPath     = "XMC_MANAGED_XPROF_GCS_OBJECT_FOLDER"
)

// These are the limits of the MLRun's schema. maxGCSPath exceeds the longest valid path, so a clipped path
// cannot pass for a valid one.
const (
	maxDisplayText = 256
	maxGCSPath     = 1100
)

func diagnostics(annotations map[string]string, envs []jsontext.Value) v1alpha1.Diagnostics {
	env := xmcSettings(envs)
	setting := func(annotation, fallback string) string {
		return cmp.Or(strings.TrimSpace(annotations[annotation]), strings.TrimSpace(fallback))
	}
	return v1alpha1.Diagnostics{
		DisplayName: model.Clip(oneLine(setting(v1alpha1.DisplayNameAnnotation, env.DisplayName)), maxDisplayText),
		RunGroup:    model.Clip(oneLine(setting(v1alpha1.RunGroupAnnotation, env.RunGroup)), maxDisplayText),
		GCSPath:     model.Clip(setting(v1alpha1.GCSPathAnnotation, env.GCSPath), maxGCSPath),
	}
}

// xmcSettings reads the first container that has any of the variables, as XManager Cloud does. Only
// literal values count: the hub reads no Secret or ConfigMap for them.
func xmcSettings(envs []jsontext.Value) v1alpha1.Diagnostics {
	for _, env := range envs {
		if found := xmcSettingsOf(*watch.Decode[[]corev1.EnvVar](env)); found != (v1alpha1.Diagnostics{}) {
			return found
		}
	}
	return v1alpha1.Diagnostics{}
}

func xmcSettingsOf(env []corev1.EnvVar) (found v1alpha1.Diagnostics) {
	for _, variable := range env {
		switch variable.Name {
		case xmcDisplayName:
			found.DisplayName = variable.Value
		case xmcRunGroup:
			found.RunGroup = variable.Value
		case xmcGCSPath:
			found.GCSPath = variable.Value
		}
	}
	return found
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
