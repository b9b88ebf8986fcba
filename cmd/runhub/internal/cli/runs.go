package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/present"
	"runhub.dev/runhub/internal/usage"
)

// rowsPerFlush is how many rows of a watch's first list are aligned together.
const rowsPerFlush = 500

func newRunsCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "runs [PREFIX]",
		SuggestFor: []string{"list", "ls", "get", "jobs"},
		Short:      "List runs: where each is, and why it waits",
		Long:       "List runs: where each is, and why it waits. With PREFIX, list only the runs of jobs whose names begin with it.\n\nWithout --from or --to it lists the MLRuns. With either, it lists the runs of that time from the hub's history, newest first.",
		Example:    "  runhub runs train\n  runhub runs -A --phase Queued,Requeued -o wide\n  runhub runs -l team=vision --watch\n  runhub runs --from 2026-Q1 --to 2026-Q2 --user ada -L team -o csv",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				return fmt.Errorf("give at most one name, or its start: %s [PREFIX]", cmd.CommandPath())
			}
			return nil
		},
	}
	r, format := newReader(cmd, cluster).forMany(cmd).withHistory(cmd), newFormatFlag(cmd, present.Wide, present.CSV, present.JSON, present.YAML, present.Name)
	selection := newSelectionFlags(cmd, "", "")
	labelColumns := cmd.Flags().StringSliceP("label-columns", "L", nil, "labels to show, each in a column")
	phases := cmd.Flags().StringSlice("phase", nil, "show only these phases")
	worker := cmd.Flags().String("cluster", "", "show only the runs whose canonical attempt is on this MultiKueueCluster")
	watch := cmd.Flags().BoolP("watch", "w", false, "after the list, print each change")
	_ = cmd.RegisterFlagCompletionFunc("phase", cobra.FixedCompletions(phaseNames(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("cluster", r.completeClusters)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		wanted, err := api.ParsePhases(*phases)
		if err != nil {
			return fmt.Errorf("--phase: %w", err)
		}
		client, filter, err := r.open()
		if err != nil {
			return err
		}
		if len(args) > 0 {
			if filter.Job, err = jobPattern(args[0]); err != nil {
				return err
			}
		}
		filter.Phases, filter.Cluster = wanted, *worker
		if _, err := selection.narrow(&filter, client.Clock.Now()); err != nil {
			return err
		}
		windowed := selection.from+selection.to != ""
		if *watch && (windowed || format.Format == present.CSV) {
			return errors.New("--watch follows the MLRuns as they are now; leave out --from, --to and -o csv")
		}
		out := cmd.OutOrStdout()
		l := &runLister{
			cmd: cmd, client: client, filter: filter, format: format.Format, out: out, warner: newWarner(cmd.Context(), cmd, client),
			table: present.NewRunTable(out, present.RunColumns{
				Wide: format.Format == present.Wide, Namespace: r.allNamespaces, Labels: *labelColumns,
				Cause: slices.Contains(wanted, v1alpha1.PhaseFailed),
			}),
		}
		if *watch {
			return unlessInterrupted(l.watch(cmd.Context()))
		}
		if windowed {
			return l.listHistory(cmd.Context(), r.server)
		}
		return l.list(l.mlRuns(cmd.Context(), usage.Lacking(usage.OmissionsOf(l.warner.currentHealth().Unwatched)...)), false)
	}
	return cmd
}

// jobPattern returns the filter's Job for the start of a name. It also takes vit-*, as the page and the API do.
func jobPattern(typed string) (string, error) {
	prefix, _ := api.JobPrefix(strings.ToLower(typed))
	// A prefix can end in a dash or a dot, which a whole name cannot.
	if len(validation.IsDNS1123Subdomain(strings.TrimRight(prefix, "-."))) > 0 {
		return "", fmt.Errorf("no job's name can begin with %q; select a kind with --kind, and labels with -l", typed)
	}
	return prefix + "*", nil
}

func phaseNames() (names []string) {
	for _, phase := range api.Phases() {
		names = append(names, string(phase))
	}
	return names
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
	// completeness and csv are set when the first page arrives.
	completeness *usage.Completeness
	csv          *present.CSVWriter
}

// mlRuns yields the manager's MLRuns in pages of the same type as the history's.
func (l *runLister) mlRuns(ctx context.Context, c usage.Completeness) iter.Seq2[*api.RunList, error] {
	return func(yield func(*api.RunList, error) bool) {
		for page, err := range l.client.Pages(ctx, l.filter) {
			list := &api.RunList{Completeness: c}
			for i := 0; err == nil && i < len(page.Items); i++ {
				list.Items = append(list.Items, &page.Items[i])
			}
			if !yield(list, err) {
				return
			}
		}
	}
}

// listHistory lists runs from the history. If no hub answers and nothing has been printed yet, it lists the MLRuns instead.
func (l *runLister) listHistory(ctx context.Context, server string) error {
	history, err := l.client.History(ctx, server)
	if err == nil {
		err = l.list(history.Lists(ctx, l.filter), true)
	}
	if cause, unreachable := errors.AsType[*query.NoHistoryError](err); unreachable && l.completeness == nil {
		return l.list(l.mlRuns(ctx, usage.Lacking(query.OmissionsOfMLRuns(cause, l.warner.currentHealth(), l.filter.Window)...)), true)
	}
	return err
}

// list prints the pages. When a time window was asked for, every output format also says whether the list is complete.
func (l *runLister) list(pages iter.Seq2[*api.RunList, error], windowed bool) error {
	items := &present.List[*v1alpha1.MLRun]{To: l.out, Format: l.format}
	for page, err := range pages {
		if err == nil && l.completeness == nil {
			if l.completeness = &page.Completeness; l.format == present.CSV {
				l.csv = present.NewCSV(l.out, present.RunHeader(l.table.Labels), page.Completeness)
			}
		}
		for i := 0; err == nil && i < len(page.Items); i++ {
			err = l.show(page.Items[i], items.Add)
		}
		if err := errors.Join(err, l.table.Flush()); err != nil {
			return err
		}
	}
	if windowed {
		for _, omission := range l.completeness.Omissions {
			l.warner.skip(omission.Message) // The omissions are printed below.
		}
	}
	l.summarize()
	if windowed && (l.format == present.Default || l.format == present.Wide) {
		_, err := io.WriteString(l.out, present.Incomplete(*l.completeness))
		return err
	} else if windowed {
		items.Completeness = l.completeness
		warnOf(l.cmd, *l.completeness)
	}
	switch {
	case l.csv != nil:
		return l.csv.Close()
	case l.format.Encoded():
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
	case l.csv != nil:
		l.csv.Row(present.RunRecord(run, l.table.Labels, l.filter.LastLabels(run), l.client.Clock.Now()))
		return nil
	}
	l.table.Add(run, l.filter.LastLabels(run), l.client.Clock.Now())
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
	if prefix, isPrefix := api.JobPrefix(filter.Job); isPrefix {
		advice = "The job's name has to begin with " + prefix + ". For one run, use `runhub describe NAME`."
	} else if filter.Narrows() {
		advice = "Leave out -l or another filter to see more."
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
