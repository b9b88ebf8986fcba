package inventory

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/cause"
	"runhub.dev/runhub/spoke/internal/placement"
)

// This file follows the pods of every kind of job, for what interrupts them.

// TailRequest asks for the end of a container's log.
type TailRequest struct {
	// ID is the same for every request about one life of that container.
	ID  string
	Job *model.Job
	// Tail is filled in, except for the text of the log.
	Tail v1alpha1.Tail
	// Previous is true if the container is running again, so that its previous log is the one to read.
	Previous bool
}

// FollowTails registers wanted, which is called as soon as a log is worth keeping, and must not block.
// The logs of pods that failed before this call are asked for now, since they may still be there.
func (v *Inventory) FollowTails(wanted func(TailRequest)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.tailWanted = wanted
	for _, entry := range v.reports {
		for i := range entry.log {
			first := entry.log[i].First
			for _, pod := range entry.pods {
				if pod.Name == first.Pod && first.How != cause.Deleted && !pod.CreationTimestamp.After(first.At) {
					v.wantTail(entry, pod, first, entry.log[i].ID)
				}
			}
		}
	}
}

// ObservePod records an event about a pod that belongs to no JobSet. For a new pod, before is nil. For
// a deleted pod, after is nil.
func (v *Inventory) ObservePod(before, after *placement.Pod) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.notePod(before, after)
}

