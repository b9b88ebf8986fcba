package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"runhub.dev/runhub/tools/internal/pki"
	"runhub.dev/runhub/tools/sandbox"
)

// front makes one API server look like many workers. Each has a path of its own, under which a list
// or a watch of all namespaces gets only that worker's. Credentials pass through.
type front struct {
	server *httptest.Server
	caCert []byte
	token  string
	// thawed is closed when a hang ends. It is nil without one.
	thawed atomic.Pointer[chan struct{}]
}

// mayHang picks a tenth of the fleet.
func mayHang(worker int) bool { return worker%10 == 9 }

func startFront(ctx context.Context, behind *sandbox.Cluster) (*front, error) {
	kubeconfig, err := behind.ServiceAccountKubeconfig(ctx, sandbox.HubClient, sandbox.HubNamespace, sandbox.HubServiceAccount)
	if err != nil {
		return nil, err
	}
	hub, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	direct, err := clientcmd.BuildConfigFromFlags("", behind.Kubeconfig)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(direct))
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(direct.Host)
	if err != nil {
		return nil, err
	}
	// With httptest's RSA key, each probe of a hung worker would hold up the other workers' events for a handshake.
	authority, err := pki.NewAuthority("workers")
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{Transport: transport, FlushInterval: -1, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}

	f := &front{caCert: authority.CACert, token: hub.BearerToken}
	f.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var worker int
		parts := strings.Split(r.URL.Path, "/") // "", WORKER, apis, GROUP, VERSION, RESOURCE
		if _, err := fmt.Sscanf(r.URL.Path, "/worker-%d", &worker); err != nil {
			http.NotFound(w, r)
			return
		}
		if strings.HasSuffix(r.URL.Path, "/api/v1/namespaces/kube-system") { // The hub tells clusters apart by this UID.
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system", "uid": %q}}`, workerName(worker))
			return
		}
		if len(parts) == 6 && parts[2] == "apis" && parts[5] != "resourceflavors" && parts[5] != "logtails" { // Those have no namespace.
			parts[5] = "namespaces/" + namespaceOf(worker) + "/" + parts[5]
		}
		r.URL.Path = "/" + strings.Join(parts[2:], "/")
		if worker < workersApart && mayHang(worker) {
			f.waitWhileHung(r.Context().Done())
			w = &valve{w, f, r.Context().Done()}
		}
		proxy.ServeHTTP(w, r)
	}))
	f.server.EnableHTTP2, f.server.Config.ErrorLog = true, quiet
	f.server.TLS = &tls.Config{Certificates: []tls.Certificate{authority.Serving}}
	f.server.StartTLS()
	return f, nil
}

// stop does not wait for the watches, which a hub that still runs would open again.
func (f *front) stop() { _ = f.server.Config.Close() }

// hang holds the requests and the events of a tenth of the first fleet's workers, until thaw is called.
func (f *front) hang() (thaw func()) {
	thawed := make(chan struct{})
	f.thawed.Store(&thawed)
	return func() {
		f.thawed.Store(nil)
		close(thawed)
	}
}

func (f *front) waitWhileHung(abandoned <-chan struct{}) {
	if thawed := f.thawed.Load(); thawed != nil {
		select {
		case <-*thawed:
		case <-abandoned:
		}
	}
}

type valve struct {
	http.ResponseWriter
	front     *front
	abandoned <-chan struct{}
}

func (v *valve) Write(content []byte) (int, error) {
	v.front.waitWhileHung(v.abandoned)
	return v.ResponseWriter.Write(content)
}

func (v *valve) Unwrap() http.ResponseWriter { return v.ResponseWriter }

func (f *front) writeKubeconfig(worker int, dir string) error {
	name := workerName(worker)
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{name: {Server: f.server.URL + "/" + name, CertificateAuthorityData: f.caCert}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: f.token}},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}}, CurrentContext: name,
	}, filepath.Join(dir, name+".kubeconfig"))
}
