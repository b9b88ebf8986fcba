package emulator

import (
	"context"
	"regexp"
)

// Fault is a way in which every request to one project and region fails.
type Fault int

const (
	// NoFault clears a fault.
	NoFault Fault = iota
	// Hang holds requests until the fault is replaced, when they carry on, or
	// until the client leaves or the server closes.
	Hang
	// Unavailable gives 503.
	Unavailable
	// APIDisabled gives 403 with the reason SERVICE_DISABLED.
	APIDisabled
	// PermissionDenied gives 403 with the reason IAM_PERMISSION_DENIED.
	PermissionDenied
	// RegionUnsupported gives 403 with the reason LOCATION_POLICY_VIOLATED and
	// the text "Location ... is not found or access is unauthorized". Zones and
	// us-east5 always do.
	RegionUnsupported
)

var regionPattern = regexp.MustCompile(`^[a-z]+(-[a-z]+)+[0-9]+$`)

// destination is where runs are filed. The project is an ID.
type destination struct{ project, region string }

// SetFault replaces the fault of one project and region.
func (s *Server) SetFault(project, region string, f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[destination{s.projects.id(project), region}] = f
	close(s.faultChanged)
	s.faultChanged = make(chan struct{})
}

// awaitFault returns d's fault once that is no longer Hang, or Hang if ctx
// ends first. Closing the server ends the context of every request.
func (s *Server) awaitFault(ctx context.Context, d destination) Fault {
	for ctx.Err() == nil {
		s.mu.Lock()
		fault, changed := s.faults[d], s.faultChanged
		s.mu.Unlock()
		if fault != Hang {
			return fault
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return Hang
}

// turnAway returns the refusal that a call meets before it reaches the API
// proper, or nil.
func (s *Server) turnAway(c *call, fault Fault) *status {
	s.mu.Lock()
	defer s.mu.Unlock()
	consumer := "projects/" + s.projectInAnswers(c.project)
	switch {
	case fault == Unavailable:
		return unavailable()
	case fault == APIDisabled:
		return refuse(codePermissionDenied,
			"Cluster Director API has not been used in project %s before or it is disabled.", c.project).
			because("SERVICE_DISABLED", object{"consumer": consumer, "service": serviceName})
	case fault == PermissionDenied:
		return refuse(codePermissionDenied,
			"Permission '%s' denied on resource '%s' (or it may not exist).", c.permission, s.parentName(c.destination)).
			because("IAM_PERMISSION_DENIED", object{"permission": c.permission})
	case fault == RegionUnsupported, c.region == "us-east5", !regionPattern.MatchString(c.region):
		return refuse(codePermissionDenied, "Location %s is not found or access is unauthorized.", c.region).
			because("LOCATION_POLICY_VIOLATED", object{"consumer": consumer, "service": serviceName, "location": c.region})
	}
	return s.throttle()
}

func (s *Server) throttle() *status {
	if s.behaviour.ThrottleEvery <= 0 {
		return nil
	}
	if s.unthrottled++; s.unthrottled < s.behaviour.ThrottleEvery {
		return nil
	}
	s.unthrottled = 0
	if s.throttled++; s.throttled%2 == 0 {
		return unavailable()
	}
	return refuse(codeResourceExhausted, "Quota exceeded for service '%s'.", serviceName).
		because("RATE_LIMIT_EXCEEDED", object{"service": serviceName})
}

func unavailable() *status {
	return refuse(codeUnavailable, "The service is currently unavailable.")
}
