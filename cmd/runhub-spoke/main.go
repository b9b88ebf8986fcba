// Command runhub-spoke repairs JobSet's exclusive placement in one cluster, and keeps JobSetReports.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/internal/logging"
	"runhub.dev/runhub/cmd/internal/version"
	"runhub.dev/runhub/spoke"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := newCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	o := spoke.DefaultOptions()
	var verbosity uint8
	cmd := &cobra.Command{
		Use:           "runhub-spoke",
		Short:         "Repair JobSet's exclusive placement in this cluster, and keep a report of each JobSet and MultiKueue copy",
		Version:       version.Get(),
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.Version, o.Log = version.Get(), logging.SetUp(cmd.Context(), cmd.ErrOrStderr(), verbosity)
			return spoke.Run(cmd.Context(), o)
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return fmt.Errorf("%w; see `runhub-spoke --help`", err) })
	flags := cmd.Flags()
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, else ~/.kube/config, else the pod's ServiceAccount)")
	flags.StringVar(&o.Context, "context", "", "kubeconfig context (default the current one)")
	flags.StringVarP(&o.Namespace, "namespace", "n", o.Namespace, "namespace of the spoke's Lease and SpokeStatus")
	flags.BoolVar(&o.LeaderElect, "leader-elect", o.LeaderElect, "act only while holding the Lease")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", o.MetricsAddress, "address of /metrics; 0 turns it off")
	flags.StringVar(&o.HealthAddress, "health-probe-bind-address", o.HealthAddress, "address of /healthz and /readyz; 0 turns them off")
	flags.StringVar((*string)(&o.Repair), "repair", string(o.Repair), "safe makes the repairs that cannot fail a Job; report deletes nothing")
	flags.BoolVar(&o.UncountedDelete, "uncounted-delete", o.UncountedDelete, "delete unbound pods without their Job counting a failure; if false, treat them as bound ones")
	flags.DurationVar(&o.SettleTime, "settle-time", o.SettleTime, "how long a violation among bound pods must last")
	flags.StringSliceVar(&o.RepairNamespaces, "repair-namespaces", nil, "the only namespaces in which pods are deleted (default all)")
	flags.StringSliceVar(&o.SharedDomainKeys, "shared-domain-keys", nil, "topology keys for which a Job is moved out of another Job's domain (default none)")
	flags.IntVar(&o.MaxRepairsPerJob, "max-repairs-per-job", o.MaxRepairsPerJob, "repairs of one Job in an hour")
	flags.IntVar(&o.MaxRepairsPerMinute, "max-repairs-per-minute", o.MaxRepairsPerMinute, "repairs in the whole cluster in a minute")
	flags.DurationVar(&o.ReportRetention, "report-retention", o.ReportRetention, "how long a JobSetReport outlives its job, and a LogTail is kept")
	flags.BoolVar(&o.LogTails, "log-tails", o.LogTails, "keep the last lines of failed containers, and of leaders, for the hub")
	flags.Uint8VarP(&verbosity, "verbosity", "v", 0, "log detail: 1 adds each pod, and the libraries' messages")
	return cmd
}
