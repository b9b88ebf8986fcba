package providers

import (
	"testing"
	"time"
)

func TestOnlyRealChangesAreAnnounced(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*Status)
		want   bool
	}{
		"nothing":        {func(*Status) {}, false},
		"a confirmation": {func(s *Status) { s.ConfirmedAt = time.Unix(1, 0) }, false},
		"a new span":     {func(s *Status) { s.WatchingSince = time.Unix(1, 0) }, true},
		"the state":      {func(s *Status) { s.State = Connected }, true},
		"the identity":   {func(s *Status) { s.Identification.Identity.Name = "n" }, true},
	} {
		t.Run(name, func(t *testing.T) {
			announced := false
			w := newWorker(Member{}, func() { announced = true })
			status := w.currentStatus()
			tc.change(&status)
			w.setStatus(status)
			if announced != tc.want || w.currentStatus() != status {
				t.Errorf("announced = %t, want %t; it holds %+v", announced, tc.want, w.currentStatus())
			}
		})
	}
}
