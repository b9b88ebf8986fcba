package present

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"runhub.dev/runhub/internal/usage"
)

func nodeCells(node usage.Node, suspect, last string, decimals, hourDecimals int) []string {
	causes := map[string]int{}
	for cause, count := range node.Causes {
		causes[string(cause)] = count
	}
	return []string{
		node.Cluster, node.Name, suspect, strconv.Itoa(node.Interruptions), strconv.FormatFloat(node.Expected, 'f', decimals, 64), strconv.Itoa(node.Runs), strconv.Itoa(node.Users),
		strconv.FormatFloat(node.RunHours, 'f', hourDecimals, 64), last, pairs(causes, strconv.Itoa), node.Problem,
	}
}

// NodesTable prints a report for a person.
func NodesTable(to io.Writer, r usage.NodeReport, zone *time.Location) error {
	fmt.Fprintf(to, "From %s up to, and not including, %s\n\n", r.From.In(zone).Format(time.RFC3339), r.To.In(zone).Format(time.RFC3339))
	notes := fmt.Sprintf("None of the %d nodes that ran anything is to be shown.\n", r.Nodes)
	if len(r.Items) > 0 {
		table := NewTable(to, "CLUSTER", "NODE", "SUSPECT", "INTERRUPTIONS", "EXPECTED", "RUNS", "USERS", "RUN-HOURS", "LAST", "CAUSES", "PROBLEM")
		busiest := slices.MaxFunc(r.Items, func(a, b usage.Node) int { return cmp.Compare(a.RunHours, b.RunHours) })
		for _, node := range r.Items {
			table.Row(nodeCells(node, map[bool]string{true: "yes", false: "no"}[node.Suspect], node.LastAt.In(zone).Format(time.DateTime), tableDecimals, decimalsFor(busiest.RunHours))...)
		}
		if err := table.Flush(); err != nil {
			return err
		}
		notes = fmt.Sprintf("\nThese are %d of the %d nodes that ran anything. EXPECTED is how many interruptions an average node has in as many RUN-HOURS.\n"+
			"A SUSPECT has broken the runs of different users. runhub does nothing to it.\n", len(r.Items), r.Nodes)
	}
	_, err := io.WriteString(to, notes+Incomplete(r.Completeness))
	return err
}

// NodesCSV prints a header and the nodes.
func NodesCSV(to io.Writer, r usage.NodeReport) error {
	out := NewCSV(to, []string{"cluster", "node", "suspect", "interruptions", "expected", "runs", "users", "run_hours", "last_at", "causes", "problem"}, r.Completeness)
	for _, node := range r.Items {
		out.Row(nodeCells(node, strconv.FormatBool(node.Suspect), timestamp(node.LastAt), csvDecimals, csvDecimals))
	}
	return out.Close()
}
