package simulation

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// These checks run on every write, against the model as it is at that moment.

func (h *history) checkWrite(before, after *v1alpha1.MLRun) {
	source := after.Spec.Source
	i := slices.IndexFunc(h.jobs, func(j *job) bool {
		return j.source.uid == source.UID || after.FromReport() && len(after.Status.Attempts) > 0 && j.attempt(after.Status.Attempts[0].UID) != nil
	})
	if !h.require(i >= 0, "I1", "MLRun %s is for no job of the manager's", after.Name) {
		return
	}
	j, status := h.jobs[i], &after.Status
	other := h.runs.bySource[j.source.uid]
	doubled := other != nil && other.Name != after.Name
	for _, a := range status.Attempts {
		h.require(!h.mistakable(j, a.UID), undecidable, "nothing tells two pod groups of one name apart")
	}
	h.require(!doubled || j.kind != podGroup || !other.FromReport() && !after.FromReport(), undecidable, "nothing tells a pod group's next copy from the next pod group")
	h.require(!doubled, "I1", "%s has a second MLRun, %s", j.source, after.Name)
	h.runs.bySource[j.source.uid] = after
	rightTime := source.CreatedAt.Time.Equal(j.source.createdAt)
	if after.FromReport() {
		rightTime = slices.ContainsFunc(j.attempts(), func(c *instance) bool { return c.createdAt.Equal(source.CreatedAt.Time) })
		h.require(j.source.deleted() && !h.missedNothing(j), "I1", "%s has a run from a report, although the manager has it or the hub saw it", j.source)
	}
	h.require(rightTime && source.Kind == string(j.kind) && source.APIGroup == j.kind.groupVersion().Group && j.managed() &&
		(after.Spec.Local == j.local || j.kind.gated() && j.local && len(status.Attempts) == 0), "I1", "%s has the spec %+v", j.source, after.Spec)

	h.checkIDs(j, before.Status.Attempts, status.Attempts)
	for n := range status.Attempts {
		a := &status.Attempts[n]
		h.require(int(a.Number) == n+1 && int(status.Totals.Attempts) == len(status.Attempts), "I2", "the attempts of %s are misnumbered", j.source)
		h.checkAttempt(j, after, a)
		if a.Export.ID != "" && slices.Contains(after.Finalizers, v1alpha1.ExportFinalizer) {
			h.cloud.claimed[runName{a.Export.Project, a.Export.Region, a.Export.ID}] = true
		}
		if a.Export.State != v1alpha1.CloudRunTracked || a.Result.Phase == "" {
			delete(h.cloud.closeDue, a.UID)
		} else if h.cloud.closeDue[a.UID].IsZero() {
			h.cloud.closeDue[a.UID] = h.now()
		}
	}
	for _, was := range before.Status.Attempts {
		if ref := was.Export; ref.Unclosed() && !slices.ContainsFunc(status.Attempts, func(a v1alpha1.Attempt) bool { return a.Export.ID == ref.ID }) && was.UID == "" {
			h.cloud.letGo[runName{ref.Project, ref.Region, ref.ID}] = true
		}
		if c := j.attempt(was.UID); c != nil {
			is := attemptOf(after, c)
			h.require(is != nil && (was.Open() || !is.Open()) && (was.Result.Phase == "" || is.Result == was.Result), "I2", "a fact about %s is erased", c)
		}
	}
	if canonical := status.Canonical(); len(status.Attempts) > 0 {
		h.require(canonical != nil && status.RunID == canonical.RunID && status.Cluster == canonical.Cluster, "I4", "%s has no canonical attempt, or not its run ID", j.source)
	}

	h.require(!status.Phase.Final() || j.source.ended(), "I3", "%s is %s, but the manager has not ended it", j.source, status.Phase)
	if status.OutcomeKnown() {
		h.require(slices.Contains(j.rightPhases(), status.Phase), outcome, "%s is %s, not one of %q", j.source, summary{after}, j.rightPhases())
	}
	if was := &before.Status; was.OutcomeKnown() {
		h.require(status.Phase == was.Phase, "I3", "the final phase of %s changes from %s to %s", j.source, was.Phase, status.Phase)
	}
}

