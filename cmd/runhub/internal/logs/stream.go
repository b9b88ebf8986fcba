package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
)

// listTimeout keeps a worker that hangs from silencing a follower. It is the API server's own limit.
const listTimeout = time.Minute

// ErrNoContainer means that there is no live log.
var ErrNoContainer = errors.New("no container that matches has started; see why with `runhub describe`, or wait for one with -f")

// Options configure Stream.
type Options struct {
	Follow bool
	// Pod and Container, if set, narrow the streams.
	Pod, Container string
	// Tail is how many earlier lines of each container to show. A negative one shows all.
	Tail int64
	// MaxStreams bounds how many containers are read.
	MaxStreams int
	// Out receives the log lines, each prefixed with its pod's and container's names. Note receives all other messages.
	Out   io.Writer
	Note  func(string)
	Clock clock.WithTicker
}

// source names one container, through all its restarts.
type source struct {
	pod, container string
	uid            types.UID
}

func (s source) String() string { return s.pod + "/" + s.container }

// container is a source that has a log.
type container struct {
	source
	state
}

// Stream prints the logs of the copy's containers. With Follow, it also picks up new containers, and
// returns when the copy has ended.
func (c *Copy) Stream(ctx context.Context, options Options) error {
	if options.Follow {
		return c.follow(ctx, &printer{Options: options})
	}
	p := &printer{Options: options}
	containers, err := c.containers(ctx, options)
	if err != nil {
		return err
	}
	if len(containers) == 0 {
		return ErrNoContainer
	}
	var failures []error
	for _, found := range p.admit(containers, options.MaxStreams) {
		failures = append(failures, c.readOnce(ctx, found.source, p))
	}
	if err := errors.Join(failures...); err != nil || p.printed || options.Tail == 0 {
		return err
	}
	return errors.New("its containers have printed nothing so far; wait for a line with -f")
}

// containers returns the containers that match the options and have a log, in the order of their pods.
func (c *Copy) containers(ctx context.Context, options Options) (containers []container, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	pods, err := c.route.pods(ctx)
	if err != nil {
		return nil, err
	}
	for i := range pods {
		pod := &pods[i]
		if !strings.HasPrefix(pod.Name, options.Pod) {
			continue
		}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if now, hasLog := stateOf(&status); hasLog && (options.Container == "" || status.Name == options.Container) {
				containers = append(containers, container{source{pod.Name, status.Name, pod.UID}, now})
			}
		}
	}
	return containers, nil
}

func (c *Copy) readOnce(ctx context.Context, s source, p *printer) error {
	options := &corev1.PodLogOptions{Container: s.container}
	if p.Tail >= 0 {
		options.TailLines = &p.Tail
	}
	stream, err := c.route.log(ctx, s.pod, options)
	if err == nil {
		defer stream.Close()
		err = p.copyLines(s, stream)
	}
	if err != nil {
		return fmt.Errorf("reading the log of %s: %w", s, err)
	}
	return nil
}
