package emulator

import (
	"fmt"
	"time"
)

const (
	// pendingFor is long enough for a client to read the old state, and short
	// enough not to slow tests down.
	pendingFor = 300 * time.Millisecond

	typePrefix = "type.googleapis.com/google.cloud.hypercomputecluster.v1alpha."
)

type operationKey struct {
	destination
	id string
}

// operation is the fate of a write: either write or failure is set.
type operation struct {
	id, verb string
	target   runKey
	started  time.Time
	write    *write
	failure  *status
}

// accept stages a write and answers it. A nil revision deletes the run.
func (s *Server) accept(c *call, verb string, next *revision) answer {
	op := s.startOperation(c, verb)
	op.write = &write{key: c.runKey, revision: next, due: op.started.Add(pendingFor)}
	s.store.stage(op.write)
	a := s.firstAnswer(op)
	if s.behaviour.Operations == OperationsReplyLost {
		a = answer{}
	}
	a.accepted = true
	return a
}

// failLater refuses a write through its operation instead of the HTTP status.
func (s *Server) failLater(c *call, verb string, failure *status) answer {
	op := s.startOperation(c, verb)
	op.failure = failure
	return s.firstAnswer(op)
}

func (s *Server) startOperation(c *call, verb string) *operation {
	op := &operation{
		id:   fmt.Sprintf("operation-%d", len(s.operations)+1),
		verb: verb, target: c.runKey, started: s.clock.Now(),
	}
	s.operations[operationKey{c.destination, op.id}] = op
	return op
}

func (s *Server) firstAnswer(op *operation) answer {
	if s.behaviour.Operations == OperationsPending {
		return ok(s.renderOperation(op))
	}
	return ok(s.finish(op))
}

func (s *Server) poll(c *call) answer {
	op := s.operations[operationKey{c.destination, c.operation}]
	if op == nil {
		return refuse(codeNotFound, "Operation '%s' was not found.", c.operation).answer()
	}
	return ok(s.finish(op))
}

// renderOperation leaves done out, as protobuf's JSON mapping does with false.
func (s *Server) renderOperation(op *operation) object {
	return object{
		"name": s.parentName(op.target.destination) + "/operations/" + op.id,
		"metadata": object{
			"@type":      typePrefix + "OperationMetadata",
			"apiVersion": "v1alpha",
			"createTime": timestamp(op.started),
			"target":     s.runName(op.target),
			"verb":       op.verb,
		},
	}
}

func (s *Server) finish(op *operation) object {
	body := s.renderOperation(op)
	body["done"] = true
	if op.failure != nil {
		body["error"] = op.failure
		return body
	}
	s.store.publish(op.write)
	switch {
	case s.behaviour.Operations == OperationsWithoutResponse:
	case op.write.revision == nil:
		body["response"] = object{"@type": "type.googleapis.com/google.protobuf.Empty"}
	default:
		run := s.renderRun(op.write.revision)
		run["@type"] = typePrefix + "MachineLearningRun"
		body["response"] = run
	}
	return body
}
