package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/api"
)

// certificateLifetime outlasts any process. The hub's own key is made at each start, and never stored.
const certificateLifetime = 10 * 365 * 24 * time.Hour

// Endpoint is the hub's listener, which outlasts each connection to the manager.
type Endpoint struct {
	address, url string
	startedAt    time.Time
	certificate  func(*tls.ClientHelloInfo) (*tls.Certificate, error)
	server       atomic.Pointer[Server]
	// clientCAs are the manager's client CAs, as last read. Without them, a browser would offer its user every
	// certificate it has.
	clientCAs atomic.Pointer[x509.CertPool]
}

// Listen serves until ctx ends. It refuses each request until it is given a server.
func Listen(ctx context.Context, address string, settings config.Server, now time.Time) (*Endpoint, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --serve-address", err)
	}
	e := &Endpoint{address: listener.Addr().String(), startedAt: now.UTC().Truncate(time.Second)}
	e.url = cmp.Or(strings.TrimSuffix(settings.URL, "/"), urlOf(listener))
	if settings.CertFile != "" {
		err = e.followFiles(ctx, settings)
	} else {
		err = e.makeCertificate()
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	server := &http.Server{
		Handler: e, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		// The manager's CAs can change, so each request's certificate is verified when it is authenticated.
		TLSConfig: &tls.Config{GetCertificate: e.certificate, ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12},
		ErrorLog:  log.New(io.Discard, "", 0), // Failed handshakes are not logged, since anybody can cause one.
	}
	usual := server.TLSConfig.Clone()
	usual.NextProtos = []string{"h2", "http/1.1"}
	server.TLSConfig.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		current := usual.Clone()
		current.ClientCAs = e.clientCAs.Load()
		return current, nil
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.ServeTLS(listener, "", "") }()
	return e, nil
}

func urlOf(listener net.Listener) string {
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	if name, err := os.Hostname(); err == nil && net.ParseIP(host).IsUnspecified() {
		host = name
	}
	return "https://" + net.JoinHostPort(host, port)
}

func (e *Endpoint) followFiles(ctx context.Context, settings config.Server) error {
	files, err := certwatcher.New(settings.CertFile, settings.KeyFile)
	if err != nil {
		return fmt.Errorf("server.certFile and server.keyFile cannot be used: %w; name a certificate and its key, both in PEM", err)
	}
	e.certificate = files.GetCertificate
	go func() { _ = files.Start(ctx) }() // If the watcher fails, the first certificate stays in use.
	return nil
}

// makeCertificate makes a self-signed certificate. It is also valid for loopback, so that a forwarded port works.
func (e *Endpoint) makeCertificate() error {
	address, err := url.Parse(e.url)
	if err != nil {
		return err
	}
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{
		Host: address.Hostname(), AlternateIPs: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}, AlternateDNS: []string{"localhost"}, MaxAge: certificateLifetime,
	})
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(chain, key)
	e.certificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &pair, nil }
	return err
}

// Use sets the server that answers requests. With a nil server, requests are refused.
func (e *Endpoint) Use(server *Server) { e.server.Store(server) }

func (e *Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch server := e.server.Load(); {
	case server != nil:
		server.ServeHTTP(w, r)
	case r.URL.Path == api.StatusPath:
		send(w, http.StatusOK, api.Status{History: api.HistoryOpening})
	default:
		send(w, http.StatusServiceUnavailable, refusal(http.StatusServiceUnavailable, "the hub has yet to list the manager; try again").status)
	}
}

// Hub returns what a client needs in order to reach this hub. The CA for the client to trust is the chain's last certificate.
func (e *Endpoint) Hub() api.Hub {
	current, _ := e.certificate(nil) // Neither source of certificates can fail.
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: current.Certificate[len(current.Certificate)-1]})
	return api.Hub{URL: e.url, CA: string(ca), StartedAt: e.startedAt}
}
