package usage

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// falseAlarms is the accepted chance that application errors alone make some node a suspect, in a fleet
// whose nodes are all alike.
const falseAlarms = 0.05

// NodeReport ranks the nodes on which interruptions began.
type NodeReport struct {
	model.Span `json:",inline"`
	Items      []Node `json:"items"`
	// Nodes counts the nodes that ran anything or are among the Items.
	Nodes int `json:"nodes"`
	Completeness
}

// Node is one node's record.
type Node struct {
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
	Suspect bool   `json:"suspect"`
	// Interruptions counts the interruptions that began on the node, and Expected is how many it would have at
	// the fleet's rate.
	Interruptions int                    `json:"interruptions"`
	Expected      float64                `json:"expected"`
	Causes        map[v1alpha1.Cause]int `json:"causes"`
	// Runs and Users count the runs and the users that were interrupted. A namespace stands in for a user who is unknown.
	Runs  int `json:"runs"`
	Users int `json:"users"`
	// RunHours is how long runs had pods on the node, summed over the runs.
	RunHours float64   `json:"runHours"`
	LastAt   time.Time `json:"lastAt"`
	// Problem is the last thing that was found wrong with the node.
	Problem string `json:"problem,omitempty"`
}

// NodeTally adds up runs one at a time.
type NodeTally struct {
	Window model.Span
	Now    time.Time
	// Uses has the nodes of each copy.
	Uses map[types.UID][]spoke.NodeUse

	nodes map[nodeKey]*nodeRecord
	// crashedOn has, for each job's name, the nodes on which its program failed.
	crashedOn map[jobName]sets.Set[nodeKey]
	unplaced  int
}

type (
	nodeKey struct{ cluster, name string }
	jobName struct{ namespace, name string }
	hit     struct {
		job       jobName
		run, user string
		cause     v1alpha1.Cause
	}
	nodeRecord struct {
		Node
		hits      sets.Set[hit]
		problemAt time.Time
		// undated are the runs whose interruption may have come later than LastAt.
		undated []types.NamespacedName
	}
)

func (t *NodeTally) node(key nodeKey) *nodeRecord {
	if t.nodes == nil {
		t.nodes, t.crashedOn = map[nodeKey]*nodeRecord{}, map[jobName]sets.Set[nodeKey]{}
	}
	if t.nodes[key] == nil {
		t.nodes[key] = &nodeRecord{Node: Node{Cluster: key.cluster, Name: key.name, Causes: map[v1alpha1.Cause]int{}}, hits: sets.New[hit]()}
	}
	return t.nodes[key]
}

// Add counts a run.
func (t *NodeTally) Add(s *Sheet) {
	placed := make([]bool, len(s.Attempts))
	for entry := range s.Within(t.Window) {
		if entry.Attempt < 0 {
			continue
		}
		place := s.Attempts[entry.Attempt]
		if entry.Node != "" {
			t.addInterruption(s, nodeKey{place.Cluster, entry.Node}, entry)
		}
		if !entry.Holds() {
			continue
		}
		uses := t.Uses[place.Copy]
		if !placed[entry.Attempt] && (len(uses) == 0 || len(uses) == spoke.MaxNodes) {
			t.unplaced++
		}
		placed[entry.Attempt] = true
		for _, use := range uses {
			end := model.Earlier(cmp.Or(model.TimeOf(use.Until), t.Now), t.Window.To)
			if hours, found := entry.HoursIn(model.Span{From: model.Later(use.From.Time, t.Window.From), To: end}); found {
				t.node(nodeKey{place.Cluster, use.Name}).RunHours += hours
			}
		}
	}
}

// addInterruption counts a crash loop once, since only the node of its last crash is known.
func (t *NodeTally) addInterruption(s *Sheet, key nodeKey, stop *model.Entry) {
	node, job := t.node(key), jobName{s.Namespace, s.Job}
	node.Interruptions++
	node.Causes[stop.Cause]++
	node.hits.Insert(hit{job, s.Name, cmp.Or(s.User, "namespace "+s.Namespace), stop.Cause})
	if stop.From.After(node.LastAt) {
		node.undated = nil
	}
	if n := len(s.Payers); n > 0 && !stop.From.Before(node.LastAt) && !stop.From.Add(time.Second).Before(s.Payers[n-1].To) {
		node.undated = append(node.undated, types.NamespacedName{Namespace: s.Namespace, Name: s.Name})
	}
	if node.LastAt = model.Later(node.LastAt, stop.From).UTC(); stop.NodeProblem != "" && stop.From.After(node.problemAt) {
		node.Problem, node.problemAt = stop.NodeProblem, stop.From
	}
	if stop.Cause == v1alpha1.CauseApplicationError {
		t.crashedOn[job] = sets.New(key).Union(t.crashedOn[job])
	}
}

