package api

import (
	"fmt"
	"net/url"

	corev1 "k8s.io/api/core/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// AttemptPath is followed by /tails, /pods, /pods/NAME or /pods/NAME/log.
func AttemptPath(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) string {
	return fmt.Sprintf("%s/%s/%s/attempts/%s", RunsPath, url.PathEscape(run.Namespace), url.PathEscape(run.Name), url.PathEscape(attempt.Key()))
}

// TailList has the last lines that were kept of an attempt's containers, oldest first.
type TailList struct {
	Items []spoke.Tail `json:"items"`
	// RetentionSeconds is for how long the hub keeps one.
	RetentionSeconds int64 `json:"retentionSeconds"`
}

// PodList has an attempt's pods, by name, with only their names and the states of their containers.
type PodList struct {
	Items []corev1.Pod `json:"items"`
	// Finished is true once the copy has a result.
	Finished bool `json:"finished"`
}
