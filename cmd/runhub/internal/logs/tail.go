package logs

import (
	"context"
	"errors"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// stampBytes is more than a timestamp and the space after it.
const stampBytes = 64

// showTail shows the last f.tail lines, and leaves the cursor after them. The API's tailLines cannot position the
// cursor: its output can start inside a line, or among lines with the same timestamp, and is empty for 0. So the
// API is only asked at what time the tail starts, and the lines are chosen here.
func (f *follower) showTail(ctx context.Context, options corev1.PodLogOptions) error {
	wanted := max(f.tail, 1)
	start, err := f.tailStart(ctx, options, wanted)
	if err != nil {
		return err
	}
	c, lines, err := f.lastLines(ctx, options, start, wanted)
	if !start.IsZero() && int64(len(lines)) < wanted && (err == nil || errors.Is(err, errNotLog)) {
		c, lines, err = f.lastLines(ctx, options, time.Time{}, wanted) // The tail may start in a line that began long before.
	}
	if err != nil {
		return err
	}
	room := f.tail
	if f.cursor = c; c.held != "" {
		room = max(0, room-1)
	}
	for _, line := range lines[max(0, int64(len(lines))-room):] {
		if err := f.show(line); err != nil {
			return err
		}
	}
	return nil
}

// tailStart returns a time before the log's last entries, or zero if it has none.
func (f *follower) tailStart(ctx context.Context, options corev1.PodLogOptions, entries int64) (time.Time, error) {
	options.TailLines, options.LimitBytes = &entries, new(int64(stampBytes))
	stream, err := f.route.log(ctx, f.pod, &options)
	if err != nil {
		return time.Time{}, err
	}
	defer stream.Close()
	head, err := io.ReadAll(stream)
	stamp, _, _ := cutStamp(head)
	return secondBefore(stamp), err
}

// lastLines reads the log from start to its present end, and keeps as many lines as are wanted.
func (f *follower) lastLines(ctx context.Context, options corev1.PodLogOptions, start time.Time, wanted int64) (c cursor, lines []string, err error) {
	c = cursor{since: start, newest: start}
	err = f.readFrom(ctx, &c, options, func(line string) error {
		if lines = append(lines, line); int64(len(lines)) > wanted {
			lines = lines[1:]
		}
		return nil
	})
	return c, lines, err
}
