package integration

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// lateBy is how long these tests keep an event from the hub. It is far more than clocks and watches
// differ by, so the time of hearing cannot pass for the time of the event.
const lateBy = 10 * time.Second

// hubHearsLate has a spoke on worker-a, and none on worker-b.
func hubHearsLate(t *testing.T, r *rig) {
	startSpoke(t, r.a, "--repair=report")
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes, Args: []string{"--leader-elect=false"}})
	r.awaitWorker(t, r.a.Name, v1alpha1.ConditionSpokePresent, "Present")
	t.Run("frozen while JobSets are deleted", func(t *testing.T) { frozenWhileDeleted(t, r, hub) })
	t.Run("cut off from a worker while a run starts", func(t *testing.T) { cutOffWhileARunStarts(t, r) })
	t.Run("cut off from the manager for a JobSet's whole life", func(t *testing.T) { cutOffForAWholeLife(t, r) })
}

// holdBack lets lateBy pass, and returns the middle of that span.
func holdBack(t *testing.T) (middle time.Time) {
	t.Helper()
	start := time.Now()
	awaitSecondAfter(t, start.Add(lateBy))
	return start.Add(lateBy / 2)
}

// certainOnlyBefore checks that an end is either dated before the limit, or claims nothing after it.
func certainOnlyBefore(limit time.Time, endedAt *metav1.Time, unseen bool, lastSeenAt *metav1.Time) error {
	certain := endedAt
	if unseen {
		certain = cmp.Or(lastSeenAt, &metav1.Time{})
	}
	if certain == nil || !certain.Time.Before(limit) {
		return fmt.Errorf("it is said to have lasted until %v, but was gone well before %v", certain, limit)
	}
	return nil
}

func frozenWhileDeleted(t *testing.T, r *rig, hub *sandbox.Hub) {
	watched, unwatched := r.newTeam(t, r.a), r.newTeam(t, r.b)
	reported, reportedCopy := watched.submitRunning("train")
	missed, missedCopy := unwatched.submitRunning("train")

	must(t, syscall.Kill(hub.PID(), syscall.SIGSTOP))
	thaw := func() { must(t, syscall.Kill(hub.PID(), syscall.SIGCONT)) }
	defer thaw()
	watched.delete(r.Manager, reported, metav1.DeletePropagationBackground)
	unwatched.delete(r.Manager, missed, metav1.DeletePropagationBackground)
	awaitGone(t, r.b, missedCopy.JobSet)
	report := (&yard{t: t, on: r.a}).awaitReport(reportedCopy.JobSet, func(s *spokeapi.JobSetReportStatus) error {
		return equal("the spoke saw the deletion", s.DeletedAt != nil, true)
	}).Status
	limit := holdBack(t)
	thaw()

	runEnd := func(s *v1alpha1.MLRunStatus) error {
		return certainOnlyBefore(limit, s.EndedAt, s.EndUnseen, s.LastSeenAt)
	}
	watched.await(reported, phase(v1alpha1.PhaseCancelled), attempts(reportedCopy), runEnd, func(s *v1alpha1.MLRunStatus) error {
		a := s.Attempts[0]
		return errors.Join(equal("endedAt", a.EndedAt, report.DeletedAt), equal("endUnseen", a.EndUnseen, report.DeletionUnseen))
	})
	unwatched.await(missed, phase(v1alpha1.PhaseCancelled), attempts(missedCopy), runEnd, func(s *v1alpha1.MLRunStatus) error {
		a := s.Attempts[0]
		return errors.Join(equal("endUnseen", a.EndUnseen, true), certainOnlyBefore(limit, a.EndedAt, a.EndUnseen, a.LastSeenAt))
	})
}

// Kueue makes a copy suspended and then resumes it, and the resumed watch replays both states.
func cutOffWhileARunStarts(t *testing.T, r *rig) {
	var teams []*team
	var outages []*sandbox.Link
	for _, worker := range r.Workers {
		teams, outages = append(teams, r.newTeam(t, worker)), append(outages, link(t, sandbox.HubClient, worker))
		outages[len(outages)-1].Cut()
		r.awaitWorker(t, worker.Name, v1alpha1.ConditionConnected, "Unreachable")
	}
	first, second := teams[0].submit("train"), teams[1].submit("train")
	teams[0].await(first, phase(v1alpha1.PhaseRunning), inferredOn(r.a))
	teams[1].await(second, phase(v1alpha1.PhaseRunning), inferredOn(r.b))
	limit := holdBack(t)
	for _, outage := range outages {
		outage.Restore()
	}
	startedOnTime := func(s *v1alpha1.MLRunStatus) error {
		if len(s.Attempts) != 1 || s.Attempts[0].ReadyAt == nil {
			return errors.New("no attempt is ready")
		}
		a := s.Attempts[0]
		return errors.Join(equal("pauses", a.Pauses, nil), equal("started and ready during the outage", a.StartedAt.Time.Before(limit) && a.ReadyAt.Time.Before(limit), true))
	}
	teams[0].await(first, phase(v1alpha1.PhaseRunning), attempts(teams[0].awaitCopy("train", 1)), startedOnTime)
	teams[1].await(second, phase(v1alpha1.PhaseRunning), attempts(teams[1].awaitCopy("train", 1)), startedOnTime)
}

func cutOffForAWholeLife(t *testing.T, r *rig) {
	m := r.newTeam(t)
	m.setQuota(r.Manager, 0)
	outage := link(t, sandbox.HubClient, r.Manager)
	outage.Cut()
	js := m.submit("brief")
	workload := m.workload(js)
	m.delete(r.Manager, js, metav1.DeletePropagationBackground)
	awaitGone(t, r.Manager, workload)
	limit := holdBack(t)
	outage.Restore()
	m.await(js, phase(v1alpha1.PhaseCancelled), attempts())

	// A run that began and ended within one second has no row.
	billed := parsed[struct{ Total struct{ QueueHours *float64 } }](r.newViewer(t, m.name).run("runhub usage -o json")).Total.QueueHours
	if most := limit.Sub(js.CreationTimestamp.Time).Hours(); *billed > most {
		t.Errorf("%v hours in the queue are billed, but the JobSet lived for less than %v", *billed, most)
	}
}
