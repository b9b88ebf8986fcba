package notify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

const (
	// suspectWindow is how far back a node's interruptions count.
	suspectWindow = 7 * 24 * time.Hour
	// lateEvidence is how long after an interruption a change to its run still makes the nodes be ranked again.
	lateEvidence = 15 * time.Minute
	// The nodes are ranked soon after an interruption, but ranking takes at most a twentieth of the time. Without
	// interruptions they are still ranked every rankingInterval, since a node can also stop being a suspect.
	rankingPause, rankingShare, rankingInterval = 5 * time.Second, 20, time.Hour
	rankingTimeout                              = time.Minute
	// maxSuspects bounds a destination's state.
	maxSuspects = 100
)

// nodeWatch sends one event for each node that becomes a suspect.
type nodeWatch struct {
	*Notifier
	notBefore, latest time.Time
}

func (w *nodeWatch) step(ctx context.Context) {
	now := w.Clock.Now()
	wanting := slices.DeleteFunc(slices.Clone(w.couriers), func(c *courier) bool { return !slices.Contains(c.Destination.Events, config.SuspectNode) })
	if len(wanting) == 0 || w.current() == nil || now.Before(w.notBefore) || !w.nodesDue.Swap(false) && now.Before(w.latest) {
		return
	}
	if err := w.rank(ctx, wanting, now); err != nil { // The history and the manager report their own faults.
		w.nodesDue.Store(true)
	}
	w.notBefore, w.latest = now.Add(max(rankingPause, rankingShare*w.Clock.Since(now))), now.Add(rankingInterval)
}

// rank finds the suspect nodes. It stores a suspicion before queuing its event, since the event's ID derives from the
// stored time.
func (w *nodeWatch) rank(ctx context.Context, wanting []*courier, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, rankingTimeout)
	defer cancel()
	report, err := w.Archive.Nodes(ctx, model.Span{From: now.Add(-suspectWindow), To: now})
	if err != nil {
		return err
	}
	events := map[*courier][]Event{}
	if _, err := editStates(ctx, w.State, func(states map[string]state) {
		for _, c := range wanting {
			s := states[c.Name]
			s.Suspects, events[c] = c.suspicions(s, report.Items, now)
			states[c.Name] = s
		}
	}); err != nil {
		return err
	}
	for c, due := range events {
		for _, e := range due {
			c.put(e)
		}
	}
	return nil
}

// suspicions returns the suspects among some nodes, and the events of those that the destination has yet to hear of.
func (c *courier) suspicions(s state, nodes []usage.Node, now time.Time) (suspects map[string]suspicion, events []Event) {
	suspects = map[string]suspicion{}
	for i := range nodes {
		node, name := &nodes[i], nodes[i].Cluster+"/"+nodes[i].Name
		if !node.Suspect || len(suspects) == maxSuspects || c.Clusters != nil && !slices.Contains(c.Clusters, node.Cluster) {
			continue
		}
		known := s.Suspects[name]
		known.At = cmp.Or(known.At, node.LastAt)
		e := Event{ID: idOf(name, fmt.Sprint(known.At.Unix())), Type: config.SuspectNode, At: known.At, Due: known.At, Node: node}
		if known.Sent = known.Sent || c.wasSent(e.ID) || !s.wants(e, now); !known.Sent {
			events = append(events, e)
		}
		suspects[name] = known
	}
	return suspects, events
}
