package model

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

func TestLifeAfter(t *testing.T) {
	type event struct {
		Progress
		Heard
	}
	type (
		events = []event
		life   = Life
	)
	// The JobSet is created at second 0, unsuspended at 10, active at 20, ready at 30 and suspended at 40.
	resumed := spoke.SuspendChange{At: *stamp(10), Generation: 2}
	idle := Progress{WrittenAt: at(10), Suspension: resumed}
	active := Progress{WrittenAt: at(20), Suspension: resumed, Active: 1}
	ready := Progress{WrittenAt: at(30), Suspension: resumed, Active: 1, Ready: 1}
	partly := Progress{WrittenAt: at(25), Suspension: resumed, Active: 2, Ready: 1, Unready: 1}
	suspended := Progress{WrittenAt: at(40), Suspension: spoke.SuspendChange{Suspended: true, At: *stamp(40), Generation: 3}, Done: 1}

	heard := func(status Progress, second int) event {
		return event{status, Heard{At: at(second)}}
	}
	late := func(e event, outageFrom int) event {
		e.Lag = e.At.Sub(at(outageFrom))
		return e
	}
	listed := func(e event) event { e.Listed = true; return e }
	gone := func(e event) event { e.Gone = true; return e }

	for name, tc := range map[string]struct {
		events events
		want   life
	}{
		"idle when listed":              {events{listed(heard(idle, 15))}, life{IdleAt: at(15)}},
		"idle in a replay":              {events{late(heard(idle, 99), 5)}, life{IdleAt: at(10)}},
		"seen to start, a moment later": {events{heard(idle, 11), heard(active, 22), heard(ready, 32)}, life{IdleAt: at(11), StartedAt: at(20), ReadyAt: at(30)}},
		"a suspension undoes nothing":   {events{heard(idle, 10), heard(active, 20), heard(idle, 50)}, life{IdleAt: at(10), StartedAt: at(20)}},
		"a list skipped its start":      {events{heard(idle, 10), heard(ready, 30)}, life{IdleAt: at(10), StartedAt: at(10), ReadyAt: at(30)}},
		"partly ready is not ready":     {events{heard(idle, 10), heard(active, 20), heard(partly, 25)}, life{IdleAt: at(10), StartedAt: at(20)}},
		"found ready":                   {events{listed(heard(ready, 99))}, life{StartedAt: at(10), ReadyAt: at(30)}},
		"never seen idle":               {events{heard(active, 20)}, life{StartedAt: at(10)}},
		"started during an outage":      {events{heard(idle, 10), late(heard(ready, 99), 15)}, life{IdleAt: at(10), StartedAt: at(10), ReadyAt: at(30)}},
		"found suspended after a start": {events{listed(heard(suspended, 99))}, life{StartedAt: at(0)}},

		"deleted in sight": {events{gone(heard(active, 60))}, life{StartedAt: at(10), DeletedAt: at(60)}},
		"deleted during an outage": {
			events{gone(late(heard(active, 99), 60))}, life{StartedAt: at(10), DeletedAt: at(99), LastSeenAt: at(57), DeletionUnseen: true},
		},
		"written during that outage too": {
			events{gone(late(heard(active, 99), 5))}, life{StartedAt: at(10), DeletedAt: at(99), LastSeenAt: at(20), DeletionUnseen: true},
		},
		"written and deleted just after it": {events{gone(late(heard(active, 22), 5))}, life{StartedAt: at(10), DeletedAt: at(22)}},
		"absent from a later list": {
			events{gone(listed(heard(active, 99)))}, life{StartedAt: at(10), DeletedAt: at(99), LastSeenAt: at(20), DeletionUnseen: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got life
			for _, e := range tc.events {
				got = got.After(&Job{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: *stamp(0)}, Progress: e.Progress}, e.Heard)
			}
			if diff := cmp.Diff(tc.want, got, cmpopts.IgnoreFields(life{}, "SuspendChanges", "Intervals")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestLifeKeepsTheLatestSuspendChanges(t *testing.T) {
	var (
		life, third Life
		all         []spoke.SuspendChange
	)
	for generation := range int64(20) {
		change := spoke.SuspendChange{Suspended: generation%2 == 1, At: *stamp(int(generation)), Generation: generation}
		for range 2 { // Many versions show the same change.
			life = life.After(&Job{Progress: Progress{Suspension: change}}, Heard{At: time.Unix(1, 0)})
		}
		if all = append(all, change); generation == 3 {
			third = life
		}
	}
	if diff := cmp.Diff([][]spoke.SuspendChange{all[2:4], all[4:]}, [][]spoke.SuspendChange{third.SuspendChanges, life.SuspendChanges}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
