package query

import "testing"

func TestJudge(t *testing.T) {
	for name, tc := range map[string]struct {
		evidence
		// soon holds until hubGrace has passed, and later from then on.
		soon, later fate
	}{
		"nothing has been submitted":              {evidence{}, undecided, undecided},
		"the namespace goes first":                {evidence{namespaceDeleted: true}, wentWithNamespace, wentWithNamespace},
		"the MLRun is held as the namespace goes": {evidence{namespaceDeleted: true, record: recordHeld, source: sourceLives}, wentWithNamespace, wentWithNamespace},
		"the hub can still record the end":        {evidence{namespaceDeleted: true, record: recordKept}, undecided, undecided},
		"but the user would not see it":           {evidence{namespaceDeleted: true, record: recordKept, refused: true}, wentWithNamespace, wentWithNamespace},
		"access goes with the MLRun":              {evidence{refused: true, justDeleted: true}, wentWithAccess, wentWithAccess},
		"access goes long after the MLRun":        {evidence{refused: true}, lockedOut, lockedOut},

		"the source lives under a hub":        {evidence{source: sourceLives, hub: hubWorking}, undecided, undecided},
		"the source lives with no hub":        {evidence{source: sourceLives, hub: hubStopped}, undecided, undecided},
		"the next hub will record the result": {evidence{source: sourceLives, finished: true, hub: hubStopped}, undecided, undecided},
		"the hub does not record the result":  {evidence{source: sourceLives, finished: true, hub: hubWorking}, undecided, finishedUnrecorded},
		"the next hub will end the MLRun":     {evidence{record: recordKept, source: sourceDeleted, hub: hubStopped}, undecided, undecided},
		"both are gone with no hub":           {evidence{source: sourceDeleted, hub: hubStopped}, wentWithSource, wentWithSource},
		"both are gone under a hub":           {evidence{source: sourceDeleted, hub: hubWorking}, undecided, wentWithSource},
		"both are gone, and so is the Lease":  {evidence{source: sourceDeleted}, undecided, wentWithSource},

		"a hidden source under a hub":      {evidence{source: sourceHidden, hub: hubWorking}, undecided, notMadeAgain},
		"a hidden source and a held MLRun": {evidence{record: recordHeld, source: sourceHidden, hub: hubWorking}, undecided, undecided},
		"a hidden source with no hub":      {evidence{source: sourceHidden, hub: hubStopped}, undecided, undecided},
		"a hidden source and Lease":        {evidence{source: sourceHidden}, undecided, unknowable},
	} {
		if soon, later := judge(tc.evidence, hubGrace-1), judge(tc.evidence, hubGrace); soon != tc.soon || later != tc.later {
			t.Errorf("%s: got fates %d and %d, want %d and %d", name, soon, later, tc.soon, tc.later)
		}
	}
}
