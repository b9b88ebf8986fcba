package export

import (
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/mldiag"
)

type goalCases map[string]struct {
	edits []edit
	want  goal
}

// check compares the goal of the first attempt, without its message.
func (cases goalCases) check(t *testing.T) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := scenario(c.edits...)
			got := s.goalFor(s.first())
			got.problem.message = ""
			expect(t, "goal", got, c.want)
		})
	}
}

func TestGoalAdmission(t *testing.T) {
	goalCases{
		"disabled":                   {[]edit{mode(config.ExportDisabled)}, goal{}},
		"disabled with a run due":    {[]edit{stored(tracked, "id-1"), finished(50, v1alpha1.PhaseFailed), mode(config.ExportDisabled)}, goal{}},
		"not selected":               {[]edit{unselected}, goal{}},
		"being deleted":              {[]edit{deletedAt(50)}, goal{}},
		"a deleted run stays so":     {[]edit{stored(deleted, "id-1"), now(500)}, goal{}},
		"a shared run is left alone": {[]edit{stored(shared, "id-1"), finished(50, v1alpha1.PhaseFailed)}, goal{}},
		"identity unknown":           {[]edit{unidentified}, goal{intent: blocked, problem: problem{reason: "IdentityUnknown"}}},
		"project not allowed":        {[]edit{allowing("proj-b")}, goal{intent: blocked, name: inA("id-1"), problem: problem{reason: "ProjectNotAllowed"}}},
		"worker unknown": {
			[]edit{inferred, unidentified, func(s *subject) { s.first().Cluster = "" }},
			goal{intent: blocked, problem: problem{reason: "TimestampUnknown"}},
		},
	}.check(t)
}

func TestGoalCreation(t *testing.T) {
	own, success, adopt := inA("id-1"), finished(50, v1alpha1.PhaseSucceeded), mode(config.ExportAdopt)
	looks := goal{intent: visit, name: own}
	goalCases{
		"the workload goes first":  {[]edit{now(139)}, goal{intent: visit, name: own, changesAt: at(140)}},
		"after createAfter":        {[]edit{now(140)}, goal{intent: visit, name: own, create: true, owedSince: at(140)}},
		"start unknown":            {[]edit{func(s *subject) { s.first().StartedAt = nil }}, goal{intent: visit, name: own, changesAt: at(130)}},
		"at the end":               {[]edit{success}, goal{intent: visit, name: own, create: true, outcome: succeeded, owedSince: at(50)}},
		"never in Adopt mode":      {[]edit{adopt, now(500)}, looks},
		"not for a stray":          {[]edit{dispatched(30, "id-2"), now(500)}, looks},
		"not while requeued":       {[]edit{inPhase(v1alpha1.PhaseRequeued), now(500)}, looks},
		"not for an inferred copy": {[]edit{inferred, now(500)}, goal{intent: visit, name: inA("")}},
		"not for a suspended copy while the next one starts": {
			[]edit{func(s *subject) { s.first().State = v1alpha1.AttemptSuspended }, inPhase(v1alpha1.PhaseStarting), now(500)}, looks,
		},
		"not for one that did not decide": {
			[]edit{evicted(40), dispatched(41, "id-2"), success}, goal{intent: visit, name: own, outcome: superseded, changesAt: at(160)},
		},
		"not under an adopted ID": {[]edit{stored(claimed, "legacy"), now(500)}, goal{intent: visit, name: inA("legacy"), owedSince: at(30)}},
		"not in a project that is no longer allowed": {
			[]edit{stored(claimed, "id-1"), allowing("proj-b"), now(500)}, goal{intent: visit, name: own, owedSince: at(30)},
		},
		"the search ends after the last words": {[]edit{adopt, success, now(170)}, goal{intent: visit, name: own, outcome: succeeded, giveUp: true}},
		"and then rests":                       {[]edit{adopt, success, stored(notFound, ""), now(500)}, goal{name: own}},
		"until the mode is Create": {
			[]edit{success, stored(notFound, ""), now(500)}, goal{intent: visit, name: own, create: true, outcome: succeeded, owedSince: at(50)},
		},
		"a fresh claim on an old attempt gets time to become readable": {
			[]edit{success, stored(claimed, "legacy"), func(s *subject) { s.first().Export.Since = stamp(1000) }, now(1001)},
			goal{intent: visit, name: inA("legacy"), outcome: succeeded, owedSince: at(1000), changesAt: at(1120)},
		},
		"deletion waits only for a fresh claim": {
			[]edit{success, stored(claimed, "id-1"), deletedAt(55)}, goal{intent: visit, name: own, outcome: succeeded, owedSince: at(30), changesAt: at(150)},
		},
		"a young conflict may be a create in progress": {
			[]edit{stored(claimed, "id-1"), failing(mldiag.AlreadyExists), now(500)}, goal{intent: visit, name: own, create: true, owedSince: at(140)},
		},
		"a lasting one ends the creating": {
			[]edit{stored(claimed, "id-1"), failing(mldiag.AlreadyExists), now(700)}, goal{intent: visit, name: own, owedSince: at(30)},
		},
		"for good": {[]edit{success, stored(notFound, ""), failing(mldiag.AlreadyExists)}, goal{name: own}},
	}.check(t)
}

