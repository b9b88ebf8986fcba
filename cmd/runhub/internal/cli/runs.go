package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/present"
	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

// rowsPerFlush is how many rows of a watch's first list are aligned together.
const rowsPerFlush = 500

func newRunsCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "List runs: where each is, and why it waits",
		Example: "  runhub runs -A --phase Queued,Requeued -o wide\n  runhub runs -l team=vision --watch",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("`%s` takes no name; filter with -l, --phase or --cluster, or see one run with `runhub describe NAME`", cmd.CommandPath())
			}
			return nil
		},
	}
	r, format := newReader(cmd, cluster).forMany(cmd), newFormatFlag(cmd, present.Wide, present.JSON, present.YAML, present.Name)
	phases := cmd.Flags().StringSlice("phase", nil, "show only these phases")
	worker := cmd.Flags().String("cluster", "", "show only the runs whose canonical attempt is on this MultiKueueCluster")
	watch := cmd.Flags().BoolP("watch", "w", false, "after the list, print each change")
	_ = cmd.RegisterFlagCompletionFunc("phase", cobra.FixedCompletions(phaseNames(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("cluster", r.completeClusters)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		wanted, err := parsePhases(*phases)
		if err != nil {
			return err
		}
		client, filter, err := r.open()
		if err != nil {
			return err
		}
		filter.Phases, filter.Cluster = wanted, *worker
		out := cmd.OutOrStdout()
		l := &runLister{
			cmd: cmd, client: client, filter: filter, format: format.Format, out: out, warner: newWarner(cmd.Context(), cmd, client),
			table: present.NewRunTable(out, format.Format == present.Wide, r.allNamespaces),
		}
		if *watch {
			return unlessInterrupted(l.watch(cmd.Context()))
		}
		return l.list(cmd.Context())
	}
	return cmd
}

func phaseNames() (names []string) {
	for _, phase := range query.Phases() {
		names = append(names, string(phase))
	}
	return names
}

func parsePhases(names []string) (phases []v1alpha1.Phase, err error) {
	for _, name := range names {
		i := slices.IndexFunc(phaseNames(), func(known string) bool { return strings.EqualFold(known, strings.TrimSpace(name)) })
		if i < 0 {
			return nil, fmt.Errorf("--phase: there is no phase %q; use %s", name, strings.Join(phaseNames(), ", "))
		}
		phases = append(phases, query.Phases()[i])
	}
	return phases, nil
}

// unlessInterrupted makes Ctrl-C an ordinary end.
func unlessInterrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

type runLister struct {
	cmd    *cobra.Command
	client *query.Client
	filter query.Filter
	format present.Format
	out    io.Writer
	warner *warner
	table  *present.RunTable
	count  int
}

func (l *runLister) list(ctx context.Context) error {
	items := &present.List[*v1alpha1.MLRun]{To: l.out, Format: l.format}
	for page, err := range l.client.Pages(ctx, l.filter) {
		for i := 0; err == nil && i < len(page.Items); i++ {
			err = l.show(&page.Items[i], items.Add)
		}
		if err := errors.Join(err, l.table.Flush()); err != nil {
			return err
		}
	}
	l.summarize()
	if l.format.Encoded() {
		return items.Close()
	}
	return nil
}

func (l *runLister) show(run *v1alpha1.MLRun, encode func(*v1alpha1.MLRun) error) error {
	l.count++
	l.warner.note(run)
	switch {
	case l.format.Encoded():
		return encode(run)
	case l.format == present.Name:
		return printName(l.out, "mlrun", run.Name)
	}
	l.table.Add(run, l.client.Clock.Now())
	return nil
}

func printName(to io.Writer, kind, name string) error {
	_, err := fmt.Fprintf(to, "%s.%s/%s\n", kind, v1alpha1.Group, present.Plain(name))
	return err
}

func (l *runLister) summarize() {
	if l.count == 0 {
		say(l.cmd, noRuns(l.filter))
	}
	l.warner.about(nil)
}

func noRuns(filter query.Filter) string {
	where, advice := "any namespace", "A job gets one when it is submitted to this manager."
	if filter.Narrows() {
		advice = "Leave out -l, --phase or --cluster to see more."
	}
	if filter.Namespace != "" {
		where, advice = "namespace "+filter.Namespace, advice+" Look elsewhere with -n or -A."
	}
	return fmt.Sprintf("No runs found in %s. %s", where, advice)
}

func (l *runLister) watch(ctx context.Context) (err error) {
	defer l.warner.keepWarning(ctx)()
	encode := func(run *v1alpha1.MLRun) error {
		if l.format == present.YAML {
			fmt.Fprintln(l.out, "---")
		}
		return present.Encode(l.out, l.format, run)
	}
	synced := false
	followErr := l.client.Follow(ctx, l.filter, func(event query.Event) bool {
		switch event.Kind {
		case query.Changed, query.Left:
			err = l.show(event.Run, encode)
		case query.Deleted:
			if l.format == present.Default || l.format == present.Wide {
				l.table.AddDeleted(event.Run)
			}
		case query.Interrupted:
			say(l.cmd, fmt.Sprintf("Warning: the list may be stale: %v. Still trying.", event.Err))
		case query.Synced:
			if err = l.table.Flush(); !synced {
				l.summarize()
			}
			synced = true
		}
		if synced || l.count%rowsPerFlush == 0 {
			err = errors.Join(err, l.table.Flush())
			l.warner.about(nil)
		}
		return err == nil
	})
	return errors.Join(err, followErr)
}
