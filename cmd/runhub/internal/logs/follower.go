package logs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// The pause between two reads starts short, since a pod that has ended may soon be deleted. It doubles while the
	// reads bring nothing, up to a delay that a person watching the log can still tolerate.
	minPause = 500 * time.Millisecond
	maxPause = 8 * time.Second
	// lastTries is how many reads in a row may bring nothing once no more is expected of a log.
	lastTries = 4
)

// errShort means that a stream ended before the place where the last one had stopped.
var errShort = errors.New("the node serves less than it did before")

// follower shows one container's log through breaks and restarts. The end of a stream proves nothing:
// the API server ends one cleanly when it loses the node (kubernetes#115836). So a log is complete only
// when a read that began after the container's end brings nothing new.
type follower struct {
	*Copy
	source
	printer *printer
	// over is set once the attempt has ended, after which no outage is waited out.
	over *atomic.Bool
	// busy is set while a goroutine is in run. No other may touch the fields below until it is cleared.
	busy atomic.Bool

	progress progress
	cursor   cursor
	// tail is negative once the earlier lines have been chosen, or if all are wanted.
	tail  int64
	pause time.Duration
	tries int
	// whole means that the last stream ended cleanly, as one does when its container stops, so no lines seem to be missing.
	whole bool
	// gap means that the last read failed with errGap, and said is the last failure that was reported to the user.
	gap  bool
	said string
}

// run returns when the container has stopped and its log has been shown. It may be called again after
// a restart. It fails only if it cannot print, or ctx ends.
func (f *follower) run(ctx context.Context) error {
	for ctx.Err() == nil {
		now, err := f.look(ctx)
		switch next := nextStep(f.progress, now); {
		case err != nil && f.progress.done:
			return nil
		case err != nil:
			f.whole = false
			err = f.retry(ctx, err, false)
		case next == stop, next == followCurrent && f.progress.done && f.over.Load():
			return nil
		default:
			err = f.take(ctx, next, now)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (f *follower) look(ctx context.Context) (state, error) {
	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	pod, err := f.route.pod(ctx, f.pod)
	if apierrors.IsNotFound(err) || err == nil && pod.UID != f.uid {
		return state{stage: removed}, nil
	} else if err != nil {
		return state{}, err
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if now, hasLog := stateOf(&status); hasLog && status.Name == f.container {
			return now, nil
		}
	}
	return state{stage: removed}, nil // The node has lost the container, as it can in a reboot.
}

func (f *follower) take(ctx context.Context, next step, now state) error {
	switch {
	case next == nextLife:
		f.progress, f.tail = progress{life: f.progress.life + 1}, -1
		f.pause, f.tries, f.whole, f.gap = 0, 0, false, false
		// The cursor is kept, in case the pod's status was late and some lines from after the restart were shown already.
		if f.cursor.newest.IsZero() {
			f.cursor = cursor{}
		}
		return nil
	case next == abandon && now.stage == removed:
		return f.finish("its pod is gone")
	case next == abandon:
		f.whole = false
		return f.finish("it has restarted more than once")
	}
	f.progress.done = false
	before := f.cursor
	err := f.read(ctx, next)
	if errors.Is(err, errPrint) {
		return err
	}
	moved, again := f.cursor != before, f.gap
	if moved {
		f.pause, f.tries = 0, 0
	}
	// The first gap may be a restart that the pod's status does not show yet, so it gets another look.
	if f.gap = errors.Is(err, errGap); f.gap && again {
		f.noteLoss("the node has rotated its log")
		return f.cursor.release(f.show)
	}
	if err == nil {
		f.whole, f.said = true, ""
	} else if next == followCurrent || isOutage(err) {
		f.whole = false
	}
	switch {
	case err != nil || next == followCurrent:
		return f.retry(ctx, err, next != followCurrent && !isOutage(err))
	case moved:
		return nil // The log no longer grows, so the read that confirms its end need not wait.
	}
	return f.finish("")
}

// read shows what is new in the log.
func (f *follower) read(ctx context.Context, next step) error {
	options := corev1.PodLogOptions{Container: f.container, Timestamps: true, Previous: next == finishPrevious}
	if f.tail >= 0 {
		if err := f.showTail(ctx, options); err != nil {
			return err
		}
		f.tail = -1
	}
	options.Follow = next == followCurrent
	return f.readFrom(ctx, &f.cursor, options, f.show)
}

func (f *follower) readFrom(ctx context.Context, c *cursor, options corev1.PodLogOptions, show func(string) error) error {
	if !c.since.IsZero() {
		options.SinceTime = new(metav1.NewTime(c.since))
	}
	stream, err := f.route.log(ctx, f.pod, &options)
	if err != nil {
		return err
	}
	defer stream.Close()
	caughtUp, err := c.advance(stream, show)
	if err == nil && !caughtUp {
		return errShort
	}
	return err
}

// retry pauses before the next read, or gives up the log. Failure is nil after a clean end. If hopeless
// is set, waiting is not expected to help.
func (f *follower) retry(ctx context.Context, failure error, hopeless bool) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if hopeless || f.over.Load() {
		f.tries++
	}
	if f.tries >= lastTries {
		return f.finish(fmt.Sprint(failure)) // With a nil failure, f.whole is true, so "<nil>" is never printed.
	}
	if failure != nil && !f.whole && !f.gap && !errors.Is(failure, errShort) && failure.Error() != f.said {
		f.said = failure.Error()
		f.printer.note(fmt.Sprintf("Warning: cannot read the log of %s: %v. Still trying.", f.source, failure))
	}
	f.pause = min(max(minPause, 2*f.pause), maxPause)
	timer := f.printer.Clock.NewTimer(f.pause)
	defer timer.Stop()
	select {
	case <-timer.C():
	case <-ctx.Done():
	}
	return nil
}

// finish stops reading the log of the container's current life. If lines may be missing, it warns with the given reason.
func (f *follower) finish(why string) error {
	f.progress.done = true
	err := f.cursor.release(f.show)
	if !f.whole {
		f.noteLoss(why)
	}
	return err
}

func (f *follower) noteLoss(why string) {
	f.printer.note(fmt.Sprintf("Warning: lines of %s may be missing here: %s. Cloud Logging may have them.", f.source, why))
}

func (f *follower) show(line string) error { return f.printer.line(f.source, line) }

// isOutage reports whether the API server or the node is away, as opposed to having no such log.
func isOutage(err error) bool {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return status.Status().Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err)
	}
	return err != nil && !errors.Is(err, errNotLog) && !errors.Is(err, errShort) && !errors.Is(err, errGap)
}
