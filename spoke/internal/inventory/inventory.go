// Package inventory indexes what the spoke's watches see, so that an event costs work in proportion
// to its Job, not to the cluster. It also carries the repair controller's findings to the reports.
package inventory

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/spoke/internal/cause"
	"runhub.dev/runhub/spoke/internal/placement"
)

// GroupKey identifies a group: all the Jobs that have had one name, and their pods. They share a job-key label.
type GroupKey struct{ Namespace, JobKey string }

// ReportKey identifies the subject of one report by its UID: a JobSet, or a copy of another kind.
type ReportKey struct {
	Namespace string
	UID       types.UID
}

// Inventory is safe for concurrent use. It shares its objects with the caches.
type Inventory struct {
	clock     clock.PassiveClock
	startedAt time.Time
	jobSet    schema.GroupKind
	// The Watch method sets these two fields.
	cluster  watch.Source
	caughtUp []<-chan struct{}

	mu         sync.Mutex
	groups     map[GroupKey]*group
	nodes      map[string]*Node
	nodesByKey map[string]int              // How many nodes have each label.
	podsByNode map[string]map[GroupKey]int // How many pods each group has on each node.
	claims     map[placement.Domain]map[types.UID]claim
	reports    map[ReportKey]*reportEntry
	reportOf   map[model.Key]ReportKey // The report of the latest job of each name.
	// health has only the nodes that have something wrong with them, or recently had.
	health map[string]cause.Health
	// reportsOfPod remembers the jobs of each pod that is not just a JobSet's, since the Workload that
	// links a pod to its job can be deleted before the pod.
	reportsOfPod map[types.UID][]ReportKey
	workloads
	// These are called with the lock held, and must not block.
	groupChanged  func(GroupKey)
	reportChanged func(key ReportKey, urgent bool)
	tailWanted    func(TailRequest)
}

type group struct {
	pods map[types.UID]*placement.Pod
	jobs map[types.UID]*jobEntry
}

type jobEntry struct {
	job     *placement.Job
	losses  placement.Losses
	domain  placement.Domain // The domain that the Job claims.
	noticed placement.Noticed
	// findings is meaningless until assessed.
	findings []placement.Finding
	assessed bool
}

// New returns an empty inventory.
func New(clock clock.PassiveClock) *Inventory {
	return &Inventory{
		clock: clock, groups: map[GroupKey]*group{}, nodes: map[string]*Node{}, nodesByKey: map[string]int{},
		podsByNode: map[string]map[GroupKey]int{}, claims: map[placement.Domain]map[types.UID]claim{}, reports: map[ReportKey]*reportEntry{},
		reportOf: map[model.Key]ReportKey{}, workloads: newWorkloads(),
		groupChanged: func(GroupKey) {}, reportChanged: func(ReportKey, bool) {}, tailWanted: func(TailRequest) {},
		startedAt: clock.Now().Truncate(time.Second), jobSet: kinds.JobSet().GroupKind(), health: map[string]cause.Health{}, reportsOfPod: map[types.UID][]ReportKey{},
	}
}

// FollowGroups calls changed for every group now, and later for each group that changes.
func (v *Inventory) FollowGroups(changed func(GroupKey)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.groupChanged = changed
	for key := range v.groups {
		changed(key)
	}
}

// Group is a snapshot of one GroupKey.
type Group struct {
	// Pods has the pods of all the Jobs that have had this name, sorted by name.
	Pods []*placement.Pod
	// Situations has one for each Job, without Neighbour, CappedUntil and Now.
	Situations []placement.Situation
}

// Group returns a snapshot.
func (v *Inventory) Group(key GroupKey) (snapshot Group) {
	v.mu.Lock()
	defer v.mu.Unlock()
	g := v.groups[key]
	if g == nil {
		return snapshot
	}
	snapshot.Pods = slices.SortedFunc(maps.Values(g.pods), func(a, b *placement.Pod) int { return cmp.Compare(a.Name, b.Name) })
	for _, entry := range g.jobs {
		s := placement.Situation{Job: entry.job, Nodes: v, Losses: entry.losses, Noticed: entry.noticed}
		s.SetPods(snapshot.Pods)
		if js := v.reports[jobSetOf(entry.job)]; js != nil && js.sighting.Job != nil {
			s.RepairPolicy = js.sighting.RepairPolicy
		}
		snapshot.Situations = append(snapshot.Situations, s)
	}
	return snapshot
}

// Label implements placement.Nodes.
func (v *Inventory) Label(node, key string) (value string, known bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if found := v.nodes[node]; found != nil {
		return found.Labels[key], true
	}
	return "", false
}

// AnyHas implements placement.Nodes.
func (v *Inventory) AnyHas(key string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.nodesByKey[key] > 0
}

