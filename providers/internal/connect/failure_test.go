package connect

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/url"
	"os"
	"syscall"
	"testing"
)

// No detail has a local port or the time, which would differ at the next try.
func TestClassifyNetworkErrors(t *testing.T) {
	socket := func(err error) error {
		return &net.OpError{Op: "read", Net: "tcp", Source: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 50123}, Err: err}
	}
	for name, tc := range map[string]struct {
		err  error
		want Failure
	}{
		"a deadline":       {context.DeadlineExceeded, Failure{Cause: Unresponsive, Detail: "no answer in time"}},
		"a socket timeout": {socket(os.ErrDeadlineExceeded), Failure{Cause: Unresponsive, Detail: "no answer in time"}},
		"refused":          {socket(os.NewSyscallError("connect", syscall.ECONNREFUSED)), Failure{Cause: Unreachable, Detail: "connection refused"}},
		"reset":            {socket(syscall.ECONNRESET), Failure{Cause: Unreachable, Detail: "the connection was closed"}},
		"closed":           {io.EOF, Failure{Cause: Unreachable, Detail: "the connection was closed"}},
		"an unknown name": {
			socket(&net.DNSError{Name: "worker.invalid", Server: "127.0.0.1:53", Err: "no such host", IsNotFound: true}),
			Failure{Cause: Unreachable, Detail: "cannot resolve worker.invalid"},
		},
		"a resolver that is down": {
			socket(&net.DNSError{Name: "worker.invalid", Err: socket(syscall.ECONNREFUSED).Error()}),
			Failure{Cause: Unreachable, Detail: "cannot resolve worker.invalid"},
		},
		"an expired certificate": {
			&tls.CertificateVerificationError{Err: x509.CertificateInvalidError{Reason: x509.Expired, Detail: "current time 2026-03-01T12:00:00Z is after 2026-01-01T00:00:00Z"}},
			Failure{Cause: Unreachable, Detail: "its certificate has expired, or is not valid yet"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := classify(&url.Error{Op: "Get", URL: "https://127.0.0.1/api", Err: tc.err}); *got != tc.want {
				t.Errorf("got %+v, want %+v", *got, tc.want)
			}
		})
	}
}
