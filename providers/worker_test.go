package providers

import (
	"testing"
	"time"

	"k8s.io/utils/clock"

	"runhub.dev/runhub/internal/lag"
)

func TestOnlyRealChangesAreAnnounced(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*Status)
		want   bool
	}{
		"nothing":        {func(*Status) {}, false},
		"a confirmation": {func(s *Status) { s.ConfirmedAt = time.Unix(1, 0) }, false},
		"the cluster":    {func(s *Status) { s.ClusterUID = "other" }, true},
		"the state":      {func(s *Status) { s.State = Connected }, true},
		"the identity":   {func(s *Status) { s.Identification.Identity.Name = "n" }, true},
	} {
		t.Run(name, func(t *testing.T) {
			announced := false
			w := newWorker(Member{}, lag.NewLink(clock.RealClock{}, time.Second), func() { announced = true })
			status := w.currentStatus()
			tc.change(&status)
			w.setStatus(status)
			if announced != tc.want || w.currentStatus() != status {
				t.Errorf("announced = %t, want %t; it holds %+v", announced, tc.want, w.currentStatus())
			}
		})
	}
}
