package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/present"
	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

// The exit codes of wait. Any error of its own gives 1, as in every command.
const (
	exitFailed    = 2
	exitCancelled = 3
	exitTimedOut  = 4
)

// ExitError ends the program with a code other than 1.
type ExitError struct {
	Code int
	error
}

func newWaitCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait NAME",
		Short: "Wait until a run ends, and exit with its result",
		Long: "Wait until a run ends. " + nameHelp + " It need not exist yet.\n\n" +
			"The exit code is 0 if it succeeded, 2 if it failed, 3 if it was cancelled, 4 after the time-out, and 1 for any other error.",
		Args: oneName,
	}
	r, format := newReader(cmd, cluster), newFormatFlag(cmd, present.JSON, present.YAML, present.Name)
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
		run, err := awaitEnd(ctx, cmd, client, filter.Namespace, args[0])
		switch {
		case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
			if run != nil {
				err = fmt.Errorf("%s is %s: %s", run.Name, run.Status.Phase, present.Plain(run.Status.Message))
			}
			return &ExitError{exitTimedOut, fmt.Errorf("timed out after %s: %w", *timeout, err)}
		case err != nil && ctx.Err() != nil:
			return errors.New("interrupted; the run is not affected")
		case err != nil:
			return err
		case format.Encoded():
			err = present.Encode(cmd.OutOrStdout(), format.Format, run)
		case format.Format == present.Name:
			err = printName(cmd.OutOrStdout(), "mlrun", run.Name)
		case run.Status.Phase == v1alpha1.PhaseSucceeded:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), present.Plain(run.Name), "succeeded")
		}
		return errors.Join(err, outcome(run))
	}
	return cmd
}

func outcome(run *v1alpha1.MLRun) error {
	why := present.Plain(fmt.Sprintf("(%s): %s", run.Status.Reason, run.Status.Message))
	switch run.Status.Phase {
	case v1alpha1.PhaseSucceeded:
		return nil
	case v1alpha1.PhaseCancelled:
		return &ExitError{exitCancelled, fmt.Errorf("%s was cancelled %s", run.Name, why)}
	}
	return &ExitError{exitFailed, fmt.Errorf("%s failed %s", run.Name, why)}
}

func isNoRun(err error) bool { return errors.Is(err, query.ErrNoRun) }

// awaitEnd returns the run as last seen, if it was, also with an error.
func awaitEnd(ctx context.Context, cmd *cobra.Command, client *query.Client, namespace, name string) (*v1alpha1.MLRun, error) {
	run, err := client.Find(ctx, namespace, name)
	if err != nil && !isNoRun(err) && !query.IsPassing(err) {
		return nil, err
	}
	warner := newWarner(ctx, cmd, client)
	defer warner.keepWarning(ctx)()
	if warner.about(run); err != nil {
		say(cmd, fmt.Sprintf("Waiting, although %v.", err))
	}
	for isNoRun(err) || query.IsPassing(err) {
		client.Pause(ctx)
		last := err
		if run, err = client.Find(ctx, namespace, name); err != nil && ctx.Err() != nil {
			return nil, last
		}
	}
	if err != nil {
		return nil, err
	}
	return awaitRun(ctx, cmd, client, run, func(run *v1alpha1.MLRun) bool {
		warner.about(run)
		return run.Status.Phase.Final()
	})
}

// awaitRun follows one run until it is done. If that is deleted, the hub makes it again under the same name.
func awaitRun(ctx context.Context, cmd *cobra.Command, client *query.Client, run *v1alpha1.MLRun, done func(*v1alpha1.MLRun) bool) (*v1alpha1.MLRun, error) {
	if done(run) {
		return run, nil
	}
	err := client.Follow(ctx, query.Filter{Namespace: run.Namespace, Name: run.Name}, func(event query.Event) bool {
		switch event.Kind {
		case query.Changed:
			run = event.Run
			return !done(run)
		case query.Deleted:
			say(cmd, "Warning: the MLRun was deleted. It comes back only if its JobSet still exists.")
		case query.Interrupted:
			say(cmd, fmt.Sprintf("Warning: %v. Still trying.", event.Err))
		case query.Left, query.Synced:
		}
		return true
	})
	return run, err
}
