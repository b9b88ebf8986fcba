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
		"the first fault":                       {nil, manager(Leader), atOnce},
		"one leader after another":              {[]Fault{manager(Leader)}, manager(Leader), recovered},
		"both hubs down":                        {[]Fault{manager(Standby)}, manager(Leader), recovered},
		"one hub down, and one cut off":         {[]Fault{manager(Leader)}, manager(StandbyLink), recovered},
		"both hubs cut off":                     {[]Fault{manager(StandbyLink)}, manager(LeaderLink), recovered},
		"the manager down in a takeover":        {[]Fault{manager(Leader)}, manager(APIServer), recovered},
		"a hub down before the other relists":   {[]Fault{manager(APIServer)}, manager(Leader), relisted},
		"the spoke down, with the hubs cut off": {[]Fault{a(HubLinks)}, a(Spoke), recovered},
		"the hubs cut off, with the spoke down": {[]Fault{a(Spoke)}, a(HubLinks), recovered},
		"the hubs cut off from a new server":    {[]Fault{a(APIServer)}, a(HubLinks), relisted},
		"Kueue's link, held by a restart":       {[]Fault{a(APIServer)}, a(KueueLink), relisted},
		"a restart, with Kueue's link broken":   {[]Fault{a(KueueLink)}, a(APIServer), recovered},
		"Kueue's link twice":                    {[]Fault{a(KueueLink)}, a(KueueLink), recovered},
		"the latest clash counts":               {[]Fault{a(APIServer), a(Spoke)}, a(HubLinks), relisted},
		"Kueue is no witness":                   {[]Fault{a(HubLinks)}, a(KueueLink), atOnce},
		"only the standby is left":              {[]Fault{a(Spoke), b(Spoke)}, manager(Leader), atOnce},
		"only the spokes see the workers":       {[]Fault{a(HubLinks), manager(Leader)}, b(HubLinks), atOnce},
		"every API server":                      {[]Fault{a(APIServer), b(APIServer)}, manager(APIServer), atOnce},
	} {
		t.Run(name, func(t *testing.T) {
			if got := earliest(tc.next, tc.before); got != tc.want {
				t.Errorf("it may begin at %s, want %s", got, tc.want)
			}
		})
	}
}

func TestPlansLeaveAWitness(t *testing.T) {
	for seed := range uint64(20) {
		faults := New(seed, 10*time.Minute).Faults
		for i, f := range faults {
			if allowed := earliest(f, faults[:i]); f.At < allowed {
				t.Errorf("seed %d, %s: begins at %s, before %s", seed, f, f.At, allowed)
			}
			if f.Part == Leader && f.Lasts < headStart {
				t.Errorf("seed %d, %s: back after %s, in time to race the standby", seed, f, f.Lasts)
			}
		}
	}
}
