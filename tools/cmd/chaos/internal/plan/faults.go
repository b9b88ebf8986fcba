package plan

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

// Manager is the manager's name in the sandbox.
const Manager = "manager"

// Part is a kind of thing that can break.
type Part string

// The parts.
const (
	APIServer Part = "API server"

	// These count as the manager's.
	Hub         Part = "hub"
	ManagerLink Part = "hub's link to the manager"

	// These are a worker's.
	Spoke      Part = "spoke"
	WorkerLink Part = "hub's link to the worker"
	KueueLink  Part = "Kueue's link"
)

// Harm is how a part breaks.
type Harm string

// A process is killed, and a link is cut or hung.
const (
	Kill Harm = "killed"
	Cut  Harm = "cut"
	Hang Harm = "hung"
)

// Fault is the outage of one part of one cluster.
type Fault struct {
	Cluster   string
	Part      Part
	Harm      Harm
	At, Lasts time.Duration
}

func (f Fault) String() string { return f.Cluster + ": " + string(f.Part) + " " + string(f.Harm) }

func clusters() []string { return []string{Manager, "worker-a", "worker-b"} }

// deck returns every fault of a cluster, with no times. Those that are to be common are repeated.
func deck(cluster string) (faults []Fault) {
	add := func(part Part, harms ...Harm) {
		for _, harm := range harms {
			faults = append(faults, Fault{Cluster: cluster, Part: part, Harm: harm})
		}
	}
	add(APIServer, Kill)
	if cluster == Manager {
		add(Hub, Kill, Kill, Kill, Kill, Kill)
		add(ManagerLink, Cut, Hang)
	} else {
		add(Spoke, Kill, Kill)
		add(WorkerLink, Cut, Hang)
		add(KueueLink, Cut, Hang)
	}
	return faults
}

// drawFaults deals each cluster whole decks, so that ten minutes hold each fault at least once. The cluster
// whose last fault began first is dealt the next, so the faults of different clusters overlap.
func drawFaults(seed uint64, duration time.Duration) (faults []Fault) {
	r, hands, lastAt := rand.New(rand.NewPCG(seed, 2)), map[string][]Fault{}, map[string]time.Duration{}
	for {
		cluster := slices.MinFunc(clusters(), func(a, b string) int { return cmp.Compare(lastAt[a], lastAt[b]) })
		if lastAt[cluster] >= duration {
			break
		}
		if len(hands[cluster]) == 0 {
			hand := deck(cluster)
			r.Shuffle(len(hand), func(i, j int) { hand[i], hand[j] = hand[j], hand[i] })
			hands[cluster] = hand
		}
		fault := hands[cluster][0]
		fault.At, fault.Lasts = max(lastAt[cluster], earliest(fault, faults))+between(r, time.Second, 6*time.Second), drawLength(r, fault.Part)
		hands[cluster], lastAt[cluster], faults = hands[cluster][1:], fault.At, append(faults, fault)
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.At, b.At) })
	return slices.DeleteFunc(faults, func(f Fault) bool { return f.At >= duration })
}

func drawLength(r *rand.Rand, part Part) time.Duration {
	// On both sides of Kueue's 10 s for a lost worker, and of the Leases' 15 s.
	least, most := time.Second, 25*time.Second
	if part == Hub {
		least, most = 15*time.Second, 45*time.Second // Long enough for JobSets to come, run and go.
	}
	if part == APIServer {
		most = 5 * time.Second // Its start-up adds to that.
	}
	return between(r, least, most)
}
