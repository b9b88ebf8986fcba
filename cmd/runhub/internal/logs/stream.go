package logs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/cmd/runhub/internal/present"
)

const (
	// podInterval is how often a follower looks for new containers.
	podInterval = 2 * time.Second
	// maxLine is where a line without an end is broken.
	maxLine = 64 << 10
)

// Options configure Stream.
type Options struct {
	Follow bool
	// Pod and Container, if set, narrow the streams.
	Pod, Container string
	// Tail is how many earlier lines of each container to show. A negative one shows all.
	Tail int64
	// MaxStreams bounds how many containers are read.
	MaxStreams int
	// Out receives the lines, each after its pod's and container's names, and Note all else.
	Out   io.Writer
	Note  func(string)
	Clock clock.WithTicker
}

// source is one life of one container.
type source struct {
	pod, container string
	uid            types.UID
	restarts       int32
}

// Stream prints the logs of the copy's containers. Following, it takes up new ones too, and returns
// when the copy has ended.
func (c *Copy) Stream(ctx context.Context, options Options) error {
	if options.Follow {
		return c.follow(ctx, &printer{Options: options})
	}
	p := &printer{Options: options}
	sources, err := c.sources(ctx, options)
	if err != nil {
		return err
	}
	if len(sources) == 0 {
		return errors.New("no such container has started; see why with `runhub describe`, or wait for one with -f")
	}
	var failures []error
	for _, s := range p.admit(sources, options.MaxStreams) {
		failures = append(failures, c.read(ctx, s, p.Tail, p))
	}
	return errors.Join(failures...)
}

func (c *Copy) follow(ctx context.Context, p *printer) error {
	ticker := p.Clock.NewTicker(podInterval)
	defer ticker.Stop()
	ctx, cancel := context.WithCancel(ctx)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer cancel()
	begun, slots := map[source]bool{}, make(chan struct{}, p.MaxStreams)
	for first := true; ; first = false {
		over, gone := c.finished(ctx)
		sources, err := c.sources(ctx, p.Options)
		switch {
		case errors.Is(gone, errNotThere):
			sources = nil // Any pods are a later copy's.
		case err != nil && first:
			return err
		case first && len(sources) == 0:
			p.note("Waiting for a container to start.")
		}
		tail := p.Tail
		if !first {
			tail = -1 // What starts while we follow has no earlier lines.
		}
		for _, s := range p.admit(slices.DeleteFunc(sources, func(s source) bool { return begun[s] }), cap(slots)-len(slots)) {
			begun[s] = true
			slots <- struct{}{}
			reading.Go(func() {
				defer func() { <-slots }()
				if err := c.read(ctx, s, tail, p); err != nil && ctx.Err() == nil {
					p.note(err.Error())
				}
			})
		}
		if over {
			reading.Wait()
			return nil
		}
		select {
		case <-ticker.C():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// sources returns the containers that have a log, by pod.
func (c *Copy) sources(ctx context.Context, options Options) (sources []source, err error) {
	pods, err := c.core.CoreV1().Pods(c.run.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: labels.Set{jobset.JobSetNameKey: c.run.Spec.Source.Name}.String(), ResourceVersion: "0",
	})
	if err != nil {
		return nil, fmt.Errorf("listing pods through context %q: %w", c.Context, err)
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for i := range pods.Items {
		pod := &pods.Items[i]
		if uid, labelled := pod.Labels[jobset.JobSetUIDKey]; labelled && types.UID(uid) != c.attempt.UID || !strings.HasPrefix(pod.Name, options.Pod) {
			continue
		}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			hasLog := status.State.Waiting == nil || status.LastTerminationState.Terminated != nil // As in a crash loop.
			if hasLog && (options.Container == "" || status.Name == options.Container) {
				sources = append(sources, source{pod.Name, status.Name, pod.UID, status.RestartCount})
			}
		}
	}
	return sources, nil
}

func (c *Copy) read(ctx context.Context, s source, tail int64, p *printer) error {
	options := &corev1.PodLogOptions{Container: s.container, Follow: p.Follow}
	if tail >= 0 {
		options.TailLines = &tail
	}
	stream, err := c.core.CoreV1().Pods(c.run.Namespace).GetLogs(s.pod, options).Stream(ctx)
	if err == nil {
		defer stream.Close()
		err = p.copyLines(s, stream)
	}
	if err != nil {
		return fmt.Errorf("reading the log of %s/%s: %w", s.pod, s.container, err)
	}
	return nil
}

// printer keeps the lines of several streams whole.
type printer struct {
	Options
	mu     sync.Mutex
	warned bool // Only the goroutine that starts streams touches it.
}

// admit returns as many sources as there is room for, and says once that others are left out.
func (p *printer) admit(sources []source, room int) []source {
	if len(sources) > room && !p.warned {
		p.warned = true
		p.note(fmt.Sprintf("Only %d containers are shown. Choose with --pod or -c, or raise --max-log-requests.", p.MaxStreams))
	}
	return sources[:min(len(sources), room)]
}

func (p *printer) note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Note(text)
}

func (p *printer) copyLines(s source, stream io.Reader) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, 2*maxLine)
	lines.Split(splitLines)
	for lines.Scan() {
		p.mu.Lock()
		_, err := fmt.Fprintf(p.Out, "[%s] %s\n", present.Plain(s.pod+"/"+s.container), present.PlainLine(lines.Text()))
		p.mu.Unlock()
		if err != nil {
			return err
		}
	}
	return lines.Err()
}

// splitLines also ends a line at a carriage return, by which a progress bar would overwrite others' text.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	switch end := bytes.IndexAny(data, "\r\n"); {
	case end >= 0 && bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	case end >= 0 && (data[end] == '\n' || end < len(data)-1 || atEOF):
		return end + 1, data[:end], nil
	case len(data) > maxLine:
		end = maxLine
		for end > maxLine-utf8.UTFMax && !utf8.RuneStart(data[end]) {
			end--
		}
		return end, data[:end], nil
	case atEOF && len(data) > 0:
		return len(data), data, nil
	}
	return 0, nil, nil
}
