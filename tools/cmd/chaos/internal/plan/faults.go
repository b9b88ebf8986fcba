package plan

import (
	"math/rand/v2"
	"time"
)

// Manager is the manager's name in the sandbox.
const Manager = "manager"

// Part is a kind of thing that can break.
type Part string

// The parts.
const (
	Hub       Part = "hub"
	Spoke     Part = "spoke"
	APIServer Part = "API server"
	HubLink   Part = "hub's link"
	KueueLink Part = "Kueue's link"
)

// Target is one thing that can break. The hub counts as the manager's.
type Target struct {
	Part    Part
	Cluster string
}

func (t Target) String() string { return string(t.Part) + " (" + t.Cluster + ")" }

// MarshalText lets a Target be a key in JSON.
func (t Target) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Harm is how a target breaks.
type Harm string

// A process is killed, and a link is cut or hung.
const (
	Kill Harm = "killed"
	Cut  Harm = "cut"
	Hang Harm = "hung"
)

// Fault is one target's outage. Those of different targets overlap.
type Fault struct {
	Target
	Harm      Harm
	At, Lasts time.Duration
}

// deck returns every blow, each a set of faults that begin together.
func deck() [][]Fault {
	hub := Fault{Target: Target{Hub, Manager}, Harm: Kill}
	blows, blackout := [][]Fault{{hub}, {hub}}, []Fault{hub}
	add := func(part Part, cluster string, harms ...Harm) {
		for _, harm := range harms {
			blows = append(blows, []Fault{{Target: Target{part, cluster}, Harm: harm}})
		}
	}
	for _, cluster := range []string{Manager, "worker-a", "worker-b"} {
		add(APIServer, cluster, Kill)
		add(HubLink, cluster, Cut, Hang)
		if cluster != Manager {
			add(Spoke, cluster, Kill)
			add(KueueLink, cluster, Cut, Hang)
			blackout = append(blackout, Fault{Target: Target{Spoke, cluster}, Harm: Kill})
		}
	}
	return append(blows, blackout)
}

// drawFaults deals whole decks, so that ten minutes hold each blow at least once.
func drawFaults(r *rand.Rand, duration time.Duration) (faults []Fault) {
	for at := time.Duration(0); ; {
		blows := deck()
		r.Shuffle(len(blows), func(i, j int) { blows[i], blows[j] = blows[j], blows[i] })
		for _, blow := range blows {
			if at += between(r, 4*time.Second, 20*time.Second); at >= duration {
				return faults
			}
			// On both sides of Kueue's 10 s for a lost worker, and of the Leases' 15 s.
			lasts := between(r, time.Second, 25*time.Second)
			for _, fault := range blow {
				if fault.At, fault.Lasts = at, lasts; fault.Part == APIServer {
					fault.Lasts /= 5 // Its start-up adds to that.
				}
				faults = append(faults, fault)
			}
		}
	}
}
