package connect

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"runhub.dev/runhub/internal/watch"
)

// Connection leads to one API server. Unless it is writable, it refuses to send anything but GET, whatever
// its credentials would allow. The credentials and the route can both be replaced without disturbing a watch.
type Connection struct {
	server    *url.URL // The URL that clients use, whichever route their requests really take.
	caData    []byte
	writable  bool
	dialer    *connrotation.Dialer
	transport atomic.Pointer[transport]
	// suspended is true from a call of Suspend until the server answers a probe. Only prober can send meanwhile.
	suspended      atomic.Bool
	client, prober *watch.Client
}

// errSuspended is the answer to a request while the connection is suspended.
var errSuspended = errors.New("the server did not answer the last probe")

// probeTransport sends a connection's requests even while it is suspended.
type probeTransport struct{ *Connection }

// RoundTrip implements http.RoundTripper.
func (p probeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return p.send(request)
}

// transport carries one set of credentials, by one route.
type transport struct {
	http.RoundTripper
	server *url.URL
	// probing is full while a probe is in flight. Each transport has its own channel, so that a probe with
	// new credentials need not wait for a hung probe with the old credentials.
	probing chan struct{}
}

// New prepares a connection. It does not dial.
func New(config *rest.Config) (*Connection, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	// With a dialer of its own the connection also gets a transport of its own, with HTTP/2 health
	// pings, which client-go's shared default lacks.
	dialer := connrotation.NewDialer((&net.Dialer{KeepAlive: 15 * time.Second}).DialContext)
	c := &Connection{server: server, caData: config.CAData, dialer: dialer}
	if err := c.Authenticate(config); err != nil {
		return nil, err
	}
	c.client, c.prober = watch.NewClient(server, c), watch.NewClient(server, probeTransport{c})
	return c, nil
}

// NewWritable is like New, but the connection may also write. It is for the manager cluster.
func NewWritable(config *rest.Config) (*Connection, error) {
	c, err := New(config)
	if err == nil {
		c.writable = true
	}
	return c, err
}

// Serves reports whether config describes the server that this connection leads to.
func (c *Connection) Serves(config *rest.Config) bool {
	server, _, err := rest.DefaultServerUrlFor(config)
	return err == nil && server.String() == c.server.String() && bytes.Equal(config.CAData, c.caData)
}

// Authenticate makes later requests use the credentials and the address of config, which has to
// lead to the same cluster.
func (c *Connection) Authenticate(config *rest.Config) error {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	config = rest.CopyConfig(config)
	config.Dial = c.dialer.DialContext
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	roundTripper, err := rest.TransportFor(config)
	if err != nil {
		return err
	}
	c.transport.Store(&transport{roundTripper, server, make(chan struct{}, 1)})
	return nil
}

// RoundTrip implements http.RoundTripper.
func (c *Connection) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.suspended.Load() {
		return refuse(request, errSuspended)
	}
	return c.send(request)
}

// refuse closes the request's body, as a RoundTripper has to.
func refuse(request *http.Request, why error) (*http.Response, error) {
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, why
}

func (c *Connection) send(request *http.Request) (*http.Response, error) {
	// An upgraded GET is how exec and port-forward begin.
	if request.Method != http.MethodGet && !c.writable || request.Header.Get("Upgrade") != "" {
		return refuse(request, fmt.Errorf("refusing %s %s: worker clusters are read-only", request.Method, request.URL.Path))
	}
	// A client that follows a redirect comes back here, and the transport would add its credentials.
	if request.URL.Scheme != c.server.Scheme || request.URL.Host != c.server.Host {
		return nil, errors.New("refusing a redirect to another server")
	}
	t := c.transport.Load()
	if t.server.Host != c.server.Host || t.server.Path != c.server.Path {
		request = request.Clone(request.Context())
		request.Host, request.URL.Host, request.URL.RawPath = "", t.server.Host, ""
		request.URL.Path = path.Join("/", t.server.Path, strings.TrimPrefix(request.URL.Path, c.server.Path))
	}
	return t.RoundTrip(request)
}

// HangUp closes the open sockets. Later requests dial again.
func (c *Connection) HangUp() { c.dialer.CloseAll() }

// Suspend hangs up, and fails every request until the server answers a probe. Otherwise each watch would dial
// again at once, and a server that is already in trouble would get a TLS handshake for each.
func (c *Connection) Suspend() {
	c.suspended.Store(true)
	c.HangUp()
}

// Client sends its requests over this connection.
func (c *Connection) Client() *watch.Client { return c.client }

// Probe asks what the cluster serves, which tests the route and the credentials too.
//
// Probe returns when ctx ends, although client-go goes on waiting for an exec plugin. While such an
// abandoned probe lasts, later probes time out without being sent, so that they do not pile up.
func (c *Connection) Probe(ctx context.Context) (watch.Catalog, *Failure) {
	probing := c.transport.Load().probing
	select {
	case probing <- struct{}{}:
	case <-ctx.Done():
		return nil, unresponsive()
	}
	type answer struct {
		catalog watch.Catalog
		err     error
	}
	answers := make(chan answer, 1)
	go func() {
		defer func() { <-probing }()
		catalog, err := c.prober.Discover(ctx)
		answers <- answer{catalog, err}
	}()
	select {
	case a := <-answers:
		if a.err == nil {
			c.suspended.Store(false)
			return a.catalog, nil
		} else if ctx.Err() == nil {
			return nil, probeFailure(a.err)
		}
	case <-ctx.Done():
	}
	return nil, unresponsive()
}

// probeFailure classifies the error of a probe. Every API server can answer a probe, so an answer such
// as 404 is taken to come from a gateway with no cluster behind it, and counts as Unreachable.
func probeFailure(err error) *Failure {
	failure := Classify(err)
	if failure.Cause == NotServed || failure.Cause == ListFailed {
		return &Failure{Cause: Unreachable, Detail: "no API server answers there: " + failure.Detail, Code: failure.Code}
	}
	return failure
}

// ClusterUID returns the UID of the kube-system namespace. The UID is empty if the credentials may not
// read that namespace, as with the role that an earlier release installed.
func (c *Connection) ClusterUID(ctx context.Context) (types.UID, *Failure) {
	var namespace metav1.PartialObjectMetadata
	body, err := c.client.Get(ctx, "/api/v1/namespaces/"+metav1.NamespaceSystem, nil)
	if err == nil {
		defer body.Close()
		err = json.NewDecoder(body).Decode(&namespace)
	}
	if err == nil || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return namespace.UID, nil
	}
	return "", Classify(err)
}

// Config returns client settings that use this connection. They hold no credentials, so that no client
// built from them can bypass RoundTrip.
func (c *Connection) Config() *rest.Config {
	return &rest.Config{Host: c.server.String(), Transport: c, QPS: -1, WarningHandler: rest.NoWarnings{}}
}

// HTTPClient follows no redirect, since the transport would send its credentials along.
func (c *Connection) HTTPClient() *http.Client {
	return &http.Client{
		Transport:     c,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
