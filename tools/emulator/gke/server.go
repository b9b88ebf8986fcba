// Package gke plays Google's side of reaching a GKE cluster, on loopback: the OAuth token endpoint,
// the listings of clusters and fleet memberships, and each cluster's DNS, IP and Connect Gateway
// endpoints, which stand in front of a real API server.
//
// It is built from public client code and documentation, and has not been compared with the live
// services. Every project exists, and the one service account may list it.
package gke

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"runhub.dev/runhub/tools/internal/pki"
)

// Server is a running emulator. Its methods are safe for concurrent use.
type Server struct {
	// APIURL serves the GKE, fleet and Resource Manager APIs, over plain HTTP.
	APIURL string
	// GatewayURL serves the Connect Gateway.
	GatewayURL string
	// KeyFile is the path of a key for Account, which is good only here.
	KeyFile string
	// RootsFile is the path of the CA that stands for the system's roots. It signs for the gateway and
	// the DNS endpoints. A client's SSL_CERT_FILE should name it.
	RootsFile string

	public pki.Authority
	issuer *issuer

	mu           sync.Mutex
	stops        []func()
	clusters     []*Cluster
	faults       map[string]ListingFault // By project number, as are listings.
	faultChanged chan struct{}           // Closed and replaced to wake hung listings.
	listings     map[string]int
}

// Start serves an emulator with no clusters, and writes its files into dir. Call Close when done.
func Start(dir string) (*Server, error) {
	s := &Server{
		KeyFile: filepath.Join(dir, "key.json"), RootsFile: filepath.Join(dir, "roots.pem"),
		faults: map[string]ListingFault{}, faultChanged: make(chan struct{}), listings: map[string]int{},
	}
	if err := s.start(); err != nil {
		s.Close()
		return nil, fmt.Errorf("starting the GKE emulator: %w", err)
	}
	return s, nil
}

func (s *Server) start() (err error) {
	if s.public, err = pki.NewAuthority("emulated public CA"); err != nil {
		return err
	}
	if s.issuer, err = newIssuer(); err != nil {
		return err
	}

	apis := http.NewServeMux()
	apis.Handle("POST /token", s.issuer)
	apis.HandleFunc("GET /v1/projects/{project}/locations/-/clusters", s.listing(s.listClusters))
	apis.HandleFunc("GET /v1/projects/{project}/locations/-/memberships", s.listing(s.listMemberships))
	apis.HandleFunc("GET /v1/projects/{project}/locations/{location}/clusters/{name}", s.authenticated(s.getCluster))
	apis.HandleFunc("GET /v3/projects/{project}", s.authenticated(getProject))
	address, err := s.serve(apis, nil)
	if err != nil {
		return err
	}
	s.APIURL = "http://" + address

	gateway := http.NewServeMux()
	gateway.HandleFunc("/v1/projects/{project}/locations/{location}/gkeMemberships/{name}/", s.serveGateway)
	if address, err = s.serve(gateway, &s.public); err != nil {
		return err
	}
	s.GatewayURL = "https://" + address

	if err := os.WriteFile(s.RootsFile, s.public.CACert, 0o600); err != nil {
		return err
	}
	return s.issuer.writeKey(s.KeyFile, s.APIURL+"/token")
}

// Close stops listening and drops every connection. The counters stay readable.
func (s *Server) Close() {
	s.mu.Lock()
	stops := s.stops
	s.stops = nil
	s.mu.Unlock()
	for _, stop := range slices.Backward(stops) {
		stop()
	}
}

func (s *Server) onClose(stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stops = append(s.stops, stop)
}

// serve listens on a free port until Close. With an authority it speaks TLS, and HTTP/2 as Google does.
func (s *Server) serve(handler http.Handler, authority *pki.Authority) (address string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	// Broken handshakes and streams are what the faults are for.
	server := &http.Server{Handler: handler, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	var serving sync.WaitGroup
	serving.Go(func() {
		if authority == nil {
			_ = server.Serve(listener)
			return
		}
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{authority.Serving}}
		_ = server.ServeTLS(listener, "", "")
	})
	s.onClose(func() {
		_ = server.Close()
		serving.Wait()
	})
	return listener.Addr().String(), nil
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // The client may have left.
}

// refuse answers in the error format of Google's APIs.
func refuse(w http.ResponseWriter, code int, message string) {
	reply(w, code, map[string]any{"error": map[string]any{"code": code, "message": message}})
}
