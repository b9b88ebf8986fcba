package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/cmd/runhub/internal/install"
)

// installer holds the flags that both of install's commands share.
type installer struct {
	cluster            *clusterFlags
	request            install.Request
	dryRun             bool
	recordSubmitter    bool
	logRelay, logTails bool
}

// clusterKind is what differs between installing on a manager and on a worker.
type clusterKind struct {
	earlier   func(context.Context, *rest.Config, install.Request) (install.Earlier, error)
	manifests func(install.Options) (install.Manifests, error)
	isManager bool
}

func newInstallCommand(cluster *clusterFlags) *cobra.Command {
	i := &installer{cluster: cluster}
	command := func(use, short string, kind clusterKind) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return i.run(cmd, kind) }}
	}
	manager := command("manager", "Install the CRDs, the hub's role and the tenants' roles on the manager", clusterKind{install.EarlierManager, install.Manager, true})
	flags := manager.Flags()
	flags.StringSliceVar(&i.request.AddKueueSecrets, "add-kueue-secret", nil,
		"let the hub also read this kubeconfig Secret of Kueue's, which can create and delete jobs; repeat it for each")
	flags.StringSliceVar(&i.request.KueueSecrets, "kueue-secret", nil, "like --add-kueue-secret, but the list replaces the earlier one")
	flags.StringVar(&i.request.KueueNamespace, "kueue-namespace", "kueue-system", "namespace of those Secrets")

	flags.BoolVar(&i.recordSubmitter, "record-submitter", false, "add an admission policy that stamps the user on each new job; =false removes it (default as before)")
	worker := command("worker", "Install the hub's read-only role, and the spoke's CRDs and role, on a worker", clusterKind{install.EarlierWorker, install.Worker, false})
	flags = worker.Flags()
	flags.Var(&i.request.Repair, "repair", "safe lets the spoke patch and delete pods, and report does not (default as before, or safe on a fresh cluster)")
	flags.BoolVar(&i.request.WithoutSpoke, "without-spoke", false, "leave out the spoke's CRDs and its role, until --repair adds them")

	flags.BoolVar(&i.logRelay, "log-relay", true, "let the hub read pods and their logs, for runhub logs; =false takes that right, and then stays so")
	flags.BoolVar(&i.logTails, "log-tails", true, "let the spoke keep the last lines of failed containers; =false takes that right, and then stays so")

	cmd := newGroup("install", "Install or upgrade runhub's CRDs and RBAC on a cluster", manager, worker)
	flags = cmd.PersistentFlags()
	flags.BoolVar(&i.dryRun, "dry-run", false, "print the manifests, and contact no cluster; with a flag that adds to a list, or --record-submitter, the cluster is read")
	flags.StringVarP(&i.request.Namespace, "namespace", "n", install.DefaultNamespace, "namespace of the ServiceAccounts and Leases; without the flag, an earlier one stays")
	flags.StringArrayVar(&i.request.AddSubjects, "add-subject", nil,
		"also give the hub's roles to this `user`, such as a Google service account's e-mail; repeat it for each")
	flags.StringArrayVar(&i.request.Subjects, "subject", nil,
		"like --add-subject, but any earlier `user` that is not named loses the roles. Without either flag, all keep them; "+
			"to revoke all: kubectl --context CONTEXT delete clusterrolebindings,rolebindings -A -l "+install.SubjectsLabel)
	return cmd
}

func (i *installer) run(cmd *cobra.Command, kind clusterKind) (err error) {
	ctx, out, request := cmd.Context(), cmd.OutOrStdout(), i.request
	request.NamespaceGiven, request.WithoutSpokeGiven = cmd.Flags().Changed("namespace"), cmd.Flags().Changed("without-spoke")
	request.RelayGiven, request.TailsGiven = cmd.Flags().Changed("log-relay"), cmd.Flags().Changed("log-tails")
	request.Logs = install.LogAccess{NoRelay: !i.logRelay, NoTails: !i.logTails}
	if err := request.Check(); err != nil {
		return err
	}
	var (
		config  *rest.Config
		earlier install.Earlier
	)
	if i.dryRun && !request.Adds() && !i.recordSubmitter {
		// The warning is a YAML comment, so that it reaches whoever is given the manifests to apply.
		fmt.Fprintln(out, "# These are for a fresh cluster. Applied to another, they replace its choices with the flags' defaults.")
	} else if config, err = i.cluster.restConfig(); err != nil {
		return err
	} else if earlier, err = kind.earlier(ctx, config, request); err != nil {
		return err
	}
	options := request.Over(earlier)
	objects, err := kind.manifests(options)
	if err != nil {
		return err
	}
	var wantsPolicy *bool
	if cmd.Flags().Changed("record-submitter") {
		wantsPolicy = &i.recordSubmitter
	}
	if kind.isManager && config != nil {
		policy, err := install.SubmitterPolicy(ctx, config, wantsPolicy)
		if err != nil {
			return err
		}
		objects = append(objects, policy...)
	}
	if i.dryRun {
		return objects.Print(out)
	}
	if err := objects.Apply(ctx, config, out); err != nil {
		return err
	}
	switch {
	case wantsPolicy != nil && !*wantsPolicy:
		return install.RemoveSubmitterPolicy(ctx, config, out)
	case options.WithoutSpoke && !request.WithoutSpoke:
		fmt.Fprintln(out, "The spoke is left out, as before. To add it, run this with --repair=report or --repair=safe.")
	case options.Repair == install.RepairReport:
		fmt.Fprintln(out, "The spoke may not change pods, so start it with --repair=report. To allow repairs, run this with --repair=safe.")
		return install.RestorePods(ctx, config, out)
	}
	return nil
}
