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

// The parts. Which hub is the leader is looked up when a fault begins.
const (
	APIServer Part = "API server"

	// These count as the manager's.
	Leader      Part = "leader"
	Standby     Part = "standby"
	LeaderLink  Part = "leader's link"
	StandbyLink Part = "standby's link"

	// These are a worker's.
	Spoke     Part = "spoke"
	HubLinks  Part = "both hubs' links"
	KueueLink Part = "Kueue's link"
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
		add(Leader, Kill, Kill, Kill, Kill, Kill)
		add(Standby, Kill)
		add(LeaderLink, Cut, Hang)
		add(StandbyLink, Cut)
	} else {
		add(Spoke, Kill, Kill)
		add(HubLinks, Cut, Hang)
		add(KueueLink, Cut, Hang)
	}
	return faults
}

// drawFaults gives each cluster a stream of its own, so the faults of different clusters overlap.
func drawFaults(seed uint64, duration time.Duration) (faults []Fault) {
	for i, cluster := range clusters() {
		faults = append(faults, deal(rand.New(rand.NewPCG(seed, uint64(2+i))), cluster, duration)...)
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.At, b.At) })
	return faults
}

// deal goes through whole decks, so that ten minutes hold each fault at least once.
func deal(r *rand.Rand, cluster string, duration time.Duration) (faults []Fault) {
	for at := time.Duration(0); ; {
		next := deck(cluster)
		r.Shuffle(len(next), func(i, j int) { next[i], next[j] = next[j], next[i] })
		for _, fault := range next {
			if at = max(at, earliest(fault, faults)) + between(r, time.Second, 6*time.Second); at >= duration {
				return faults
			}
			fault.At, fault.Lasts = at, drawLength(r, fault.Part)
			faults = append(faults, fault)
		}
	}
}

func drawLength(r *rand.Rand, part Part) time.Duration {
	// On both sides of Kueue's 10 s for a lost worker, and of the Leases' 15 s.
	least, most := time.Second, 25*time.Second
	if part == Leader {
		least = headStart
	}
	if part == APIServer {
		most = 5 * time.Second // Its start-up adds to that.
	}
	return between(r, least, most)
}
