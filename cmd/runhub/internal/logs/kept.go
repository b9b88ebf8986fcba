package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

const (
	// filingTime is how long after an attempt's end its last tails may still be on their way to the hub.
	filingTime = 8 * time.Second
	filingPoll = time.Second
)

// ShowKept prints the log tails that the hub kept from an attempt's end or, if all is set, every tail of
// the attempt. It fails if there is no line to print.
func ShowKept(ctx context.Context, hub api.Opener, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, all bool, options Options) error {
	for {
		list, err := get[api.TailList](ctx, hub, api.AttemptPath(run, attempt)+"/tails")
		if err != nil {
			return err
		}
		tails := slices.DeleteFunc(slices.Clone(list.Items), func(t spoke.Tail) bool {
			return !strings.HasPrefix(t.Pod, options.Pod) || options.Container != "" && t.Container != options.Container
		})
		if attempt.Open() || len(api.TailsOfEnd(attempt, list.Items)) > 0 || options.Clock.Since(attempt.EndedAt.Time) > filingTime {
			if last := api.TailsOfEnd(attempt, tails); !all && len(last) > 0 {
				tails = last
			} else if !all && len(tails) > 0 {
				options.Note("No tail was kept of the attempt's end. These are earlier ones.")
			}
			if len(tails) == 0 {
				return whyNone(list, attempt, options)
			}
			return printKept(tails, attempt, options)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-options.Clock.After(filingPoll):
		}
	}
}

func whyNone(list *api.TailList, attempt *v1alpha1.Attempt, options Options) error {
	retention := time.Duration(list.RetentionSeconds) * time.Second
	switch {
	case len(list.Items) > 0:
		return errors.New("no tail that was kept matches --pod and -c; leave them out to see which there are")
	case attempt.Open():
		return errors.New("no tail has been kept so far; one is kept when a container fails")
	case options.Clock.Since(attempt.EndedAt.Time) > retention:
		return fmt.Errorf("its last lines are gone, since the hub keeps them for %s", duration.HumanDuration(retention))
	}
	return fmt.Errorf("no tail was kept: either no container of it had started, or %s had no spoke that keeps them", attempt.Place())
}

func printKept(tails []spoke.Tail, attempt *v1alpha1.Attempt, options Options) error {
	p, printed := &printer{Options: options}, false
	for _, tail := range tails {
		from := source{pod: tail.Pod, container: tail.Container}
		what := fmt.Sprintf("%s, which %s at %s UTC", from, strings.ToLower(string(tail.Occasion)), tail.At.UTC().Format(time.DateTime))
		switch {
		case tail.Missed != "":
			p.note(fmt.Sprintf("The last lines of %s, were lost: %s.", what, tail.Missed))
			continue
		case tail.Text == "":
			p.note(what + ", had printed nothing.")
			continue
		}
		p.note(fmt.Sprintf("Kept tail of attempt %d, not the whole log: the last lines of %s.", attempt.Number, what))
		lines := strings.SplitAfter(strings.TrimSuffix(tail.Text, "\n"), "\n")
		if options.Tail >= 0 {
			lines = lines[max(0, int64(len(lines))-options.Tail):]
		}
		if err := p.copyLines(from, strings.NewReader(strings.Join(lines, ""))); err != nil {
			return err
		}
		printed = true
	}
	if !printed {
		return errors.New("there are no last lines to print")
	}
	return nil
}
