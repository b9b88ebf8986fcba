package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/present"
)

// These are the exit codes of `runhub wait`. An error in the command itself gives 1, as in every command.
const (
	exitFailed      = 2
	exitCancelled   = 3
	exitTimedOut    = 4
	exitDeactivated = 5
)

// ExitError ends the program with a code other than 1.
type ExitError struct {
	Code int
	error
}

func newWaitCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ([KIND/]NAME | -l SELECTOR)",
		Short: "Wait until a run or a sweep ends, and exit with its result",
		Long: "Wait until a run ends. " + nameHelp + "\nIt need not exist yet. With -l, wait for every job that has those labels.\n\n" +
			"The exit code is 0 if it succeeded, 2 if it failed, 3 if it was cancelled or its outcome is unknown,\n" +
			"4 after the time-out, 5 if Kueue has deactivated it, and 1 for any other error. In a sweep, a failure\n" +
			"counts first, then a deactivation, then a cancellation.",
	}
	r, format := newReader(cmd, cluster).withHistory(cmd), newFormatFlag(cmd, present.JSON, present.YAML, present.Name)
	cmd.Flags().StringVarP(&r.selector, "selector", "l", "", "wait for all the jobs with these labels, in place of one")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("selector") {
			return oneName(cmd, args)
		} else if len(args) > 0 || strings.TrimSpace(r.selector) == "" {
			return errors.New("give either a name, or -l with labels such as sweep=lr")
		}
		return nil
	}
	cmd.ValidArgsFunction = r.completeRuns
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this long, such as 90m or 48h (default never)")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *timeout < 0 {
			return errors.New("--timeout cannot be negative; leave it out to wait for ever")
		}
		client, filter, err := r.open()
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		if *timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		w := &waiter{reader: r, cmd: cmd, client: client, namespace: filter.Namespace, timeout: *timeout}
		if len(args) == 0 {
			return w.awaitSweep(ctx, filter, format.Format)
		}
		awaited, err := w.awaitEnd(ctx, args[0])
		if err != nil {
			return w.explain(ctx, err, lastSeen(args[0], awaited))
		}
		out := cmd.OutOrStdout()
		return errors.Join(printEnded(out, format.Format, awaited.Run, func(run *v1alpha1.MLRun) error { return present.Encode(out, format.Format, run) }), outcome(awaited.Run))
	}
	return cmd
}

func printEnded(to io.Writer, format present.Format, run *v1alpha1.MLRun, encode func(*v1alpha1.MLRun) error) (err error) {
	switch {
	case format != present.Default && run.UID == "" && run.Status.ExplainedAt == nil: // There never was a record to print.
	case format.Encoded():
		err = encode(run)
	case format == present.Name:
		err = printName(to, "mlrun", run.Name)
	case run.Status.Phase == v1alpha1.PhaseSucceeded:
		_, err = fmt.Fprintln(to, present.Plain(run.Name), "succeeded")
	}
	return err
}

func outcome(run *v1alpha1.MLRun) error {
	why := present.Plain(fmt.Sprintf("(%s): %s", run.Status.Reason, run.Status.Message))
	switch phase := run.Status.Phase; {
	case phase == v1alpha1.PhaseSucceeded:
		return nil
	case !phase.Final():
		return &ExitError{exitDeactivated, fmt.Errorf("%s will not resume unaided %s", run.Name, why)}
	case !run.Status.OutcomeKnown():
		return &ExitError{exitCancelled, fmt.Errorf("%s is over, and counts as cancelled unless later evidence shows how it ended %s", run.Name, why)}
	case phase == v1alpha1.PhaseCancelled:
		return &ExitError{exitCancelled, fmt.Errorf("%s was cancelled %s", run.Name, why)}
	}
	return &ExitError{exitFailed, fmt.Errorf("%s failed %s", run.Name, why)}
}

// isOver reports whether there is nothing left to wait for. The run may be nil.
func isOver(run *v1alpha1.MLRun) bool {
	return run != nil && (run.Status.Phase.Final() || meta.IsStatusConditionTrue(run.Status.Conditions, v1alpha1.ConditionDeactivatedByKueue))
}

func isNoRun(err error) bool { return errors.Is(err, query.ErrNoRun) }

// waiter holds the state of one `runhub wait` command.
type waiter struct {
	*reader
	cmd       *cobra.Command
	client    *query.Client
	namespace string
	timeout   time.Duration
}

// explain returns the error to show for a wait that was cut short. state describes the run at that moment.
func (w *waiter) explain(ctx context.Context, err error, state string) error {
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return &ExitError{exitTimedOut, fmt.Errorf("timed out after %s: %s", w.timeout, present.Plain(state))}
	case ctx.Err() != nil:
		return errors.New("interrupted; the run is not affected")
	}
	return err
}

// awaitEnd waits until the named run is over. Even with an error, it returns what it last saw of the run.
func (w *waiter) awaitEnd(ctx context.Context, name string) (query.Awaited, error) {
	cmd, client, namespace := w.cmd, w.client, w.namespace
	run, notFound := client.FindWhole(ctx, namespace, name, w.hubOf(client))
	if notFound != nil && !isNoRun(notFound) && !query.IsPassing(notFound) {
		return query.Awaited{Doubt: notFound}, notFound
	}
	if cause, unreachable := errors.AsType[*query.NoHistoryError](notFound); unreachable {
		say(cmd, "Warning: a run whose MLRun is gone cannot be found, since "+cause.Error()+".")
	}
	if line := w.similarRuns(ctx, client, notFound); line != "" {
		say(cmd, line)
	}
	warner := newWarner(ctx, cmd, client)
	defer warner.keepWarning(ctx)()
	warner.about(run)
	if run != nil && name == run.Spec.Source.Name {
		if later := client.Overshadowed(ctx, run); len(later) > 0 {
			say(cmd, fmt.Sprintf("Warning: %s means the %s. For the later job of that name, write %s.", name, run.Spec.Source.Kind, strings.Join(later, " or ")))
		}
	}
	if run != nil && !isOver(run) {
		say(cmd, "Waiting for "+run.Name+" to end.")
	}
	awaited, err := client.Await(ctx, query.Wait{
		Namespace: namespace, Name: name, Run: run, Note: func(text string) { say(cmd, text) },
		Until: func(run *v1alpha1.MLRun) bool {
			warner.about(run)
			return isOver(run) // OutcomeUnknown counts as over, since better evidence may never come.
		},
	})
	if awaited.Run == nil {
		awaited.Doubt = cmp.Or(awaited.Doubt, notFound)
	} else if awaited.Doubt == nil {
		if warnings := warner.currentHealth().Warnings(model.OpenOn(awaited.Run)); len(warnings) > 0 {
			awaited.Doubt = errors.New(warnings[0])
		}
	}
	return awaited, err
}

// lastSeen says where a run stood when the time ran out. It uses the present tense only if the record is known to be current.
func lastSeen(name string, awaited query.Awaited) string {
	run, doubt := awaited.Run, awaited.Doubt
	switch {
	case run == nil && doubt != nil:
		return doubt.Error()
	case run == nil || run.Status.Phase == "":
		return "the hub has recorded nothing of " + name + " yet"
	case doubt != nil:
		return fmt.Sprintf("%s was last recorded as %s, which may be out of date: %v", run.Name, run.Status.Phase, doubt)
	}
	return fmt.Sprintf("%s is %s: %s", run.Name, run.Status.Phase, run.Status.Message)
}
