package correlate

import (
	"fmt"
	"slices"
	"strings"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// maxWaits is the schema's limit.
const maxWaits = 64

// explainNomination covers a Workload that has quota on the manager, and no worker yet.
func (v *view) explainNomination() explanation {
	wl := v.workloadState()
	if len(wl.Nominated) == 0 {
		return explanation{v1alpha1.PhaseDispatching, v1alpha1.ReasonWaitingForWorker, detailed("Waiting for Kueue to nominate a worker", wl.Obstacle)}
	}
	waits, stored := v.refusals()
	if stored {
		return explanation{v1alpha1.PhaseDispatching, v.stored.Reason, v.stored.Message}
	}
	var quotes []string
	reason := v1alpha1.ReasonWaitingForWorker
	for _, wait := range waits {
		if reason != v1alpha1.ReasonNameTakenOnWorker {
			reason = wait.Reason
		}
		if wait.Reason == v1alpha1.ReasonNameTakenOnWorker {
			quotes = append(quotes, fmt.Sprintf("%s: another %s has this name there; delete it, or rename this one", wait.Cluster, v.Kind.RunsAs.Kind))
		} else {
			quotes = append(quotes, wait.Cluster+": "+v.Clusters[wait.Cluster].Obstacles[wl.Name])
		}
	}
	message := fmt.Sprintf("Waiting for %s to admit the Workload.", strings.Join(slices.Sorted(slices.Values(wl.Nominated)), " or "))
	return explanation{v1alpha1.PhaseDispatching, reason, message}.adding(strings.Join(quotes, "; "))
}

// refusals returns the nominated workers that have a reason not to take the Workload. Losing sight of
// one does not withdraw what it said, so the stored ones then stand.
func (v *view) refusals() (waits []v1alpha1.WorkerWait, stored bool) {
	wl := v.workloadState()
	for _, name := range slices.Sorted(slices.Values(wl.Nominated)) {
		cluster, holder := v.Clusters[name], v.nameHolder(name)
		said := func(reason v1alpha1.Reason) bool {
			return slices.Contains(v.stored.WaitingFor, v1alpha1.WorkerWait{Cluster: name, Reason: reason})
		}
		switch {
		case said(v1alpha1.ReasonNameTakenOnWorker) && cluster.Link != Up, said(v1alpha1.ReasonNotAdmittedByWorker) && (cluster.Link != Up || !cluster.SeesWorkloads):
			return slices.Clone(v.stored.WaitingFor), true
		case holder != nil && !v.owns(holder):
			waits = append(waits, v1alpha1.WorkerWait{Cluster: name, Reason: v1alpha1.ReasonNameTakenOnWorker})
		case cluster.Link == Up && cluster.Obstacles[wl.Name] != "":
			waits = append(waits, v1alpha1.WorkerWait{Cluster: name, Reason: v1alpha1.ReasonNotAdmittedByWorker})
		}
	}
	return waits[:min(len(waits), maxWaits)], false
}
