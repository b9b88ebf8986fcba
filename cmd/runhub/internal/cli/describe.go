package cli

import (
	"context"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/logs"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/present"
)

func newDescribeCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "describe [KIND/]NAME",
		SuggestFor: []string{"why", "status", "show"},
		Short:      "Show why a run waits or failed, and each of its attempts",
		Long:       "Show why a run waits or failed, and each of its attempts.\n\n" + nameHelp,
		Args:       oneName,
	}
	r, format := newReader(cmd, cluster).withHistory(cmd), newFormatFlag(cmd, present.Wide, present.JSON, present.YAML, present.Name)
	cmd.ValidArgsFunction = r.completeRuns
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, run, err := r.find(cmd, args[0])
		if err != nil {
			return err
		}
		switch warner := newWarner(cmd.Context(), cmd, client); {
		case format.Encoded():
			warner.about(run)
			return present.Encode(cmd.OutOrStdout(), format.Format, run)
		case format.Format == present.Name:
			warner.about(run)
			return printName(cmd.OutOrStdout(), "mlrun", run.Name)
		default:
			health := warner.currentHealth()
			return (&present.Description{
				Run: run, Warnings: health.Warnings(model.OpenOn(run)), Contexts: r.strayContexts(cmd.Context(), run), Now: client.Clock.Now(),
				SeenUntil: health.RunSeenUntil(run),
			}).Print(cmd.OutOrStdout())
		}
	}
	return cmd
}

// strayContexts finds the user's own contexts for a run's strays, so that the command that removes
// one can be pasted.
func (r *reader) strayContexts(ctx context.Context, run *v1alpha1.MLRun) map[int32]string {
	contexts := map[int32]string{}
	for i := range run.Status.Attempts {
		if a := &run.Status.Attempts[i]; a.Stray {
			if found, err := logs.Locate(ctx, run, a, r.contextsFor(a), r.configOf); err == nil {
				contexts[a.Number] = found.Context
			}
		}
	}
	return contexts
}

func (r *reader) contextsFor(attempt *v1alpha1.Attempt) []string {
	if attempt.Local {
		return []string{r.currentContext()}
	}
	return logs.Candidates(r.rawConfig(), attempt)
}
