package placement

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
)

const (
	// patience is how long a pod may be stuck before that is a problem. Caches catch up, and
	// followers are created, well within it.
	patience = 10 * time.Second
	// maxJobName is the longest Job name that the Job controller does not truncate in the name of the leader pod.
	maxJobName = 55
)

// explain finds why pods are stuck where no deletion would help.
func (d *deliberation) explain() {
	live := filter(d.Pods, (*Pod).Live)
	if i := slices.IndexFunc(live, func(p *Pod) bool { return p.Trouble != nil && p.Trouble.BadImage != "" }); i >= 0 {
		d.find(v1alpha1.ImagePullFailed, false, "The image %q cannot be pulled. Check its name and tag, and the nodes' access to its registry.", live[i].Trouble.BadImage)
	}
	exclusive := d.Job.TopologyKey != "" && !d.Job.Exempt
	if exclusive && !d.Job.Indexed {
		d.find(v1alpha1.NonIndexedJob, false, "Exclusive placement needs a leader, so JobSet refuses every pod of a NonIndexed Job. Submit it with completionMode: Indexed.")
		return
	}
	if exclusive && d.explainLeader(live) {
		return
	}
	d.explainUnschedulable(live, exclusive)
	if d.missingPods() {
		d.explainMissingPods(live, exclusive)
	}
}

// explainLeader reports whether the leader's trouble accounts for all the rest.
func (d *deliberation) explainLeader(live []*Pod) bool {
	key := model.Clip(d.Job.TopologyKey, maxQuote/2)
	leaders := filter(live, func(p *Pod) bool { return p.Leader })
	switch {
	case len(leaders) > 1:
		d.find(v1alpha1.SeveralLeaders, !d.lasted("leaders", patience), "The Job has several live pods of index 0, so its domain is unclear. Delete all but one.")
	case len(leaders) == 0:
		return false
	case leaders[0].Bound() && d.Verdict.Leader != nil && d.Verdict.Domain.Value == "":
		d.find(v1alpha1.UnknownDomain, !d.lasted("domain", patience),
			"The leader's node %s is gone, or has no value for %s, so nothing can be judged. Label the node, or delete the leader.", leaders[0].Node, key)
	case leaders[0].Bound():
		return false
	case !unschedulable(leaders[0]):
	case !d.Nodes.AnyHas(d.Job.TopologyKey):
		d.find(v1alpha1.UnknownTopologyKey, !d.stuck(leaders[0]),
			"No node has the label %q, so the leader cannot be scheduled. Correct the annotation %s, unless such nodes are yet to be added.", key, jobset.ExclusiveKey)
	case d.explainLeftovers(!d.stuck(leaders[0])):
	case d.Verdict.Domain.Value != "":
		d.find(v1alpha1.LeaderUnschedulable, !d.stuck(leaders[0]), "The new leader has to join its followers in %s, and cannot (%s). Make room there, or restart the Job.",
			d.domainText(), leaders[0].Trouble.Unschedulable)
	default:
		d.find(v1alpha1.LeaderUnschedulable, !d.stuck(leaders[0]), "No free value of %s has room for the leader (%s). Add nodes, or wait for another Job to end.",
			key, leaders[0].Trouble.Unschedulable)
	}
	return true
}

func (d *deliberation) explainUnschedulable(live []*Pod, exclusive bool) {
	i := slices.IndexFunc(live, func(p *Pod) bool { return unschedulable(p) && !slices.Contains(d.Verdict.Unbound, p) })
	switch {
	case i < 0:
	case exclusive && d.Verdict.Leader != nil && live[i].Pinned:
		d.find(v1alpha1.DomainTooSmall, !d.stuck(live[i]), "The leader chose %s, where its followers do not fit (%s). Add nodes there, or select only pools that are large enough.",
			d.domainText(), live[i].Trouble.Unschedulable)
	default:
		d.find(v1alpha1.PodsUnschedulable, !d.stuck(live[i]), "Pods cannot be scheduled (%s). Check their requests and selectors against the nodes.", live[i].Trouble.Unschedulable)
	}
}

// explainMissingPods covers pods that JobSet's webhook, or anything else, refuses.
func (d *deliberation) explainMissingPods(live []*Pod, exclusive bool) {
	tentative := !d.lasted("missing", patience) || !d.reached(d.Losses.replacedAt().Add(patience))
	finishedLeader := slices.IndexFunc(d.Pods, func(p *Pod) bool { return p.Leader && p.Finished() && !p.Terminating })
	hasLeader := slices.ContainsFunc(live, func(p *Pod) bool { return p.Leader })
	switch {
	case exclusive && finishedLeader >= 0 && d.Pods[finishedLeader].Phase == corev1.PodSucceeded:
		d.find(v1alpha1.RetainedLeader, tentative,
			"The leader %s has succeeded, and JobSet may refuse followers without a live one. Keep index 0 running until the others are done.", d.Pods[finishedLeader].Name)
	case exclusive && finishedLeader >= 0 && hasLeader:
		// A Job's pod has a random suffix, so on any other cluster this command finds nothing to delete.
		d.find(v1alpha1.RetainedLeader, tentative,
			"JobSet up to v0.12 counts the failed leader as a second one, and refuses followers. Remove it: kubectl delete pod -n %s %s", d.Job.Namespace, d.Pods[finishedLeader].Name)
	case exclusive && hasLeader && d.explainLeftovers(tentative):
	case exclusive && hasLeader && len(d.Job.Name) > maxJobName:
		d.find(v1alpha1.JobNameTooLong, tentative, "JobSet cannot find the leader of a Job whose name has over %d characters, and refuses followers. Use a shorter name.", maxJobName)
	default:
		d.find(v1alpha1.PodsNotCreated, tentative, "The Job has fewer pods than it should. If it is not backing off after failures, something refuses them, "+
			"such as a quota or JobSet's webhook being down. See: kubectl events -n %s --for job/%s", d.Job.Namespace, d.Job.Name)
	}
}

func (d *deliberation) explainLeftovers(tentative bool) bool {
	i := slices.IndexFunc(d.Leftovers, (*Pod).Live)
	if i >= 0 {
		d.find(v1alpha1.LeftoverPods, tentative,
			"Pods of an earlier Job of this name, such as %s, still run. They draw the leader to their domain, and can block its followers. Delete them.", d.Leftovers[i].Name)
	}
	return i >= 0
}

func unschedulable(p *Pod) bool {
	return !p.Bound() && p.Trouble != nil && p.Trouble.Unschedulable != ""
}

func (d *deliberation) stuck(p *Pod) bool { return d.reached(p.Trouble.UnschedulableAt.Add(patience)) }
