package plan

import "time"

// The hub can record only what somebody saw, and lived to write down. A cluster has two such
// witnesses: the manager has the leader and the standby, and a worker has the hubs and its spoke. A
// standby's own sight of a worker adds none, since it writes nothing while the leader is well.
//
// So no two faults take both witnesses of a cluster. The restart of an API server does that by
// itself, and nothing is deleted there until they are back.

const (
	// Recovery is how long after a fault is mended its witness counts again. In that time a new
	// process lists every cluster, and the other witness writes down what it alone has seen.
	Recovery = 15 * time.Second
	// Relist is how long after a restarted API server is ready nothing is deleted on its cluster. The
	// server cannot replay what a watch missed, so only what lasts until the next list is seen.
	Relist = 15 * time.Second
	// headStart is the least that a killed leader stays down. Its successor would otherwise race the
	// standby for the Lease, and might win it without knowing what happened in between. A candidate
	// looks at the Lease every 4.4 s or sooner: once to see the last renewal, and once to take it.
	headStart = 10 * time.Second
	// serverStart is about how long an API server takes to be ready. The trial waits for the real thing.
	serverStart = 5 * time.Second
)

// Clash reports whether one of two faults has to wait until Recovery after the other is mended.
func Clash(a, b Fault) bool {
	switch {
	case a.Cluster != b.Cluster:
		return false
	case a.Part == b.Part, a.Part == APIServer, b.Part == APIServer:
		return true // A worker's restart holds Kueue's link too, since Kueue deletes copies.
	}
	return a.Part != KueueLink && b.Part != KueueLink // Every other fault takes a witness.
}

// earliest returns when a fault may begin, after those before it.
func earliest(fault Fault, before []Fault) (at time.Duration) {
	for _, other := range before {
		if Clash(fault, other) {
			at = max(at, other.mendedAt()+Recovery)
		}
	}
	return at
}

func (f Fault) mendedAt() time.Duration {
	if f.Part == APIServer {
		return f.At + f.Lasts + serverStart + Relist
	}
	return f.At + f.Lasts
}
