package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/logs"
	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/present"
)

func newLogsCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [KIND/]NAME",
		Short: "Print a run's logs, or the last lines that were kept of it",
		Long: "Print a live run's logs from its worker: through one of your contexts if that reaches it, or else through\n" +
			"the hub. For an attempt that has ended, print the last lines that were kept. Through the hub, both need\n" +
			"the right to get pods/log in the namespace on the manager. With nothing to print, the exit code is 1.\n\n" + nameHelp,
		Args: oneName,
	}
	r := newReader(cmd, cluster).withHistory(cmd)
	cmd.ValidArgsFunction = r.completeRuns
	var options logs.Options
	flags := cmd.Flags()
	flags.BoolVarP(&options.Follow, "follow", "f", false, "go on until the attempt ends")
	flags.StringVar(&options.Pod, "pod", "", "show only the pods whose names start with this")
	flags.StringVarP(&options.Container, "container", "c", "", "show only this container")
	flags.Int64Var(&options.Tail, "tail", -1, "how many earlier lines of each container to show, or -1 for all")
	flags.IntVar(&options.MaxStreams, "max-log-requests", 16, "the most containers to read")
	kept := flags.Bool("kept", false, "print every tail that was kept of the attempt, such as those of its restarts, also while it runs")
	number := flags.Int32("attempt", 0, "the attempt's number (default the one that stands for the run)")
	workerContext := flags.String("worker-context", "", "the context that reaches the worker (default one that is named after it)")
	_ = cmd.RegisterFlagCompletionFunc("worker-context", cluster.completeContexts)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.MaxStreams < 1 {
			return errors.New("--max-log-requests must be at least 1")
		}
		if *kept && options.Follow {
			return errors.New("--kept prints lines that no longer grow; leave out -f")
		}
		client, run, err := r.find(cmd, args[0])
		if err != nil {
			return err
		}
		warner := newWarner(cmd.Context(), cmd, client)
		if warner.about(run); options.Follow {
			defer warner.keepWarning(cmd.Context())()
		}
		started := func(run *v1alpha1.MLRun) bool {
			a := run.Status.Canonical()
			return run.Status.Phase.Final() || a != nil && (a.Open() || a.Result.Phase != "" || flags.Changed("attempt"))
		}
		if options.Follow && !started(run) {
			say(cmd, "Waiting for the run to start. "+run.Status.Message)
			awaited, err := client.Await(cmd.Context(), query.Wait{
				Namespace: run.Namespace, Name: run.Name, Run: run, Until: started, Note: func(text string) { say(cmd, text) },
			})
			if err != nil {
				return unlessInterrupted(err)
			}
			if run = awaited.Run; awaited.Unrecorded && len(run.Status.Attempts) == 0 {
				return fmt.Errorf("%s was not seen to start, so it has no logs here. %s", run.Name, present.Plain(run.Status.Message))
			} else if awaited.Unrecorded {
				say(cmd, run.Status.Message)
			}
		}
		attempt, err := chooseAttempt(run, *number, flags.Changed("attempt"))
		if err != nil {
			return err
		}
		options.Out, options.Clock, options.Note = cmd.OutOrStdout(), client.Clock, func(text string) { say(cmd, text) }
		request := logsRequest{reader: r, client: client, run: run, attempt: attempt, options: options, workerContext: *workerContext, kept: *kept}
		if err := unlessInterrupted(request.show(cmd.Context())); err != nil {
			return withLogsLink(cmd, run, attempt, err)
		}
		return nil
	}
	return cmd
}

func chooseAttempt(run *v1alpha1.MLRun, number int32, chosen bool) (*v1alpha1.Attempt, error) {
	status := &run.Status
	if !chosen {
		number = status.CanonicalAttempt
	}
	switch i := slices.IndexFunc(status.Attempts, func(a v1alpha1.Attempt) bool { return a.Number == number }); {
	case i >= 0:
		return &status.Attempts[i], nil
	case len(status.Attempts) == 0 && status.Phase.Final():
		return nil, fmt.Errorf("%s ended without starting, so it has no logs; see `runhub describe %[1]s`", run.Name)
	case len(status.Attempts) == 0:
		return nil, fmt.Errorf("%s has not started; see why with `runhub describe %[1]s`, or wait for it with -f", run.Name)
	case number >= 1 && number <= status.Totals.Attempts:
		return nil, fmt.Errorf("attempt %d is no longer on record; `runhub describe %s` shows those that are", number, run.Name)
	}
	return nil, fmt.Errorf("there is no attempt %d; choose one from 1 to %d", number, status.Totals.Attempts)
}

// withLogsLink prints the attempt's Cloud Logging link, if it has one, after a failure to show its logs,
// and returns the failure. The link goes to standard output, so that it can be piped.
func withLogsLink(cmd *cobra.Command, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, failure error) error {
	link := present.LogsLink(run, attempt)
	if link == "" {
		return failure
	}
	say(cmd, "Cloud Logging may have its logs:")
	fmt.Fprintln(cmd.OutOrStdout(), link)
	return failure
}

// logsRequest holds the state of one `runhub logs` command, after the attempt has been chosen.
type logsRequest struct {
	*reader
	client        *query.Client
	run           *v1alpha1.MLRun
	attempt       *v1alpha1.Attempt
	options       logs.Options
	workerContext string
	kept          bool
}

func (l *logsRequest) show(ctx context.Context) error {
	switch a := l.attempt; {
	case a.UID == "":
		return fmt.Errorf("neither the hub nor a spoke saw the copy of attempt %d, so its pods are unknown", a.Number)
	case a.Local && l.kept:
		return errors.New("no tails are kept of a run on the manager, whose pods stay there; leave out --kept")
	// Kueue deletes a worker's copy when it ends, so only the kept tails remain. A job that ran on the manager keeps its pods.
	case l.kept, !a.Open() && !a.Local:
		return l.showKept(ctx)
	}
	found, err := l.locate(ctx)
	if err == nil {
		err = found.Stream(ctx, l.options)
	}
	if !l.attempt.Local && l.attempt.Interruptions != nil && !l.options.Follow {
		l.options.Note("This attempt has been interrupted. To see what failed containers printed last, add --kept.")
	}
	return err
}

// locate finds the attempt's copy. It tries the user's own contexts before the hub's relay, since they cost the hub nothing.
func (l *logsRequest) locate(ctx context.Context) (*logs.Copy, error) {
	contexts := l.contextsFor(l.attempt)
	if l.workerContext != "" {
		contexts = []string{l.workerContext}
	}
	found, directly := logs.Locate(ctx, l.run, l.attempt, contexts, l.configOf)
	if directly == nil {
		return found, nil
	} else if l.workerContext != "" || l.attempt.Local {
		return nil, fmt.Errorf("cannot stream from %s: %w", l.attempt.Place(), directly)
	}
	hub, err := l.client.History(ctx, l.server)
	if err == nil {
		found, err = logs.Relayed(ctx, hub, l.run, l.attempt)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot stream from %s. Through the hub: %w. Directly: %w; name a context that reaches it with --worker-context", l.attempt.Place(), err, directly)
	}
	return found, nil
}

func (l *logsRequest) showKept(ctx context.Context) error {
	hub, err := l.client.History(ctx, l.server)
	if err == nil {
		err = logs.ShowKept(ctx, hub, l.run, l.attempt, l.kept, l.options)
	}
	if err != nil && !l.attempt.Open() {
		return fmt.Errorf("attempt %d has ended, and %w", l.attempt.Number, err)
	}
	return err
}
