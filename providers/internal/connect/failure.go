// Package connect holds one read-only connection to one cluster.
package connect

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"

	"golang.org/x/net/http2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"runhub.dev/runhub/internal/watch"
)

// Cause classifies a failure by what has to be done about it.
type Cause int

// The causes of a failure.
const (
	Unreachable Cause = iota + 1
	Unresponsive
	Unauthorized
	Forbidden
	NotServed
	ListFailed
)

// Failure is why a resource cannot be watched. A Detail that this package words stays the same as long as the cause does.
type Failure struct {
	Cause  Cause
	Detail string
	// Code is the HTTP status, if the server answered. Detail may then quote the server, and so vary from try to try.
	Code int
}

// Classify says what kind of failure a request had.
func Classify(err error) *Failure {
	if errors.Is(err, watch.ErrTimeout) {
		return &Failure{Cause: ListFailed, Detail: err.Error()}
	}
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		if apierrors.IsUnexpectedServerError(err) {
			// The body is not a Status, so it is left out: it may be a proxy's page, which can echo the request's
			// credentials.
			return fromStatus(int(status.Status().Code), "")
		}
		return fromStatus(int(status.Status().Code), status.Status().Message)
	}
	var netErr net.Error
	if errors.Is(err, context.DeadlineExceeded) || errors.As(err, &netErr) && netErr.Timeout() {
		return unresponsive()
	}
	for _, closed := range []error{io.EOF, io.ErrUnexpectedEOF, net.ErrClosed, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, closed) {
			return &Failure{Cause: Unreachable, Detail: "the connection was closed"}
		}
	}
	// The next three errors get fixed texts, since their own vary: they hold a stream's number, a local
	// port or the present time.
	if _, reset := errors.AsType[http2.StreamError](err); reset {
		return &Failure{Cause: Unreachable, Detail: "the request was reset"}
	}
	if lookup, failed := errors.AsType[*net.DNSError](err); failed {
		return &Failure{Cause: Unreachable, Detail: "cannot resolve " + lookup.Name}
	}
	if certificate, invalid := errors.AsType[x509.CertificateInvalidError](err); invalid && certificate.Reason == x509.Expired {
		return &Failure{Cause: Unreachable, Detail: "its certificate has expired, or is not valid yet"}
	}
	// The outer layers add the request's URL and a local port, which differ from try to try.
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &Failure{Cause: Unreachable, Detail: err.Error()}
}

func unresponsive() *Failure { return &Failure{Cause: Unresponsive, Detail: "no answer in time"} }

func fromStatus(code int, message string) *Failure {
	detail := fmt.Sprintf("HTTP %d", code)
	if message == "" {
		message = detail
	} else {
		detail += ": " + message
	}
	switch code {
	case http.StatusUnauthorized:
		return &Failure{Cause: Unauthorized, Detail: message, Code: code}
	case http.StatusForbidden:
		return &Failure{Cause: Forbidden, Detail: message, Code: code}
	case http.StatusNotFound:
		return &Failure{Cause: NotServed, Detail: message, Code: code}
	}
	return &Failure{Cause: ListFailed, Detail: detail, Code: code}
}
