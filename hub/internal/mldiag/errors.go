package mldiag

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"runhub.dev/runhub/hub/internal/googleauth"
)

// maxRetryAfter keeps one odd answer from stopping a destination for days.
const maxRetryAfter = 10 * time.Minute

// Cause classifies an Error by what to do next.
type Cause string

// The causes of an Error.
const (
	NotFound      Cause = "NotFound"
	AlreadyExists Cause = "AlreadyExists"
	// Conflict means that the etag is stale, or that the run cannot be changed. The service may
	// answer both alike, so only a fresh read tells them apart.
	Conflict Cause = "Conflict"

	// These may pass by themselves.
	Unavailable Cause = "ServiceUnavailable"
	RateLimited Cause = "RateLimited"

	// These need a person.
	NoCredentials     Cause = "NoCredentials"
	APIDisabled       Cause = "APIDisabled"
	PermissionDenied  Cause = "PermissionDenied"
	RegionUnsupported Cause = "RegionUnsupported"
	Rejected          Cause = "Rejected"
)

// Transient reports whether the failure may pass by itself.
func (c Cause) Transient() bool { return c == Unavailable || c == RateLimited }

// Error is a request or an operation that failed. It holds no credentials.
type Error struct {
	Cause   Cause
	Message string
	// ExistingID names the run that is in the way of a create, if the service said. It need not be
	// the ID that was asked for.
	ExistingID string
	// RetryAfter is how long the service asked to be left alone.
	RetryAfter time.Duration
	// OfOperation is true if the request went well, and reported an operation that failed.
	OfOperation bool
}

func (e *Error) Error() string { return string(e.Cause) + ": " + e.Message }

// CauseOf returns the cause of an Error, and "" for nil or any other error.
func CauseOf(err error) Cause {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Cause
	}
	return ""
}

// status is a google.rpc.Status. In an HTTP answer its code is HTTP's, and in an operation gRPC's.
type status struct {
	Code    int    `json:"code"`
	Status  string `json:"status"`
	Message string `json:"message"`
	Details []struct {
		Reason       string `json:"reason"`
		ResourceName string `json:"resourceName"`
	} `json:"details"`
}

// aboutLocation matches prose about a location, but not the "locations/" of a resource name.
var aboutLocation = regexp.MustCompile(`(?i)(^|[\s'"])(location|region)([\s'":]|$)`)

func (s *status) asError(name string) *Error {
	failure := &Error{Cause: Rejected, Message: googleauth.WithoutTokens(cmp.Or(s.Message, name))}
	var reason string
	for _, detail := range s.Details {
		reason = cmp.Or(reason, detail.Reason)
		failure.ExistingID = cmp.Or(failure.ExistingID, runIDIn(detail.ResourceName))
	}
	switch name {
	case "ALREADY_EXISTS":
		failure.Cause, failure.ExistingID = AlreadyExists, cmp.Or(failure.ExistingID, runIDIn(s.Message))
		return failure
	case "ABORTED":
		failure.Cause = Conflict
	case "RESOURCE_EXHAUSTED":
		failure.Cause = RateLimited
	case "UNAUTHENTICATED":
		failure.Cause = NoCredentials
	case "UNAVAILABLE", "INTERNAL", "UNKNOWN", "DEADLINE_EXCEEDED", "CANCELLED", "DATA_LOSS":
		failure.Cause = Unavailable
	default:
		failure.Cause = refusal(name, reason, s.Message)
	}
	failure.ExistingID = ""
	return failure
}

func refusal(name, reason, message string) Cause {
	switch {
	case reason == "SERVICE_DISABLED":
		return APIDisabled
	case reason == "IAM_PERMISSION_DENIED":
		return PermissionDenied
	case strings.HasPrefix(reason, "LOCATION_"), aboutLocation.MatchString(message):
		return RegionUnsupported
	case name == "PERMISSION_DENIED":
		return PermissionDenied
	case name == "NOT_FOUND":
		return NotFound
	case name == "FAILED_PRECONDITION":
		return Conflict
	}
	return Rejected
}

func nameOfRPCCode(code int) string {
	names := []string{
		"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS", "PERMISSION_DENIED",
		"RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED",
	}
	if code <= 0 || code >= len(names) {
		return "UNKNOWN"
	}
	return names[code]
}

// nameOfHTTPCode serves for an error that has no status name.
func nameOfHTTPCode(code int, method string) string {
	switch {
	case code == http.StatusConflict && method == http.MethodPost:
		return "ALREADY_EXISTS"
	case code == http.StatusConflict, code == http.StatusPreconditionFailed:
		return "ABORTED"
	case code == http.StatusNotFound:
		return "NOT_FOUND"
	case code == http.StatusUnauthorized:
		return "UNAUTHENTICATED"
	case code == http.StatusForbidden:
		return "PERMISSION_DENIED"
	case code == http.StatusTooManyRequests:
		return "RESOURCE_EXHAUSTED"
	case code == http.StatusRequestTimeout, code >= http.StatusInternalServerError:
		return "UNAVAILABLE"
	case code < http.StatusBadRequest: // A redirect is no refusal of the run.
		return "UNAVAILABLE"
	}
	return "INVALID_ARGUMENT"
}

// retryAfter reads the header in both its forms, seconds and a date.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(0, min(at.Sub(now), maxRetryAfter))
	}
	return 0
}
