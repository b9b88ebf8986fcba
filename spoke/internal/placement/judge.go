package placement

import (
	"slices"
	"time"
)

// Nodes answers questions about node labels.
type Nodes interface {
	// Label returns a node's value for a key, which is empty if it has none, and whether the node is known.
	Label(node, key string) (value string, known bool)
	// AnyHas reports whether some node has the key.
	AnyHas(key string) bool
}

// Domain is a place that one Job may have to itself. Jobs of another priority may share it, so that
// they can preempt each other.
type Domain struct {
	Key, Value string
	Priority   int32
}

// Verdict is where a Job is, and which of its pods are elsewhere.
type Verdict struct {
	// Leader is the one live, bound leader, if there is exactly one.
	Leader *Pod
	// Domain is where the Job is, and has an empty Value if that is unknown. Without a leader, it is the
	// domain that all the bound followers share. Since is when the Job came there.
	Domain Domain
	Since  time.Time
	// Unbound and Bound are the offenders: the misplaced followers without a node, and those with a node.
	Unbound, Bound []*Pod
}

// Judge finds the misplaced pods, or offenders, among one Job's pods. When in doubt, it does not count a pod as misplaced.
func Judge(job *Job, pods []*Pod, nodes Nodes) Verdict {
	// If something else places even one of the pods, the spoke leaves the whole Job alone.
	if job.Exempt || slices.ContainsFunc(pods, func(p *Pod) bool { return p.Exempt }) {
		return Verdict{}
	}
	live := filter(pods, func(p *Pod) bool { return p.Live() && p.TopologyKey != "" })
	leaders := filter(live, func(p *Pod) bool { return p.Leader })
	followers := filter(live, func(p *Pod) bool { return !p.Leader })
	switch {
	case len(leaders) > 1:
		return Verdict{}
	case len(leaders) == 0 || !leaders[0].Bound():
		return judgeLeaderless(job, pods, followers, nodes)
	}

	leader := leaders[0]
	verdict := Verdict{Leader: leader, Domain: domainOf(leader, nodes), Since: leader.BoundAt}
	if verdict.Domain.Value == "" {
		return verdict
	}
	for _, follower := range followers {
		if follower.TopologyKey != leader.TopologyKey {
			continue
		}
		// A bound pod is judged by its node's label, not by its selector, which is stale once the node pool has been renamed.
		switch value, known := nodes.Label(follower.Node, leader.TopologyKey); {
		case !follower.Bound():
			if follower.Pinned && follower.Pin != verdict.Domain.Value {
				verdict.Unbound = append(verdict.Unbound, follower)
			}
		case !known:
		case value != verdict.Domain.Value:
			verdict.Bound = append(verdict.Bound, follower)
		case follower.BoundAt.Before(verdict.Since): // The leader is a replacement.
			verdict.Since = follower.BoundAt
		}
	}
	return verdict
}

func judgeLeaderless(job *Job, pods, followers []*Pod, nodes Nodes) Verdict {
	// With no pod bound, nothing ties the next leader to the last leader's domain, so the followers pinned there could bind
	// apart from it. A finished pod counts as bound: while that pod is kept, JobSet may refuse to replace the followers.
	if !slices.ContainsFunc(pods, func(p *Pod) bool { return p.Bound() && !p.Terminating }) {
		return Verdict{Unbound: filter(followers, func(p *Pod) bool { return p.Pinned && (job.TemplatePin == "" || p.Pin != job.TemplatePin) })}
	}
	var verdict Verdict
	for i, follower := range filter(followers, (*Pod).Bound) {
		if domain := domainOf(follower, nodes); i == 0 {
			verdict.Domain, verdict.Since = domain, follower.BoundAt
		} else if domain != verdict.Domain {
			return Verdict{}
		} else if follower.BoundAt.Before(verdict.Since) {
			verdict.Since = follower.BoundAt
		}
	}
	return verdict
}

func domainOf(pod *Pod, nodes Nodes) Domain {
	value, _ := nodes.Label(pod.Node, pod.TopologyKey)
	return Domain{Key: pod.TopologyKey, Value: value, Priority: pod.Priority}
}

func filter(pods []*Pod, keep func(*Pod) bool) (kept []*Pod) {
	for _, pod := range pods {
		if keep(pod) {
			kept = append(kept, pod)
		}
	}
	return kept
}
