package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/internal/model"
)

const (
	// reasonAmbiguous says that runs fit the attempt, and that choosing one would be a guess.
	reasonAmbiguous = "AmbiguousRun"
	// maxNamed is how many candidates a message names.
	maxNamed = 4
)

// lineup is the result of searching a destination's runs for one attempt. Its lists have run IDs, oldest first.
type lineup struct {
	// candidates are all the runs that may be the attempt's.
	candidates []string
	// chosen is the run to adopt, if any. exact is true if that run's stamp is the copy's creation time (see kinship).
	chosen string
	exact  bool
	// unconfirmed is true if the choice has to wait until the attempt's copy is known to have still existed when the
	// candidates were made.
	unconfirmed bool
	// active are the runs that have to be closed when the attempt ends.
	active []string
}

// lineUp chooses an exact match, and otherwise a run that has no rival.
func (s subject) lineUp(a *v1alpha1.Attempt, in mldiag.Destination, runs []*mldiag.Run) (l lineup) {
	by, allRecent := map[kinship][]string{}, true
	for _, run := range slices.SortedFunc(slices.Values(runs), func(x, y *mldiag.Run) int {
		return cmp.Or(x.CreatedAt().Compare(y.CreatedAt()), cmp.Compare(x.ID(), y.ID()))
	}) {
		kin := s.kinshipOf(a, in, run)
		if kin == foreign || slices.Contains(l.candidates, run.ID()) { // Pages can overlap.
			continue
		}
		by[kin], l.candidates = append(by[kin], run.ID()), append(l.candidates, run.ID())
		allRecent = allRecent && run.CreatedAt().After(s.confirmedAt)
		if s.mustClose(a, in, run) {
			l.active = append(l.active, run.ID())
		}
	}
	switch {
	case slices.Contains(by[exact], a.RunID):
		l.chosen, l.exact = a.RunID, true
	case len(by[exact]) > 0:
		l.chosen, l.exact = by[exact][0], true
	case len(by[own]) == 1:
		l.chosen = by[own][0]
	case len(by[own]) > 1, len(by[unsure]) == 0:
	case a.CreatedAt != nil:
		l.unconfirmed = a.Open() && allRecent
	case len(by[unsure]) == 1: // The attempt is itself a copy that the hub has not seen.
		l.chosen = by[unsure][0]
	}
	return l
}

// mustClose reports whether a run is active, and certainly has no writer once the attempt has ended.
func (s subject) mustClose(a *v1alpha1.Attempt, in mldiag.Destination, run *mldiag.Run) bool {
	return !run.Phase().Closed() && s.kinshipOf(a, in, run) >= own && !s.passedOn(a, in, run)
}

// outranked reports whether an exact match has turned up since the attempt adopted another run.
func outranked(a *v1alpha1.Attempt, adopted *mldiag.Run, l lineup) bool {
	return adopted != nil && l.exact && l.chosen != adopted.ID() && !stampedBy(a, adopted)
}

func (l lineup) activeBesides(id string) []string {
	return slices.DeleteFunc(slices.Clone(l.active), func(other string) bool { return other == id })
}

// undecided reports whether there are candidates but none is chosen, so that the hub can neither adopt a run nor make
// one. It is false for an inferred attempt, for which the hub never makes a run anyway.
func (l lineup) undecided(a *v1alpha1.Attempt) bool {
	return l.chosen == "" && len(l.candidates) > 0 && a.CreatedAt != nil
}

func (l lineup) ambiguity() problem {
	// Naming the oldest keeps each further restart from changing the message.
	named := model.Clip(strings.Join(l.candidates[:min(len(l.candidates), maxNamed)], ", "), maxQuote)
	finding := fmt.Sprintf("Several runs fit this attempt, among them %s, and none has the creation time of its copy.", named)
	if len(l.candidates) == 1 {
		finding = fmt.Sprintf("The run %s lacks the creation time of this attempt's copy, and a copy that the hub did not see may have made it.", named)
	}
	return problem{reasonAmbiguous, finding + " The hub links no run and adds none. It closes those that are certainly this attempt's. " +
		"Leave GKE_DIAGON_METADATA to GKE's webhook, or have the launch script take its timestamp once, before it submits the job."}
}

// ambiguous reports whether the last search was undecided.
func ambiguous(a *v1alpha1.Attempt) bool { return a.Export.Reason == reasonAmbiguous }
