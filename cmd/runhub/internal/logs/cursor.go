package logs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"time"
)

const (
	// disorder is how far a line's time may trail an earlier line's. A runtime stamps standard output
	// and standard error separately, before it writes either.
	disorder = time.Second
	// wholeLine is the value of replay.skip that skips the rest of a line.
	wholeLine = math.MaxInt
)

var (
	// errGap means that the log no longer has the place where the last read stopped. The kubelet serves only a
	// container's current log file, so either the file was rotated or the container has restarted.
	errGap = errors.New("the node no longer serves the lines that were shown last")
	// errNotLog means that a stream ended with text that starts no line. That is how the kubelet reports
	// a failure once it has sent its headers.
	errNotLog = errors.New("the stream ends with text that is not a line of the log")
)

// cursor is how far a container's log has been shown. The API can only start at a whole second, so
// each read replays some lines. The cursor finds its place among them by the kubelet's timestamps and
// by counting, since lines can share both their time and their text.
type cursor struct {
	// since is where the next read starts. It is zero for the start of the log.
	since time.Time
	// newest is the latest timestamp so far. lines counts the lines read since, and including, the first with that timestamp.
	newest time.Time
	lines  int
	// open means that the last of those lines has not ended. A progress bar keeps one open for hours.
	open bool
	// shown is how many bytes of the open line were printed, and held has those that came after them.
	shown int
	held  string
	// loose is true if the next read may start after the cursor's place, without causing errGap.
	loose bool
}

// secondBefore returns a whole second early enough that a read from there includes the line with this
// timestamp and all later lines.
func secondBefore(stamp time.Time) time.Time {
	if stamp.IsZero() {
		return stamp
	}
	return stamp.Add(-disorder).Truncate(time.Second)
}

// cutStamp splits off the timestamp with which the kubelet starts a line.
func cutStamp(line []byte) (stamp time.Time, text []byte, found bool) {
	word, text, found := bytes.Cut(line, []byte(" "))
	stamp, err := time.Parse(time.RFC3339Nano, string(word))
	if !found || err != nil {
		return time.Time{}, line, false
	}
	return stamp.UTC(), text, true
}

// advance shows what is new in a stream that starts at c.since. It reports whether the stream got as
// far as the cursor's place. Half a line is held back, because the next read has it whole.
func (c *cursor) advance(stream io.Reader, show func(string) error) (caughtUp bool, err error) {
	r := &replay{cursor: c, show: show, from: c.since}
	if _, err = io.Copy(r, stream); err == nil && len(r.head) > 0 {
		err = fmt.Errorf("%w: %.200s", errNotLog, r.head)
	}
	return c.loose || r.passed >= c.lines && r.skip == 0, err
}

// release shows what is held back, since no more of that line may come, and accepts a gap after it.
func (c *cursor) release(show func(string) error) error {
	c.loose = true
	return c.showText(nil, true, show)
}

// showText adds text to the open line, and shows each part of it that is complete.
func (c *cursor) showText(text []byte, last bool, show func(string) error) error {
	rest := append([]byte(c.held), text...)
	for {
		size, part, _ := splitLines(rest, last) // splitLines never fails.
		if size == 0 {
			c.held = string(rest)
			return nil
		}
		if err := show(string(part)); err != nil {
			return err
		}
		rest, c.shown = rest[size:], c.shown+size
	}
}

// replay moves a cursor through one stream, which is written to it in pieces of any size.
type replay struct {
	*cursor
	show func(string) error
	// from is where the stream starts.
	from time.Time
	// passed is how many of the lines counted in cursor.lines this stream has replayed.
	passed int
	// head is the start of a line whose timestamp is not complete yet.
	head   []byte
	inLine bool
	// skip is how many more bytes of this line were shown before.
	skip int
}

func (r *replay) Write(data []byte) (int, error) {
	for text := range bytes.Lines(data) {
		if err := r.take(text, text[len(text)-1] == '\n'); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// take handles a piece of one line.
func (r *replay) take(text []byte, ends bool) error {
	if !r.inLine {
		r.head = append(r.head, text...)
		// The runtime stores a long line in parts. If the stream starts at a later part, that part has no timestamp.
		stamp, rest, stamped := cutStamp(r.head)
		if !stamped && !ends && len(r.head) <= maxLine {
			return nil
		}
		text, r.head = rest, nil
		if err := r.begin(stamp); err != nil {
			return err
		}
	}
	r.inLine = !ends
	if r.skip == wholeLine {
		if ends {
			r.skip = 0
		}
		return nil
	}
	skipped := min(r.skip, len(text))
	if r.skip -= skipped; ends {
		r.open, r.skip = false, 0
	}
	return r.showText(text[skipped:], false, r.show)
}

// begin decides how much of the line that starts now was shown before.
func (r *replay) begin(stamp time.Time) error {
	switch behind := r.passed < r.lines; {
	case r.passed == 0 && stamp.Before(r.newest):
		r.skip = wholeLine
	case behind && !stamp.After(r.newest):
		if r.passed++; r.passed == r.lines && r.open {
			r.skip, r.held = r.shown, ""
		} else {
			r.skip = wholeLine
		}
	case behind && !r.loose:
		return errGap
	default:
		r.count(stamp)
	}
	return nil
}

// count moves the cursor to a new line.
func (r *replay) count(stamp time.Time) {
	start := secondBefore(stamp)
	if start.Before(r.from) {
		start = r.from // An earlier start could bring lines that this stream leaves out, and upset the count.
	}
	if r.lines == 0 || stamp.After(r.newest) {
		r.since, r.newest, r.lines, r.loose = start, stamp, 0, false
	} else if start.Before(r.since) {
		r.since = start
	}
	r.lines++
	r.passed, r.open, r.shown, r.held = r.lines, true, 0, ""
}
