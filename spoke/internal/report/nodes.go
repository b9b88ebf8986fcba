package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/inventory"
)

// mergeNodes notes on which nodes a job has pods. A node counts as given up only once the job runs
// without it, since a restart often comes back to the same nodes.
func mergeNodes(status *v1alpha1.JobSetReportStatus, account inventory.Account, now time.Time) {
	since, live := map[string]time.Time{}, map[string]bool{}
	for _, pod := range account.Pods {
		if first, found := since[pod.Node]; pod.Bound() && (!found || pod.BoundAt.Before(first)) {
			since[pod.Node] = pod.BoundAt
		}
		live[pod.Node] = live[pod.Node] || !pod.Finished()
	}
	for i := range status.Nodes {
		switch use := &status.Nodes[i]; {
		case live[use.Name]:
			use.Until = nil
		case account.AllReady() && len(since) > 0:
			use.Until = cmp.Or(use.Until, model.Stamp(now))
		}
	}
	for _, use := range status.Nodes {
		delete(since, use.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(since)) {
		if len(status.Nodes) < v1alpha1.MaxNodes {
			status.Nodes = append(status.Nodes, v1alpha1.NodeUse{Name: name, From: *model.Stamp(since[name])})
		}
	}
}
