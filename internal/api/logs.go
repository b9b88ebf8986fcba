package api

import (
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// AttemptPath returns the API path of an attempt, to which callers add /tails, /pods, /pods/NAME or /pods/NAME/log.
func AttemptPath(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) string {
	return RunPath(run.Namespace, run.Name) + "/attempts/" + url.PathEscape(attempt.Key())
}

// TailList has the last lines that were kept of an attempt's containers, oldest first.
type TailList struct {
	Items []spoke.Tail `json:"items"`
	// RetentionSeconds is how long the hub keeps a tail.
	RetentionSeconds int64 `json:"retentionSeconds"`
}

// PodList has an attempt's pods, by name, with only their names and the states of their containers.
type PodList struct {
	Items []corev1.Pod `json:"items"`
	// Finished is true once the copy has a result.
	Finished bool `json:"finished"`
}

// stopTime is how close together the leaders of one job stop.
const stopTime = time.Minute

// TailsOfEnd picks the tails that tell how an attempt ended. They are the tails of the pods in its last
// interruption, ending with the pod that stopped first, or else the tails of its leader pods.
func TailsOfEnd(attempt *v1alpha1.Attempt, tails []spoke.Tail) []spoke.Tail {
	occasion, since := spoke.OccasionStopped, model.TimeOf(attempt.EndedAt).Add(-stopTime)
	switch last := attempt.LastInterruption(); {
	case attempt.Result.Phase == v1alpha1.PhaseSucceeded:
		occasion, since = spoke.OccasionSucceeded, time.Time{}
	case last != nil && last.Pod != "":
		i := slices.IndexFunc(tails, func(t spoke.Tail) bool {
			return t.Pod == last.Pod && t.At.Sub(last.Last()).Abs() <= model.ClockSkew && t.Interruption != ""
		})
		for j := range tails { // In a crash loop, several tails can be within the clock skew, so an exact time wins.
			if i >= 0 && tails[j].Pod == last.Pod && tails[j].At.Time.Equal(last.Last()) && tails[j].Interruption != "" {
				i = j
			}
		}
		if i < 0 {
			return nil
		}
		return append(slices.DeleteFunc(slices.Clone(tails), func(t spoke.Tail) bool { return t.Interruption != tails[i].Interruption || t == tails[i] }), tails[i])
	case last != nil:
		since = last.At.Add(-model.ClockSkew)
	}
	found := slices.DeleteFunc(slices.Clone(tails), func(t spoke.Tail) bool { return t.Occasion != occasion || t.At.Time.Before(since) })
	if len(found) == 0 {
		return nil
	}
	latest := found[len(found)-1].At
	return slices.DeleteFunc(found, func(t spoke.Tail) bool { return latest.Sub(t.At.Time) > stopTime })
}
