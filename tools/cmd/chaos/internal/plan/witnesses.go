package plan

import "time"

// There is one hub, and nothing watches the manager while that is down or cut off. What runhub promises
// then rests on the spokes, so no two faults take both the hub's sight of a worker and its spoke. The
// restart of a worker's API server does that by itself, and nothing is deleted there until they are back.
const (
	// Recovery is how long after a fault is mended its witness counts again. In that time a new
	// process lists every cluster, and the other witness writes down what it alone has seen.
	Recovery = 15 * time.Second
	// Relist is how long after a worker's restarted API server is ready nothing is deleted there. The
	// server cannot replay what a watch missed, so only what lasts until the next list is seen.
	Relist = 15 * time.Second
	// serverStart is about how long an API server takes to be ready. The trial waits for the real thing.
	serverStart = 5 * time.Second
)

// Clash reports whether one of two faults has to wait until Recovery after the other is mended.
func Clash(a, b Fault) bool {
	switch {
	case a.Cluster != b.Cluster:
		return a.Part == Spoke && b.Cluster == Manager || b.Part == Spoke && a.Cluster == Manager
	case a.Part == b.Part:
		return true
	case a.Cluster == Manager:
		return false
	case a.Part == APIServer, b.Part == APIServer:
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
