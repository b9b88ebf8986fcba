package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/cmd/runhub/internal/install"
	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/present"
)

// reader has the flags that the commands which read runs share.
type reader struct {
	*clusterFlags
	namespace, hubNamespace string
	allNamespaces           bool
	selector                string
	// server is the hub address from --server. It overrides the addresses that the hubs publish on the manager.
	server string
}

func newReader(cmd *cobra.Command, cluster *clusterFlags) *reader {
	r := &reader{clusterFlags: cluster}
	cmd.Flags().StringVar(&cluster.token, "token", "", "bearer token for the manager")
	cmd.Flags().StringVar(&cluster.as.UserName, "as", "", "user to impersonate on the manager")
	cmd.Flags().StringArrayVar(&cluster.as.Groups, "as-group", nil, "group to impersonate; repeat it for several")
	cmd.Flags().StringVarP(&r.namespace, "namespace", "n", "", "namespace of the runs (default the context's)")
	cmd.Flags().StringVar(&r.hubNamespace, "hub-namespace", install.DefaultNamespace, "namespace of the hub's Lease, which tells whether runs may be stale")
	_ = cmd.RegisterFlagCompletionFunc("namespace", r.completeNamespaces)
	return r
}

// forMany adds the flags of a command that reads more than one run.
func (r *reader) forMany(cmd *cobra.Command) *reader {
	cmd.Flags().BoolVarP(&r.allNamespaces, "all-namespaces", "A", false, "read every namespace")
	cmd.Flags().StringVarP(&r.selector, "selector", "l", "", "label selector, on the job's labels and the MLRun's own")
	return r
}

// withHistory adds the flag of a command that reads the hub's history.
func (r *reader) withHistory(cmd *cobra.Command) *reader {
	cmd.Flags().StringVar(&r.server, "server", "", "`URL` of the hub, which is sent your credentials for the manager (default what the hubs publish there)")
	return r
}

// open builds the client and the filter from the flags, without contacting any server.
func (r *reader) open() (client *query.Client, filter query.Filter, err error) {
	if filter.Labels, err = labels.Parse(r.selector); err != nil {
		return nil, filter, fmt.Errorf("-l: %q is not a label selector; write one such as team=vision,stage!=test", r.selector)
	}
	if err := api.CheckURL(r.server); r.server != "" && err != nil {
		return nil, filter, fmt.Errorf("--server %w", err)
	}
	config, err := r.restConfig()
	if err != nil {
		return nil, filter, err
	}
	if !r.allNamespaces {
		filter.Namespace = cmp.Or(r.namespace, r.defaultNamespace())
	}
	for _, namespace := range []string{cmp.Or(filter.Namespace, "all"), r.hubNamespace} {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return nil, filter, fmt.Errorf("%q is not a namespace's name; use lower-case letters, digits and dashes", namespace)
		}
	}
	client, err = query.New(config, r.hubNamespace)
	return client, filter, err
}

// find opens the client and finds a run. If there is no such run, it warns about the hub's health, which may be the cause,
// and its error names similar runs.
func (r *reader) find(cmd *cobra.Command, name string) (*query.Client, *v1alpha1.MLRun, error) {
	client, filter, err := r.open()
	if err != nil {
		return nil, nil, err
	}
	run, err := client.FindWhole(cmd.Context(), filter.Namespace, name, r.hubOf(client))
	if isNoRun(err) {
		newWarner(cmd.Context(), cmd, client).about(nil)
	}
	return client, run, r.withSimilarRuns(cmd.Context(), client, err)
}

// hubOf returns a function that connects to the hub's history, at --server if that flag is set.
func (r *reader) hubOf(client *query.Client) query.HubFinder {
	return func(ctx context.Context) (*query.History, error) { return client.History(ctx, r.server) }
}

// nameHelp explains the argument of the commands that read one run.
const nameHelp = "NAME is an MLRun's, or a job's for its latest run. Where kinds share a name, write KIND/NAME, such as job/train."

func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one MLRun or job: %s [KIND/]NAME", cmd.CommandPath())
	}
	return nil
}

// formatFlag is -o.
type formatFlag struct {
	present.Format
	allowed []string
}

func newFormatFlag(cmd *cobra.Command, allowed ...present.Format) *formatFlag {
	f := &formatFlag{}
	for _, format := range allowed {
		f.allowed = append(f.allowed, string(format))
	}
	cmd.Flags().VarP(f, "output", "o", "one of: "+f.choices())
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(f.allowed, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *formatFlag) String() string { return string(f.Format) }
func (*formatFlag) Type() string     { return "format" }

// takesTemplates is true for the commands that print as kubectl does.
func (f *formatFlag) takesTemplates() bool { return slices.Contains(f.allowed, string(present.YAML)) }

func (f *formatFlag) choices() string {
	if f.takesTemplates() {
		return strings.Join(f.allowed, ", ") + ", jsonpath=TEMPLATE, go-template=TEMPLATE"
	}
	return strings.Join(f.allowed, ", ")
}

func (f *formatFlag) Set(value string) error {
	if f.Format = present.Format(value); f.Templated() && f.takesTemplates() {
		_, err := f.Printer()
		return err
	}
	if !slices.Contains(f.allowed, value) {
		return fmt.Errorf("use one of %s, or leave it out", f.choices())
	}
	return nil
}
