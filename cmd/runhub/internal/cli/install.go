package cli

import (
	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/install"
)

func newInstallCommand(cluster *clusterFlags) *cobra.Command {
	var (
		options install.Options
		dryRun  bool
	)
	role := func(use, short string, manifests func(install.Options) (install.Manifests, error)) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			objects, err := manifests(options)
			if err != nil {
				return err
			}
			if dryRun {
				return objects.Print(cmd.OutOrStdout())
			}
			config, err := cluster.restConfig()
			if err != nil {
				return err
			}
			if use == "manager" {
				if err := options.KeepEarlier(cmd.Context(), config); err != nil {
					return err
				}
				if objects, err = manifests(options); err != nil {
					return err
				}
			}
			return objects.Apply(cmd.Context(), config, cmd.OutOrStdout())
		}}
	}
	manager := role("manager", "Install the CRDs, the hub's role and the tenants' roles on the manager", install.Manager)
	manager.Flags().StringSliceVar(&options.KueueSecrets, "kueue-secret", nil,
		"let the hub read this kubeconfig Secret of Kueue's, which can also create and delete jobs; repeat it for each, as the list replaces an earlier one")
	manager.Flags().StringVar(&options.KueueNamespace, "kueue-namespace", "kueue-system", "namespace of those Secrets")

	worker := role("worker", "Install the hub's read-only role, and the spoke's CRDs and role, on a worker", install.Worker)
	worker.Flags().BoolVar(&options.WithoutSpoke, "without-spoke", false, "leave out the spoke's CRDs and its role, which may delete pods")

	cmd := newGroup("install", "Install or upgrade runhub's CRDs and RBAC on a cluster", manager, worker)
	cmd.PersistentFlags().BoolVar(&dryRun, "dry-run", false, "print the manifests, and contact no cluster")
	cmd.PersistentFlags().StringVarP(&options.Namespace, "namespace", "n", install.DefaultNamespace, "namespace of the ServiceAccounts and Leases")
	cmd.PersistentFlags().StringArrayVar(&options.Subjects, "subject", nil,
		"also give the hub's roles to this `user`, such as a Google service account's e-mail; repeat it for each, as the list replaces an earlier one. "+
			"Without the flag, earlier users keep their roles; to revoke all: kubectl delete clusterrolebindings,rolebindings -A -l "+install.SubjectsLabel)
	return cmd
}