// Undated returns the runs that Date has to be given, after the last Add. A sheet dates an interruption no later than
// a second before its run's end, so that a window which ends with the run counts it. Only the run has the true time.
func (t *NodeTally) Undated() sets.Set[types.NamespacedName] {
	runs := sets.New[types.NamespacedName]()
	for _, node := range t.nodes {
		runs.Insert(node.undated...)
	}
	return runs
}

// Date gives each node whose last interruption was of this run the time that the run's timeline shows.
func (t *NodeTally) Date(run *v1alpha1.MLRun) {
	name := types.NamespacedName{Namespace: run.Namespace, Name: run.Name}
	for i := range run.Status.Attempts {
		a := &run.Status.Attempts[i]
		for j := range a.Interruptions {
			stop := &a.Interruptions[j]
			if node := t.nodes[nodeKey{placeOf(run, a).Cluster, stop.Node}]; node != nil && slices.Contains(node.undated, name) {
				node.LastAt = model.Later(node.LastAt, stop.Last()).UTC()
			}
		}
	}
}

// isFault reports whether a cause points at the node itself. A drain or a shutdown is somebody's decision.
func isFault(cause v1alpha1.Cause) bool {
	return cause == v1alpha1.CauseHardwareFault || cause == v1alpha1.CauseNodeLost || cause == v1alpha1.CauseNodePressure
}

// telling reports whether an interruption may be the node's fault. An application error counts only if the
// job crashed on no other node, since otherwise the job itself is broken.
func (t *NodeTally) telling(h hit) bool {
	return isFault(h.cause) || h.cause == v1alpha1.CauseApplicationError && len(t.crashedOn[h.job]) == 1
}

// distinct counts the different runs and users among the node's interruptions for which fits is true.
func (n *nodeRecord) distinct(fits func(hit) bool) (runs, users int) {
	runNames, userNames := sets.New[jobName](), sets.New[string]()
	for h := range n.hits {
		if fits(h) {
			runNames.Insert(jobName{h.job.namespace, h.run})
			userNames.Insert(h.user)
		}
	}
	return len(runNames), len(userNames)
}

// Report puts suspects first, and then the nodes with the most interruptions beyond their share.
func (t *NodeTally) Report(omissions ...Omission) NodeReport {
	if t.unplaced > 0 {
		omissions = append(slices.Clip(omissions), Omission{Reason: OmissionNodes, Message: fmt.Sprintf(
			"The nodes of %d attempts are missing or incomplete: no spoke of this release saw their pods, or they had more than %d nodes.", t.unplaced, spoke.MaxNodes)})
	}
	var hours, interruptions, tellingRuns float64
	for _, n := range t.nodes {
		runs, _ := n.distinct(t.telling)
		hours, interruptions, tellingRuns = hours+n.RunHours, interruptions+float64(n.Interruptions), tellingRuns+float64(runs)
	}
	report := NodeReport{Span: t.Window, Items: []Node{}, Nodes: len(t.nodes), Completeness: Lacking(omissions...)}
	for _, n := range t.nodes {
		if n.Interruptions == 0 {
			continue
		}
		n.Runs, n.Users = n.distinct(func(hit) bool { return true })
		n.Expected = share(interruptions, n.RunHours, hours)
		_, faultedUsers := n.distinct(func(h hit) bool { return isFault(h.cause) })
		// Programs fail on every node, so their errors count only if this node has far more of them than the other nodes.
		runs, users := n.distinct(t.telling)
		unlikely := atLeast(runs, share(tellingRuns-float64(runs), n.RunHours, hours-n.RunHours)) < falseAlarms/float64(len(t.nodes))
		n.Suspect = faultedUsers > 1 || users > 1 && unlikely
		report.Items = append(report.Items, n.Node)
	}
	slices.SortFunc(report.Items, func(a, b Node) int {
		if a.Suspect != b.Suspect {
			return map[bool]int{true: -1, false: 1}[a.Suspect]
		}
		return cmp.Or(cmp.Compare(float64(b.Interruptions)-b.Expected, float64(a.Interruptions)-a.Expected), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name))
	})
	return report
}

func share(count, hours, allHours float64) float64 {
	if allHours <= 0 {
		return 0
	}
	return count * hours / allHours
}

// atLeast returns the chance of n or more events in a Poisson distribution with the expected mean.
func atLeast(n int, expected float64) float64 {
	if expected == 0 {
		return float64(1 - min(n, 1))
	}
	fewer := 0.0
	for k := range n {
		logFactorial, _ := math.Lgamma(float64(k + 1))
		fewer += math.Exp(float64(k)*math.Log(expected) - expected - logFactorial)
	}
	return 1 - fewer
}
