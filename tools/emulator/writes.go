package emulator

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
)

func (s *Server) create(c *call) answer {
	c.id = cmp.Or(c.id, string(uuid.NewUUID()))
	if !runIDPattern.MatchString(c.id) {
		return invalid(fmt.Errorf("machineLearningRunId %q must match %s", c.id, runIDPattern)).answer()
	}
	sent, _, err := decodeRun(c.body)
	if err == nil {
		err = s.admit(c, sent)
	}
	if err != nil {
		return invalid(err).answer()
	}
	if existing := cmp.Or(s.store.accepted[c.runKey], s.runOfSameWorkload(c.runKey, sent)); existing != nil {
		return s.conflict(c, "create", existing)
	}

	before := &revision{created: s.clock.Now(), sealed: text(sent, "labels", listExistingLabel) == "true"}
	if before.sealed {
		sent["runPhase"] = phaseCompleted
	}
	return s.accept(c, "create", s.revise(c, before, sent))
}

func (s *Server) update(c *call) answer {
	body, etag, err := decodeRun(c.body)
	switch {
	case err != nil:
		return invalid(err).answer()
	case c.params["updateMask"] != "*" && !masksWorkloadDetails(c):
		return invalid(fmt.Errorf("updateMask must be * or workload_details, not %q", c.params["updateMask"])).answer()
	case etag == "":
		return invalid(errors.New("etag is required")).answer()
	}
	before := s.store.accepted[c.runKey]
	if before == nil {
		return s.notFound(c)
	}
	sent := body
	if masksWorkloadDetails(c) {
		sent = clone(before.fields)
		sent["workloadDetails"] = body["workloadDetails"]
		dropNulls(sent)
	}
	if err := s.admit(c, sent); err != nil {
		return invalid(err).answer()
	}
	if etag != before.etag {
		return s.stale(c, "update")
	}
	if before.sealed || (text(before.fields, "runPhase") == phaseCompleted && !s.behaviour.CompletedWritable) {
		return refuse(codeFailedPrecondition, "The ML Run is completed and cannot be updated.").answer()
	}
	if workloadOf(sent) != workloadOf(before.fields) {
		if existing := s.runOfSameWorkload(c.runKey, sent); existing != nil {
			return s.conflict(c, "update", existing)
		}
	}
	s.blame(c, trespasses(before, sent)...)
	return s.accept(c, "update", s.revise(c, before, sent))
}

func (s *Server) delete(c *call) answer {
	before := s.store.accepted[c.runKey]
	switch etag := c.params["etag"]; {
	case before == nil:
		return s.notFound(c)
	case etag != "" && etag != before.etag:
		return s.stale(c, "delete")
	case hasTargets(before.fields) && c.params["force"] != "true":
		// Children are not emulated; targets stand in for profilerTargets.
		return refuse(codeFailedPrecondition, "The ML Run has nested resources. Set force to delete them too.").answer()
	}
	s.blame(c, "deleted the run")
	return s.accept(c, "delete", nil)
}

func masksWorkloadDetails(c *call) bool {
	return camelCase(c.params["updateMask"]) == "workloadDetails"
}

// admit checks a run and brings its cluster into the form that is stored.
func (s *Server) admit(c *call, run object) error {
	if err := validateRun(run); err != nil {
		return err
	}
	mapClusterProject(run, s.projects.id)
	if project, _ := clusterOf(run); s.behaviour.RefuseForeignCluster && project != "" && project != c.project {
		return fmt.Errorf("workloadDetails.gke.cluster must be in project %s, not %s", c.project, project)
	}
	return nil
}

// revise builds the revision that follows before, which for a new run has no fields.
func (s *Server) revise(c *call, before *revision, sent object) *revision {
	fields := clone(sent)
	if text(fields, "displayName") == "" {
		fields["displayName"] = c.id
	}
	if len(toolNames(fields)) == 0 {
		addTool(fields, "xprof")
	}
	if masksWorkloadDetails(c) {
		fillTargets(fields)
	}
	if s.behaviour.UnknownFields {
		addUnknownFields(before.fields, fields)
	}
	return &revision{
		key: c.runKey, fields: fields, etag: string(uuid.NewUUID()),
		created: before.created, updated: s.clock.Now(), sealed: before.sealed,
		protected: protectedLeaves(before, sent, fields, c.record.Rival),
	}
}

// fillTargets invents the host that the backend would find in the cluster.
func fillTargets(run object) {
	_, location := clusterOf(run)
	if location == "" || hasTargets(run) {
		return
	}
	host := text(run, "workloadDetails", "gke", "id") + "-0"
	child(run, "workloadDetails")["targets"] = []any{
		object{"displayName": host, "hostname": host, "instanceId": "1", "zone": regionOf(location) + "-a"},
	}
}

// addUnknownFields marks each part of a run only as it first appears, so that
// what a client erases stays erased.
func addUnknownFields(before, after object) {
	for _, path := range [][]string{{}, {"artifacts"}, {"workloadDetails"}, {"workloadDetails", "gke"}} {
		if part := child(after, path...); part != nil && child(before, path...) == nil {
			part["futureSettings"] = object{"enabled": true, "modes": []any{"a", "b"}}
		}
	}
}

// runOfSameWorkload returns the oldest other run that rules out this one, or nil.
func (s *Server) runOfSameWorkload(key runKey, run object) *revision {
	identify := func(run object) Workload {
		w := workloadOf(run)
		if s.behaviour.WorkloadKey == KeyWithoutCreateTime {
			w.CreatedAt = time.Time{}
		}
		return w
	}
	workload := identify(run)
	if s.behaviour.WorkloadKey == NoWorkloadRule || workload == (Workload{}) {
		return nil
	}
	var oldest *revision
	for _, other := range s.store.accepted {
		if other.key.destination == key.destination && other.key != key && identify(other.fields) == workload &&
			(oldest == nil || other.created.Before(oldest.created)) {
			oldest = other
		}
	}
	return oldest
}

func (s *Server) conflict(c *call, verb string, existing *revision) answer {
	mode := s.behaviour.Conflicts
	refusal := refuse(codeAlreadyExists, "ML Run already exists")
	if mode != ConflictWithoutResourceInfo {
		name := s.runName(existing.key)
		refusal.Message += ": " + name
		refusal.Details = []object{
			{"@type": resourceInfoType, "resourceType": serviceName + "/MachineLearningRun", "resourceName": name},
		}
	}
	if mode == ConflictAlways409 || (mode != ConflictAlwaysCode6 && existing.key == c.runKey) {
		return refusal.answer()
	}
	return s.failLater(c, verb, refusal)
}

func (s *Server) stale(c *call, verb string) answer {
	refusal := refuse(codeAborted, "The etag does not match the current one.")
	switch s.behaviour.StaleEtag {
	case StaleCode10:
		return s.failLater(c, verb, refusal)
	case StaleFailedPrecondition:
		refusal.Code = codeFailedPrecondition
	}
	return refusal.answer()
}
