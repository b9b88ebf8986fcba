package export

import (
	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Claims tells the recorder which attempts export still needs, and corrects an attempt's cloud run when the attempt changes.
type Claims struct{}

// Needs reports whether the attempt has a cloud run that is still to be closed.
func (Claims) Needs(a *v1alpha1.Attempt) bool { return a.Export.Unclosed() }

// Follow unlinks a cloud run that may not be the attempt's, now that more is known. If it is the attempt's, export
// finds it again.
func (Claims) Follow(before, after *v1alpha1.Attempt) {
	// While the attempt's copy was unknown, the cloud run was matched by time alone, and may be another copy's.
	guessed := before.UID == "" && after.UID != "" && (after.Export.ID == "" || after.Export.ID != after.RunID)
	// The attempt was on another cluster than recorded. A cloud run that is still open stays linked, since it has to be closed.
	misfiled := before.UID != "" && before.Cluster != after.Cluster && !after.Export.Unclosed()
	if guessed || misfiled {
		after.Export = v1alpha1.CloudRun{}
	}
}
