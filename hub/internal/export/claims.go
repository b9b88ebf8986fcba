package export

import (
	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Claims is what the record has to respect of an attempt's cloud run.
type Claims struct{}

// Needs reports whether the attempt has a cloud run that is still to be closed.
func (Claims) Needs(a *v1alpha1.Attempt) bool { return a.Export.Unclosed() }

// Follow lets go of a cloud run that turns out not to be the attempt's. If it is after all, it is found again.
func (Claims) Follow(before, after *v1alpha1.Attempt) {
	// Without a copy, a run was matched by time alone, and may be another copy's.
	guessed := before.UID == "" && after.UID != "" && (after.Export.ID == "" || after.Export.ID != after.RunID)
	// One that is still open has to be closed, wherever it is.
	misfiled := before.UID != "" && before.Cluster != after.Cluster && !after.Export.Unclosed()
	if guessed || misfiled {
		after.Export = v1alpha1.CloudRun{}
	}
}
