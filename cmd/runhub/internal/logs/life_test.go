package logs

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestStateOf(t *testing.T) {
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}
	stopped := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ContainerID: "old"}}
	for name, tc := range map[string]struct {
		status corev1.ContainerStatus
		want   state
	}{
		"running":           {corev1.ContainerStatus{ContainerID: "new", LastTerminationState: stopped}, state{2, running}},
		"ended":             {corev1.ContainerStatus{State: stopped}, state{2, ended}},
		"in a crash loop":   {corev1.ContainerStatus{ContainerID: "old", State: waiting, LastTerminationState: stopped}, state{2, awaitingRestart}},
		"about to run anew": {corev1.ContainerStatus{ContainerID: "new", State: waiting, LastTerminationState: stopped}, state{1, awaitingRestart}},
	} {
		tc.status.RestartCount = 2
		if got, hasLog := stateOf(&tc.status); !hasLog || got != tc.want {
			t.Errorf("%s: got %v, %t; want %v", name, got, hasLog, tc.want)
		}
	}
}

func TestNextStep(t *testing.T) {
	reading, done := progress{life: 1}, progress{life: 1, done: true}
	for name, tc := range map[string]struct {
		progress
		now  state
		want step
	}{
		"it runs":                           {reading, state{1, running}, followCurrent},
		"a reboot has reset the count":      {done, state{0, running}, followCurrent},
		"it has ended":                      {reading, state{1, ended}, finishCurrent},
		"it waits to restart":               {reading, state{1, awaitingRestart}, finishCurrent},
		"all was shown":                     {done, state{1, awaitingRestart}, stop},
		"it restarts after all was shown":   {done, state{2, running}, nextLife},
		"it restarts before all was shown":  {reading, state{2, running}, finishPrevious},
		"the next life has crashed too":     {reading, state{2, awaitingRestart}, abandon},
		"it has restarted twice":            {reading, state{3, running}, abandon},
		"its pod goes before all was shown": {reading, state{stage: removed}, abandon},
		"its pod goes after all was shown":  {done, state{stage: removed}, stop},
	} {
		if got := nextStep(tc.progress, tc.now); got != tc.want {
			t.Errorf("%s: got step %d, want %d", name, got, tc.want)
		}
	}
}
