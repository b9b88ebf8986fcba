package logs

import corev1 "k8s.io/api/core/v1"

// stage is what a container is doing in its latest life. A life is one execution of a container, between two restarts.
type stage int

const (
	running stage = iota
	// ended means that the container has stopped, and that the log of its previous life can still be read.
	ended
	// awaitingRestart means that the container has stopped, and that the kubelet now serves this life's log as
	// the previous one.
	awaitingRestart
	// removed means that the container's pod is gone, with all its logs.
	removed
)

// state says which life of a container the kubelet serves, counting from 0, and its stage.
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
		// RestartCount rises when the next container is created, but the kubelet serves the old log until that
		// container starts.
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
