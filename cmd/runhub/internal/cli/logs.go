package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/logs"
	"runhub.dev/runhub/cmd/runhub/internal/present"
	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

func newLogsCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [KIND/]NAME",
		Short: "Print a run's logs from its worker, or a link to them in Cloud Logging",
		Long: "Print a run's logs from its worker, if one of your kubeconfig's contexts reaches it. Otherwise, and once\n" +
			"the copy is gone, print a link to them in Cloud Logging.\n\n" + nameHelp,
		Args: oneName,
	}
	r := newReader(cmd, cluster)
	cmd.ValidArgsFunction = r.completeRuns
	var options logs.Options
	flags := cmd.Flags()
	flags.BoolVarP(&options.Follow, "follow", "f", false, "go on until the attempt ends")
	flags.StringVar(&options.Pod, "pod", "", "show only the pods whose names start with this")
	flags.StringVarP(&options.Container, "container", "c", "", "show only this container")
	flags.Int64Var(&options.Tail, "tail", -1, "how many earlier lines of each container to show, or -1 for all")
	flags.IntVar(&options.MaxStreams, "max-log-requests", 16, "the most containers to read")
	number := flags.Int32("attempt", 0, "the attempt's number (default the one that stands for the run)")
	workerContext := flags.String("worker-context", "", "the context that reaches the worker (default one that is named after it)")
	_ = cmd.RegisterFlagCompletionFunc("worker-context", cluster.completeContexts)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.MaxStreams < 1 {
			return errors.New("--max-log-requests must be at least 1")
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
		contexts := r.contextsFor(attempt)
		if *workerContext != "" {
			contexts = []string{*workerContext}
		}
		if attempt.UID == "" {
			return printLogsLink(cmd, run, attempt, fmt.Sprintf("The hub did not see the copy of attempt %d.", attempt.Number))
		}
		// A copy that Kueue dispatched is deleted when it ends. A local one stays.
		if !attempt.Open() && !attempt.Local {
			return printLogsLink(cmd, run, attempt, fmt.Sprintf("Attempt %d has ended.", attempt.Number))
		}
		found, err := logs.Locate(cmd.Context(), run, attempt, contexts, r.configOf)
		if err != nil {
			return printLogsLink(cmd, run, attempt, fmt.Sprintf("Cannot stream from %s: %v. Name a context that reaches it with --worker-context.", attempt.Place(), err))
		}
		options.Out, options.Clock, options.Note = cmd.OutOrStdout(), client.Clock, func(text string) { say(cmd, text) }
		if err := unlessInterrupted(found.Stream(cmd.Context(), options)); err != nil {
			if link := present.LogsLink(run, attempt); link != "" {
				return fmt.Errorf("%w\nCloud Logging may have them: %s", err, link)
			}
			return err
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

func printLogsLink(cmd *cobra.Command, run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, why string) error {
	link := present.LogsLink(run, attempt)
	if link == "" {
		say(cmd, why)
		return fmt.Errorf("there is no link to Cloud Logging either, since the hub does not know %s's name in Google Cloud; its operator can mend that with `runhub doctor`", attempt.Place())
	}
	say(cmd, why+" Its logs in Cloud Logging:")
	_, err := fmt.Fprintln(cmd.OutOrStdout(), link)
	return err
}
