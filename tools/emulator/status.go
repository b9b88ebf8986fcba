package emulator

import (
	"fmt"
	"net/http"
)

const (
	serviceName      = "hypercomputecluster.googleapis.com"
	errorInfoType    = "type.googleapis.com/google.rpc.ErrorInfo"
	resourceInfoType = "type.googleapis.com/google.rpc.ResourceInfo"
)

// code is a google.rpc.Code.
type code int

const (
	codeInvalidArgument    code = 3
	codeNotFound           code = 5
	codeAlreadyExists      code = 6
	codePermissionDenied   code = 7
	codeResourceExhausted  code = 8
	codeFailedPrecondition code = 9
	codeAborted            code = 10
	codeUnavailable        code = 14
)

// overHTTP returns the status and the name that stand for c in an HTTP error.
func (c code) overHTTP() (int, string) {
	switch c {
	case codeInvalidArgument:
		return http.StatusBadRequest, "INVALID_ARGUMENT"
	case codeNotFound:
		return http.StatusNotFound, "NOT_FOUND"
	case codeAlreadyExists:
		return http.StatusConflict, "ALREADY_EXISTS"
	case codePermissionDenied:
		return http.StatusForbidden, "PERMISSION_DENIED"
	case codeResourceExhausted:
		return http.StatusTooManyRequests, "RESOURCE_EXHAUSTED"
	case codeFailedPrecondition:
		return http.StatusBadRequest, "FAILED_PRECONDITION"
	case codeAborted:
		return http.StatusConflict, "ABORTED"
	case codeUnavailable:
		return http.StatusServiceUnavailable, "UNAVAILABLE"
	}
	return http.StatusInternalServerError, "UNKNOWN"
}

// status is a google.rpc.Status, in the form that a failed operation carries.
type status struct {
	Code    code     `json:"code"`
	Message string   `json:"message"`
	Details []object `json:"details,omitempty"`
}

func refuse(c code, format string, args ...any) *status {
	return &status{Code: c, Message: fmt.Sprintf(format, args...)}
}

func invalid(err error) *status {
	return refuse(codeInvalidArgument, "The request was invalid: %v", err)
}

// because adds a google.rpc.ErrorInfo.
func (st *status) because(reason string, metadata object) *status {
	st.Details = append(st.Details,
		object{"@type": errorInfoType, "reason": reason, "domain": "googleapis.com", "metadata": metadata})
	return st
}

// answer returns st as an HTTP error.
func (st *status) answer() answer {
	httpStatus, name := st.Code.overHTTP()
	body := object{"code": httpStatus, "status": name, "message": st.Message}
	if len(st.Details) > 0 {
		body["details"] = st.Details
	}
	return answer{status: httpStatus, body: object{"error": body}}
}
