package logs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"runhub.dev/runhub/internal/present"
)

// maxLine is where a line without an end is broken.
const maxLine = 64 << 10

// errPrint marks a failure that no new stream would mend.
var errPrint = errors.New("cannot print the log")

// printer prints the lines of several streams, without mixing two lines.
type printer struct {
	Options
	mu      sync.Mutex
	printed bool
	warned  bool // Only the goroutine that starts streams touches it.
}

// admit returns as many containers as there is room for, and says once that others are left out.
func (p *printer) admit(containers []container, room int) []container {
	if len(containers) > room && !p.warned {
		p.warned = true
		p.note(fmt.Sprintf("Only %d containers are shown. Choose with --pod or -c, or raise --max-log-requests.", p.MaxStreams))
	}
	return containers[:min(len(containers), room)]
}

func (p *printer) note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Note(text)
}

func (p *printer) line(s source, text string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.printed = true
	if _, err := fmt.Fprintf(p.Out, "[%s] %s\n", present.Plain(s.String()), present.PlainLine(text)); err != nil {
		return fmt.Errorf("%w: %w", errPrint, err)
	}
	return nil
}

func (p *printer) copyLines(s source, stream io.Reader) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, 2*maxLine)
	lines.Split(splitLines)
	for lines.Scan() {
		if err := p.line(s, lines.Text()); err != nil {
			return err
		}
	}
	return lines.Err()
}

// splitLines is a bufio.SplitFunc that also ends a line at a carriage return, with which a progress bar
// would otherwise overwrite the text of other containers.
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
