package plan

import (
	"testing"
	"time"
)

func TestEarliest(t *testing.T) {
	// Each is from second 100 to 110.
	on := func(cluster string) func(Part) Fault {
		return func(part Part) Fault {
			return Fault{Cluster: cluster, Part: part, At: 100 * time.Second, Lasts: 10 * time.Second}
		}
	}
	manager, a, b := on(Manager), on("worker-a"), on("worker-b")
	const atOnce, recovered, relisted = 0, 125 * time.Second, 145 * time.Second

	for name, tc := range map[string]struct {
		before []Fault
		next   Fault
		want   time.Duration
	}{
		"the first fault":                      {nil, manager(Hub), atOnce},
		"one hub after another":                {[]Fault{manager(Hub)}, manager(Hub), recovered},
		"the hub killed while it is cut off":   {[]Fault{manager(ManagerLink)}, manager(Hub), atOnce},
		"the manager down, with no hub":        {[]Fault{manager(Hub)}, manager(APIServer), atOnce},
		"a spoke down, with no hub":            {[]Fault{manager(Hub)}, a(Spoke), recovered},
		"no hub, with a spoke down":            {[]Fault{b(Spoke)}, manager(Hub), recovered},
		"the spoke down, with the hub cut off": {[]Fault{a(WorkerLink)}, a(Spoke), recovered},
		"the hub cut off, with the spoke down": {[]Fault{a(Spoke)}, a(WorkerLink), recovered},
		"the hub cut off from a new server":    {[]Fault{a(APIServer)}, a(WorkerLink), relisted},
		"Kueue's link, held by a restart":      {[]Fault{a(APIServer)}, a(KueueLink), relisted},
		"a restart, with Kueue's link broken":  {[]Fault{a(KueueLink)}, a(APIServer), recovered},
		"Kueue's link twice":                   {[]Fault{a(KueueLink)}, a(KueueLink), recovered},
		"the latest clash counts":              {[]Fault{a(APIServer), a(Spoke)}, a(WorkerLink), relisted},
		"Kueue is no witness":                  {[]Fault{a(WorkerLink)}, a(KueueLink), atOnce},
		"only the spokes see the workers":      {[]Fault{a(WorkerLink), manager(Hub)}, b(WorkerLink), atOnce},
		"every API server":                     {[]Fault{a(APIServer), b(APIServer)}, manager(APIServer), atOnce},
	} {
		t.Run(name, func(t *testing.T) {
			if got := earliest(tc.next, tc.before); got != tc.want {
				t.Errorf("it may begin at %s, want %s", got, tc.want)
			}
		})
	}
}

func TestPlansLeaveEachWorkerAWitness(t *testing.T) {
	for seed := range uint64(20) {
		faults := New(seed, 10*time.Minute).Faults
		for i, f := range faults {
			if allowed := earliest(f, faults[:i]); f.At < allowed {
				t.Errorf("seed %d, %s: begins at %s, before %s", seed, f, f.At, allowed)
			}
		}
	}
}
