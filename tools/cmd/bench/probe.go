package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"runhub.dev/runhub/tools/sandbox"
)

const (
	megabyte = 1 << 20
	// stepTimeout only bounds a failure.
	stepTimeout = 5 * time.Minute
)

// scrape is the text of a /metrics page.
type scrape string

func scrapeOf(ctx context.Context, address string) (scrape, error) {
	content, err := fetch(ctx, http.DefaultClient, http.MethodGet, "http://"+address+"/metrics", "", nil)
	return scrape(content), err
}

// sum adds up the series whose name and labels start with prefix.
func (s scrape) sum(prefix string) (total float64) {
	for line := range strings.Lines(string(s)) {
		if strings.HasPrefix(line, prefix) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			total += value
		}
	}
	return total
}

// memoryMB reads VmRSS or VmHWM.
func memoryMB(p *sandbox.Process, field string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err != nil {
		return 0, err
	}
	var kilobytes float64
	_, rest, _ := strings.Cut(string(status), field+":")
	_, err = fmt.Sscan(rest, &kilobytes)
	return kilobytes / 1024, err
}

// cpuSeconds reads the clock that clock_getcpuclockid(3) would name. It has nanoseconds, where /proc has hundredths of a second.
func cpuSeconds(p *sandbox.Process) (float64, error) {
	const schedulerClock = 2
	var used unix.Timespec
	err := unix.ClockGettime(int32(^p.PID()<<3|schedulerClock), &used)
	return time.Duration(used.Nano()).Seconds(), err
}

// awaitQuiet waits for a span in which a process uses less than that share of a core.
func awaitQuiet(ctx context.Context, p *sandbox.Process, span time.Duration, share float64) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	for last := -span.Seconds(); ; {
		used, err := cpuSeconds(p)
		if err != nil || used-last < share*span.Seconds() {
			return err
		}
		last = used
		select {
		case <-time.After(span):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func await(ctx context.Context, p *sandbox.Process, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return p.Await(ctx, ready)
}