// reportsOf returns the jobs that a pod is a part of. There can be several: a JobSet's pod can also belong to an AppWrapper.
func (v *Inventory) reportsOf(pod *placement.Pod) (keys []ReportKey) {
	if key := (ReportKey{pod.Namespace, pod.JobUID}); pod.JobSetUID != "" {
		keys = append(keys, ReportKey{pod.Namespace, pod.JobSetUID})
	} else if v.reports[key] != nil {
		keys = append(keys, key)
	}
	for _, name := range []string{pod.Workload, v.byOwner[pod.UID]} {
		// A Workload has the same name each time that MultiKueue sends it, so a pod older than the Workload
		// does not belong to it.
		if wl := v.byName[types.NamespacedName{Namespace: pod.Namespace, Name: name}]; wl != nil && !pod.CreationTimestamp.Before(&wl.CreationTimestamp) {
			if key, found := v.reportOf[wl.jobKey()]; found && !slices.Contains(keys, key) && (keys == nil || v.reports[key].sighting.Kind != v.jobSet) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (v *Inventory) notePod(before, after *placement.Pod) {
	pod := after
	if after == nil {
		pod = before
	}
	keys := v.reportsOf(pod)
	for _, key := range v.reportsOfPod[pod.UID] { // Its Workload may be gone by now.
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	if delete(v.reportsOfPod, pod.UID); after != nil && len(keys) > 0 && keys[len(keys)-1].UID != pod.JobSetUID {
		v.reportsOfPod[pod.UID] = keys
	}
	for _, key := range keys {
		entry := v.entryFor(key)
		known := entry.pods[pod.UID]
		if entry.pods[pod.UID] = pod; after == nil {
			delete(entry.pods, pod.UID)
		}
		changed := v.noteStops(entry, pod)
		v.keepLeadersTail(entry, known, pod)
		v.dropIfEmpty(key, entry)
		if entry.sighting.Job != nil && (changed || after == nil || known == nil || known.Node != pod.Node || known.Trouble != nil || pod.Trouble != nil) {
			v.reportChanged(key, changed)
		}
	}
}

// noteStops adds a pod's stops to its job's interruptions, and reports whether they have changed by
// more than a plain deletion.
func (v *Inventory) noteStops(entry *reportEntry, pod *placement.Pod) (changed bool) {
	var stops []cause.Stop
	health := v.health[pod.Node]
	if since := health.LostSince(); !since.IsZero() && !pod.Finished() && !since.Before(pod.BoundAt) {
		stops = append(stops, cause.Stop{
			ID: model.Digest(string(pod.UID), since.String()), How: cause.Stranded, Began: pod.CreationTimestamp.Time, At: since,
			Restart: pod.Restart, Pod: pod.Name, Node: pod.Node,
		})
	}
	if pod.Trouble != nil {
		stops = append(stops, pod.Trouble.Stops...)
	}
	for _, stop := range stops {
		noted := v.note(entry, stop, stop.How == cause.Stranded && pod.Terminating && !pod.Disrupted)
		if changed = changed || noted.Changed && stop.How != cause.Deleted; noted.TailFor != "" {
			v.wantTail(entry, pod, stop, noted.TailFor)
		}
	}
	return changed
}

func (v *Inventory) note(entry *reportEntry, stop cause.Stop, leaving bool) cause.Noted {
	return entry.log.Note(stop, cause.Circumstances{Intervals: entry.sighting.Intervals, Health: v.health[stop.Node], Listed: stop.At.Before(v.startedAt), Leaving: leaving})
}

func (v *Inventory) wantTail(entry *reportEntry, pod *placement.Pod, stop cause.Stop, interruption string) {
	if stop.Container == "" {
		stop.Container = pod.Container
	}
	v.request(entry, TailRequest{ID: stop.ID, Previous: stop.Restarted, Tail: v1alpha1.Tail{
		Pod: pod.Name, Container: stop.Container, Occasion: v1alpha1.OccasionFailed, Interruption: interruption, At: *model.Stamp(stop.At),
	}})
}

// keepLeadersTail asks for the log of a pod that leads its job, when the pod succeeds or is told to
// stop. A pod that is told to stop is read at once, and again when it has stopped.
func (v *Inventory) keepLeadersTail(entry *reportEntry, before, pod *placement.Pod) {
	if !pod.LeadsJob || before == nil || before.Finished() || !pod.Bound() || pod.Disrupted {
		return
	}
	switch {
	case pod.Terminating && (!before.Terminating || pod.Finished()):
		v.wantLeadersTail(entry, pod, v1alpha1.OccasionStopped)
	case pod.Phase == corev1.PodSucceeded:
		v.wantLeadersTail(entry, pod, v1alpha1.OccasionSucceeded)
	}
}

func (v *Inventory) wantLeadersTail(entry *reportEntry, pod *placement.Pod, occasion v1alpha1.Occasion) {
	v.request(entry, TailRequest{ID: model.Digest(string(pod.UID), "leader"), Tail: v1alpha1.Tail{
		Pod: pod.Name, Container: pod.Container, Occasion: occasion, At: *model.Stamp(v.clock.Now()),
	}})
}

// request passes on only the tails that a hub may want.
func (v *Inventory) request(entry *reportEntry, request TailRequest) {
	if request.Job = entry.sighting.Job; request.Job != nil && (request.Job.Origin != "" || request.Job.ParentUID != "") {
		v.tailWanted(request)
	}
}

// noteHealth follows a change in what is wrong with a node.
func (v *Inventory) noteHealth(node string, signals []cause.Signal) {
	now, before := v.clock.Now(), v.health[node]
	health := before.After(signals, now)
	if slices.Equal(health, before) {
		return
	}
	v.health[node] = health
	newlyLost := !health.LostSince().Equal(before.LostSince())
	for key, entry := range v.reports {
		changed := entry.log.Revise(node, health, now)
		if newlyLost {
			for _, pod := range entry.pods {
				changed = pod.Node == node && v.noteStops(entry, pod) || changed
			}
		}
		if changed && entry.sighting.Job != nil {
			v.reportChanged(key, true)
		}
	}
}

// expireHealth forgets old signals, and the nodes that have been gone since cutoff.
func (v *Inventory) expireHealth(cutoff time.Time) {
	for node, health := range v.health {
		if v.health[node] = health.Recent(v.clock.Now()); len(v.health[node]) == 0 || v.nodes[node] == nil && health.LostSince().Before(cutoff) {
			delete(v.health, node)
		}
	}
}
