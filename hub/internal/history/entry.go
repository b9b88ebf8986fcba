package history

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// Entry is one version of a run. Its run is shared, and never modified.
type Entry struct {
	Run *v1alpha1.MLRun `json:"run,omitempty"`
	// NamespaceUID tells its namespace from others of that name. It is empty if unknown.
	NamespaceUID types.UID `json:"namespaceUID,omitempty"`
	// Unlisted is true if this version was never stored in an MLRun. It keeps the metadata of the last version that was.
	Unlisted bool `json:"unlisted,omitempty"`
}

// Name identifies its run within a manager.
func (e Entry) Name() types.NamespacedName {
	return types.NamespacedName{Namespace: e.Run.Namespace, Name: e.Run.Name}
}

// Merge returns what to keep of two versions of a run. They may come in any order, and more than once.
func Merge(stored, next Entry, now time.Time) Entry {
	merged := stored
	if supersedes(next, stored) {
		merged.Run, merged.Unlisted = model.Whole(stored.Run, next.Run, now), next.Unlisted
	}
	// A run belongs to the namespace that its latest MLRun is in.
	if !next.Unlisted && next.Run.UID == merged.Run.UID {
		merged.NamespaceUID = cmp.Or(next.NamespaceUID, stored.NamespaceUID)
	}
	merged.NamespaceUID = cmp.Or(merged.NamespaceUID, next.NamespaceUID)
	return merged
}

func supersedes(next, stored Entry) bool {
	is, was := next.Run, stored.Run
	explainedAt, earlierAt := model.TimeOf(is.Status.ExplainedAt), model.TimeOf(was.Status.ExplainedAt)
	switch {
	case was.Status.OutcomeKnown() && !is.Status.OutcomeKnown() && (next.Unlisted || is.Status.Phase.Final()):
		return false
	case madeAnew(is, was):
		return false
	case madeAnew(was, is), is.Status.OutcomeKnown() && !was.Status.OutcomeKnown() && stored.Unlisted:
		return true
	case is.UID != was.UID && !is.CreationTimestamp.Equal(&was.CreationTimestamp):
		return was.CreationTimestamp.Before(&is.CreationTimestamp) || next.Unlisted && explainedAt.After(earlierAt)
	case is.ResourceVersion != was.ResourceVersion:
		// Versions go back when the manager's etcd is restored.
		return !model.OlderVersion(is.ResourceVersion, was.ResourceVersion) || !next.Unlisted && !stored.Unlisted && explainedAt.After(earlierAt.Add(time.Minute))
	}
	return next.Unlisted && !explainedAt.Before(earlierAt) && (is.Status.Settled() || !was.Status.Settled())
}

// madeAnew reports whether anew is a second MLRun for the finished run first, made from what little was left of the job
// while the history was down.
func madeAnew(anew, first *v1alpha1.MLRun) bool {
	return first.CreationTimestamp.Before(&anew.CreationTimestamp) && first.Status.OutcomeKnown() && first.Status.Settled() && len(first.Status.Attempts) > 0 &&
		anew.Status.Phase.Final() && !shareACopy(anew, first)
}

// shareACopy reports whether two records are of one run, since no copy serves two.
func shareACopy(a, b *v1alpha1.MLRun) bool {
	return slices.ContainsFunc(a.Status.Attempts, func(one v1alpha1.Attempt) bool {
		return slices.ContainsFunc(b.Status.Attempts, func(other v1alpha1.Attempt) bool {
			return one.UID != "" && one.UID == other.UID || a.Name == b.Name && one.Key() == other.Key()
		})
	})
}
