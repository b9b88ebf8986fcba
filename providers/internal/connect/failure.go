// Package connect holds one read-only connection to one cluster, and the cache on top of it.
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

// Failure is why a resource cannot be watched. Its text stays the same while its cause does.
type Failure struct {
	Cause  Cause
	Detail string
}

func classify(err error) *Failure {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return fromStatus(int(status.Status().Code), status.Status().Message)
	}
	var netErr net.Error
	if errors.Is(err, context.DeadlineExceeded) || errors.As(err, &netErr) && netErr.Timeout() {
		return &Failure{Unresponsive, "no answer in time"}
	}
	for _, closed := range []error{io.EOF, io.ErrUnexpectedEOF, net.ErrClosed, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, closed) {
			return &Failure{Unreachable, "the connection was closed"}
		}
	}
	// The texts of these hold a stream's number, a local port and the present time.
	if _, reset := errors.AsType[http2.StreamError](err); reset {
		return &Failure{Unreachable, "the request was reset"}
	}
	if lookup, failed := errors.AsType[*net.DNSError](err); failed {
		return &Failure{Unreachable, "cannot resolve " + lookup.Name}
	}
	if certificate, invalid := errors.AsType[x509.CertificateInvalidError](err); invalid && certificate.Reason == x509.Expired {
		return &Failure{Unreachable, "its certificate has expired, or is not valid yet"}
	}
	// The outer layers add the request's URL and a local port, which differ from try to try.
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &Failure{Unreachable, err.Error()}
}

func fromStatus(code int, message string) *Failure {
	switch code {
	case http.StatusUnauthorized:
		return &Failure{Unauthorized, message}
	case http.StatusForbidden:
		return &Failure{Forbidden, message}
	case http.StatusNotFound:
		return &Failure{NotServed, message}
	}
	return &Failure{ListFailed, fmt.Sprintf("HTTP %d: %s", code, message)}
}
