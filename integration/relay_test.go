package integration

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// startRelay stands in front of a cluster until the test ends, and passes on the requests that admit
// accepts. It leaves the answer to the others to admit.
func startRelay(t *testing.T, to *clientcmdapi.Cluster, admit func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
	t.Helper()
	target, err := url.Parse(to.Server)
	must(t, err)
	relay := httputil.NewSingleHostReverseProxy(target)
	relay.Transport, err = rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: to.CertificateAuthorityData}})
	must(t, err)
	relay.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if admit(w, request) {
			relay.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

// routeThrough points a kubeconfig's cluster entry at a relay.
func routeThrough(cluster *clientcmdapi.Cluster, relay *httptest.Server) {
	cluster.Server, cluster.CertificateAuthorityData = relay.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: relay.Certificate().Raw})
}
