package logs

import corev1 "k8s.io/api/core/v1"

// stage is what a container does in its latest life.
type stage int

const (
	running stage = iota
	// ended means that it has stopped, and that the log of the life before can still be read.
	ended
	// awaitingRestart means that it has stopped, and that this life has taken the place of the one before.
	awaitingRestart
	// removed means that its pod is gone, with all its logs.
	removed
)

// state says which life of a container the kubelet serves. The first is 0.
type state struct {
	life  int32
	stage stage
}

// stateOf reports false for a container that has no log yet.
func stateOf(status *corev1.ContainerStatus) (state, bool) {
	last := status.LastTerminationState.Terminated
	switch {
	case status.State.Terminated != nil:
		return state{status.RestartCount, ended}, true
	case status.State.Waiting == nil:
		return state{status.RestartCount, running}, true
	case last == nil:
		return state{}, false
	case last.ContainerID != status.ContainerID:
		// The next life is counted once it is created, but the kubelet serves the last until it starts.
		return state{max(0, status.RestartCount-1), awaitingRestart}, true
	}
	return state{status.RestartCount, awaitingRestart}, true
}

// progress is the life that a follower has got to, and whether it is done with that life's log.
type progress struct {
	life int32
	done bool
}

// step is what a follower does next.
type step int

const (
	stop step = iota
	followCurrent
	// finishCurrent and finishPrevious read a log that no longer grows.
	finishCurrent
	finishPrevious
	// abandon gives up a log that the kubelet no longer serves.
	abandon
	nextLife
)

func nextStep(p progress, now state) step {
	switch {
	case now.stage == running && now.life <= p.life:
		return followCurrent
	case p.done && now.life > p.life:
		return nextLife
	case p.done:
		return stop
	case now.stage == removed:
		return abandon
	case now.life <= p.life:
		return finishCurrent
	case now.life == p.life+1 && now.stage != awaitingRestart:
		return finishPrevious
	}
	return abandon
}