func TestGoalClosing(t *testing.T) {
	own, track, failure := inA("id-1"), stored(tracked, "id-1"), finished(50, v1alpha1.PhaseFailed)
	closes := func(outcome v1alpha1.Outcome, since int) goal {
		return goal{intent: visit, name: own, outcome: outcome, owedSince: at(since)}
	}
	goalCases{
		"rests while the copy runs":      {[]edit{track}, goal{name: own}},
		"even as a stray of a final run": {[]edit{track, final(50, v1alpha1.PhaseCancelled)}, goal{name: own}},
		"success":                        {[]edit{track, finished(50, v1alpha1.PhaseSucceeded)}, closes(succeeded, 50)},
		"failure":                        {[]edit{track, failure}, closes(failed, 50)},
		"cancelled":                      {[]edit{track, evicted(50), final(50, v1alpha1.PhaseCancelled)}, closes(cancelled, 50)},
		"evicted":                        {[]edit{track, evicted(50)}, closes(superseded, 50)},
		"inherits no other's result":     {[]edit{track, evicted(40), dispatched(41, "id-2"), failure}, closes(superseded, 40)},
		"from the stored name, whatever the configuration": {
			[]edit{track, failure, unselected, allowing("proj-b"), redirected("us-east4")}, closes(failed, 50),
		},
		"an unseen end waits for the manager":   {[]edit{track, evicted(50), endUnseen}, goal{name: own, changesAt: at(95)}},
		"and takes its result":                  {[]edit{track, evicted(50), endUnseen, final(55, v1alpha1.PhaseFailed)}, closes(failed, 50)},
		"but not for ever":                      {[]edit{track, evicted(50), endUnseen, now(95)}, closes(superseded, 50)},
		"a TrainJob's end waits for its result": {[]edit{ofTrainJob, track, evicted(50)}, goal{name: own, changesAt: at(95)}},
		"which at its deadline is a failure":    {[]edit{ofTrainJob, track, evicted(50), final(51, v1alpha1.PhaseFailed)}, closes(failed, 50)},
		"an evicted TrainJob gives none":        {[]edit{ofTrainJob, track, evicted(50), now(95)}, closes(superseded, 50)},
		"nor does one that has moved on":        {[]edit{ofTrainJob, track, evicted(50), dispatched(51, "id-2")}, closes(superseded, 50)},
		"a deleted copy waits for the cause":    {[]edit{track, evicted(50), shown(v1alpha1.PhaseRequeued, v1alpha1.ReasonCopyDeleted), now(51)}, goal{name: own, changesAt: at(60)}},
		"which may never come":                  {[]edit{track, evicted(50), shown(v1alpha1.PhaseRequeued, v1alpha1.ReasonCopyDeleted), now(60)}, closes(superseded, 50)},
		"also if it was not ready yet":          {[]edit{track, evicted(50), shown(v1alpha1.PhaseStarting, v1alpha1.ReasonWaitingForPods), now(51)}, goal{name: own, changesAt: at(60)}},
		"a verdict that is due is waited for":   {[]edit{track, evicted(50), shown(v1alpha1.PhaseRunning, v1alpha1.ReasonJobsReady), now(80)}, goal{name: own, changesAt: at(95)}},
		"an inferred result waits for Kueue":    {[]edit{inferred, track, failure}, goal{name: own, changesAt: at(95)}},
		"a short life waits for its twin":       {[]edit{track, evicted(11), now(12)}, goal{name: own, changesAt: at(21)}},
		"unless it has a result":                {[]edit{track, finished(11, v1alpha1.PhaseFailed), now(12)}, closes(failed, 11)},
		"deleting a live run closes nothing":    {[]edit{track, deletedAt(55)}, goal{name: own}},
		"deleting a final run closes a stray":   {[]edit{track, final(50, v1alpha1.PhaseCancelled), deletedAt(55)}, closes(cancelled, 55)},
		"checks during the last words":          {[]edit{failure, closedFor(failed)}, goal{intent: visit, name: own, outcome: failed, changesAt: at(170)}},
		"rests after them":                      {[]edit{failure, closedFor(failed), now(170)}, goal{name: own}},
		"a late result corrects the run":        {[]edit{failure, closedFor(cancelled), now(500)}, closes(failed, 30)},
		"a late cancellation does not":          {[]edit{evicted(50), closedFor(superseded), final(400, v1alpha1.PhaseCancelled), now(500)}, goal{name: own}},
	}.check(t)
}

func shown(phase v1alpha1.Phase, reason v1alpha1.Reason) edit {
	return func(s *subject) { s.run.Status.Phase, s.run.Status.Reason = phase, reason }
}
