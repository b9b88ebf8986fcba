package connect

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"syscall"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/internal/watch"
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
			if got := Classify(&url.Error{Op: "Get", URL: "https://127.0.0.1/api", Err: tc.err}); *got != tc.want {
				t.Errorf("got %+v, want %+v", *got, tc.want)
			}
		})
	}
}

func TestClassifyAKindsFailures(t *testing.T) {
	status := func(code int32) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: "words"}}
	}
	for name, tc := range map[string]struct {
		err  error
		want Failure
	}{
		"no permission":  {status(403), Failure{Cause: Forbidden, Detail: "words", Code: 403}},
		"no such kind":   {status(404), Failure{Cause: NotServed, Detail: "words", Code: 404}},
		"a failing list": {status(500), Failure{Cause: ListFailed, Detail: "HTTP 500: words", Code: 500}},
		"a slow list":    {fmt.Errorf("%w after 1s", watch.ErrTimeout), Failure{Cause: ListFailed, Detail: "not done after 1s"}},
	} {
		if got := Classify(tc.err); *got != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, *got, tc.want)
		}
	}
}