func (h *history) checkAttempt(j *job, run *v1alpha1.MLRun, a *v1alpha1.Attempt) {
	h.require(a.Local == j.local, "I2", "attempt %d of %s has local: %t", a.Number, j.source, a.Local)
	if a.Evidence == v1alpha1.EvidenceInferred {
		h.require(a.UID == "" && a.CreatedAt == nil && a.RunID == "", "I2", "attempt %d of %s stores a guess as a fact", a.Number, j.source)
		h.require(!h.missedNothing(j), "I2", "attempt %d of %s is inferred, although the hub missed nothing", a.Number, j.source)
		return
	}
	c := j.attempt(a.UID)
	if !h.require(c != nil && attemptOf(run, c) == a, "I2", "%q is listed twice, or is no started copy of %s", a.UID, j.source) {
		return
	}
	h.require(a.Cluster == c.site.name && a.CreatedAt != nil && a.CreatedAt.Time.Equal(c.createdAt), "I2", "%s is recorded on %q, created at %v", c, a.Cluster, a.CreatedAt)
	h.require(!a.Identity.Known() || a.Identity == c.site.identity && a.RunID == c.sdkID(), "I2", "%s has the identity %v and the run ID %.6s", c, a.Identity, a.RunID)
	h.require(a.Result.Phase == "" || a.Result.Phase == c.result && a.EndedAt.Time.Equal(c.finishedAt), "I2", "%s has a result that is not its own", c)
	h.require(a.Open() || c.ended(), "I3", "the attempt of %s has ended, but the copy has not", c)
	h.checkAllocations(c, a)
}

// mistakable reports whether a UID is that of a later pod group's copy, which no hub has a run for.
// Nothing on a worker's Workload says which pod group of that name it was made for.
func (h *history) mistakable(j *job, uid types.UID) bool {
	return j.kind == podGroup && slices.ContainsFunc(h.jobs[slices.Index(h.jobs, j)+1:], func(later *job) bool {
		return later.attempt(uid) != nil && later.kind == podGroup && h.runs.bySource[later.source.uid] == nil && !h.missedNothing(j)
	})
}

// checkIDs lets only an inferred attempt go, and only that gain a UID.
func (h *history) checkIDs(j *job, before, after []v1alpha1.Attempt) {
	for i, is := range after {
		h.require(is.ID != "" && !slices.ContainsFunc(after[:i], func(other v1alpha1.Attempt) bool { return other.ID == is.ID }), "I2", "attempt %d of %s has no ID of its own", is.Number, j.source)
		isNew := !slices.ContainsFunc(before, func(was v1alpha1.Attempt) bool { return was.ID == is.ID })
		for _, was := range before {
			if was.UID != "" {
				h.require((was.UID == is.UID) == (was.ID == is.ID), "I2", "the ID of %s changes", was.UID)
			} else if isNew && is.Cluster == was.Cluster {
				kept := slices.ContainsFunc(after, func(other v1alpha1.Attempt) bool { return other.ID == was.ID })
				h.require(kept || was.Result.Phase != "", "I2", "the ID of inferred attempt %d of %s changes", was.Number, j.source)
			}
		}
	}
}

func (h *history) checkCloudWrite(writer, method string, target runName, body []byte) {
	var sent struct {
		RunPhase        string
		WorkloadDetails struct {
			GKE struct{ CreateTime time.Time }
		}
	}
	must(json.Unmarshal(body, &sent))
	h.note(writer, "sends %s %s/%.6s as %s", method, target.region, target.id, sent.RunPhase)
	h.require(!h.atRest, "I6", "cloud run %.6s is written at rest", target.id)
	h.require(h.cloud.claimed[target], "I4", "cloud run %.6s is written before its name and the finalizer are stored", target.id)

	copies := h.copiesBehind(target, sent.WorkloadDetails.GKE.CreateTime)
	if !h.require(len(copies) > 0, "I4", "cloud run %.6s in %s is about no copy that started there", target.id, target.region) {
		return
	}
	if method == http.MethodPost {
		h.require(target.id == copies[0].sdkID(), "I4", "the run of %s is created as %.6s, not under the SDK's ID", copies[0], target.id)
	}
	if sent.RunPhase != "ACTIVE" && h.cloud.phaseOf(target) == "ACTIVE" {
		h.require(slices.ContainsFunc(copies, (*instance).ended), "I3", "the cloud run of %s is closed while the copy lives", copies[0])
	}
}

// copiesBehind returns the copies that a cloud run is about. Those of one second share it.
func (h *history) copiesBehind(run runName, createdAt time.Time) []*instance {
	return h.attemptsWhere(func(c *instance) bool {
		return c.job.kind.exported() && c.site.identity.Project == run.project && c.site.region == run.region && c.createdAt.Equal(createdAt)
	})
}