// SetPod records a pod's new state. Before is nil for a new pod, and after for a deleted one.
func (v *Inventory) SetPod(before, after *placement.Pod) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.notePod(before, after)
	if before != nil {
		v.editGroup(groupOfPod(before), func(g *group) {
			before = cmp.Or(g.pods[before.UID], before) // A deletion brings the final state, not the one that was counted.
			delete(g.pods, before.UID)
			if entry := g.jobs[before.JobUID]; entry != nil && before.Live() && (after == nil || !after.Live()) {
				v.noteEnd(entry, before, after)
			}
		})
		v.countOnNode(before, -1)
	}
	if after != nil {
		v.editGroup(groupOfPod(after), func(g *group) { g.pods[after.UID] = after })
		v.countOnNode(after, +1)
	}
}

// noteEnd counts a Job's lost pods as the Job controller does, since that count sets how long the
// controller waits to replace them.
func (v *Inventory) noteEnd(entry *jobEntry, before, after *placement.Pod) {
	switch {
	case after != nil && after.Phase == corev1.PodSucceeded:
		entry.losses = placement.Losses{}
	case before.Tracked:
		entry.losses = placement.Losses{Count: entry.losses.Count + 1, LastAt: v.clock.Now()}
	}
}

func (v *Inventory) countOnNode(pod *placement.Pod, delta int) {
	if !pod.Bound() || pod.TopologyKey == "" {
		return
	}
	if v.podsByNode[pod.Node] == nil {
		v.podsByNode[pod.Node] = map[GroupKey]int{}
	}
	if count(v.podsByNode[pod.Node], groupOfPod(pod), delta); len(v.podsByNode[pod.Node]) == 0 {
		delete(v.podsByNode, pod.Node)
	}
}

// SetJob records a Job's new state, as SetPod does a pod's.
func (v *Inventory) SetJob(before, after *placement.Job) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if before != nil && (after == nil || GroupOf(after) != GroupOf(before) || jobSetOf(after) != jobSetOf(before)) {
		v.editGroup(GroupOf(before), func(g *group) {
			if entry := g.jobs[before.UID]; entry != nil {
				v.unclaim(entry)
			}
			delete(g.jobs, before.UID)
		})
		v.editReport(jobSetOf(before), false, func(js *reportEntry) { delete(js.jobs, before.UID) })
	}
	if after != nil {
		v.editGroup(GroupOf(after), func(g *group) {
			if g.jobs[after.UID] == nil {
				g.jobs[after.UID] = &jobEntry{}
				v.editReport(jobSetOf(after), false, func(js *reportEntry) { js.jobs[after.UID] = g.jobs[after.UID] })
			}
			g.jobs[after.UID].job = after
		})
		if after.TimedOut != nil && (before == nil || before.TimedOut == nil) {
			v.editReport(jobSetOf(after), true, func(js *reportEntry) { v.note(js, *after.TimedOut, false) })
		}
	}
}

// SetNode records a node's new state, as SetPod does a pod's.
func (v *Inventory) SetNode(before, after *Node) {
	v.mu.Lock()
	defer v.mu.Unlock()
	name := cmp.Or(after, before).Name
	before = v.nodes[name] // Use the state that was counted in nodesByKey.
	if v.nodes[name] = after; after == nil {
		delete(v.nodes, name)
		v.noteHealth(name, cause.Vanished(before != nil && cause.IsSpot(before.Labels)))
	} else {
		v.noteHealth(name, after.Signals)
	}
	if before != nil && after != nil && maps.Equal(before.Labels, after.Labels) {
		return
	}
	for delta, node := range map[int]*Node{-1: before, +1: after} {
		for key := range cmp.Or(node, &Node{}).Labels {
			count(v.nodesByKey, key, delta)
		}
	}
	for key := range v.podsByNode[name] {
		v.groupChanged(key)
	}
}

func (v *Inventory) editGroup(key GroupKey, change func(*group)) {
	g := v.groups[key]
	if g == nil {
		g = &group{pods: map[types.UID]*placement.Pod{}, jobs: map[types.UID]*jobEntry{}}
		v.groups[key] = g
	}
	if change(g); len(g.pods)+len(g.jobs) == 0 {
		delete(v.groups, key)
	}
	v.groupChanged(key)
}

func count[Key comparable](counts map[Key]int, key Key, delta int) {
	if counts[key] += delta; counts[key] == 0 {
		delete(counts, key)
	}
}

// GroupOf returns a Job's group.
func GroupOf(job *placement.Job) GroupKey    { return GroupKey{job.Namespace, job.JobKey} }
func groupOfPod(pod *placement.Pod) GroupKey { return GroupKey{pod.Namespace, pod.JobKey} }
func jobSetOf(job *placement.Job) ReportKey  { return ReportKey{job.Namespace, job.JobSetUID} }
