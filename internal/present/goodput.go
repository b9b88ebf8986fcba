package present

import (
	"fmt"
	"strings"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

// Percent formats a ratio as a percentage.
func Percent(ratio float64) string { return fmt.Sprintf("%.1f%%", 100*ratio) }

// Hours formats a number of hours as a duration, such as 1h30m0s.
func Hours(hours float64) string {
	return time.Duration(hours * float64(time.Hour)).Round(time.Second).String()
}

// Efficiency returns how much of its time a run spent running, and what its interruptions undid.
func Efficiency(run *v1alpha1.MLRun, now time.Time, seenUntil model.SeenUntil) (details []Detail) {
	whole := usage.Whole(run, now, seenUntil)
	interruptions, redone, redoneOnDevice := whole.Interruptions, whole.EstimatedRedoneRunHours, whole.EstimatedRedoneAcceleratorHours
	if ratio := whole.Goodput; ratio != nil {
		details = append(details, Detail{"Goodput", Percent(*ratio) + " (" + activities(run, now, seenUntil) + ")"})
	}
	if interruptions > 0 {
		details = append(details, Detail{"Interruptions", fmt.Sprint(interruptions)})
	}
	switch stated, interval := run.Status.CheckpointInterval, model.CheckpointInterval(&run.Status); {
	case stated != "" && interval == 0:
		details = append(details, Detail{"Redone work", fmt.Sprintf("not estimated, since %s is %q; write a duration such as 30m or 1h30m", v1alpha1.CheckpointIntervalAnnotation, stated)})
	case redoneOnDevice > 0:
		details = append(details, Detail{"Redone work", fmt.Sprintf("%s, or %.2f accelerator-hours (an estimate, for a checkpoint every %s)", Hours(redone), redoneOnDevice, stated)})
	case interval > 0 && interruptions > 0:
		details = append(details, Detail{"Redone work", fmt.Sprintf("%s (an estimate, for a checkpoint every %s)", Hours(redone), stated)})
	}
	return details
}

// activities lists how long a run held pods in each activity.
func activities(run *v1alpha1.MLRun, now time.Time, seenUntil model.SeenUntil) string {
	hours := map[v1alpha1.Activity]float64{}
	for _, interval := range model.Intervals(run, now, seenUntil) {
		if interval.Holds() || interval.Activity == model.Unknown && interval.Attempt != nil {
			hours[interval.Activity] += model.Spans{interval.Span}.Hours()
		}
	}
	var parts []string
	for _, activity := range model.Activities() {
		if hours[activity] >= time.Second.Hours() {
			parts = append(parts, string(activity)+" "+Hours(hours[activity]))
		}
	}
	return strings.Join(parts, ", ")
}

// InterruptionText describes an interruption for the timeline.
func InterruptionText(i *v1alpha1.Interruption) string {
	text := model.Describe(i)
	if i.Witness == v1alpha1.WitnessJob && i.Message == "" {
		text += " (" + string(i.Reason) + ")"
	}
	if i.Repeats > 0 && i.LastAt != nil {
		return fmt.Sprintf("%d times up to %s, at last by %s", 1+i.Repeats, i.LastAt.UTC().Format(time.TimeOnly), text)
	} else if i.Repeats > 0 {
		return fmt.Sprintf("%d times, %s", 1+i.Repeats, text)
	}
	return text
}
