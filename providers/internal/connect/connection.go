package connect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// Connection reads from one API server. It refuses to send anything but GET, whatever its
// credentials would allow. Those can be replaced without disturbing a watch, and so can the route.
type Connection struct {
	server    *url.URL // What clients call it, by whichever route their requests go.
	caData    []byte
	dialer    *connrotation.Dialer
	transport atomic.Pointer[transport]
	probes    rest.Interface
}

// transport carries one set of credentials, by one route.
type transport struct {
	http.RoundTripper
	server *url.URL
	// probing is full while a probe is in flight. New credentials need not wait for the old ones'.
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
	client, err := discovery.NewDiscoveryClientForConfigAndClient(c.Config(), httpClient(c))
	if err != nil {
		return nil, err
	}
	c.probes = client.RESTClient()
	return c, nil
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
	// An upgraded GET is how exec and port-forward begin.
	if request.Method != http.MethodGet || request.Header.Get("Upgrade") != "" {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, fmt.Errorf("refusing %s %s: worker clusters are read-only", request.Method, request.URL.Path)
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

// Probe lists the metadata of one object, which tests the route, the credentials, the permission
// and the API in a single request.
//
// It returns when ctx ends, although client-go waits for an exec plugin regardless. A probe left
// behind like that makes later ones time out unsent, so that they do not pile up.
func (c *Connection) Probe(ctx context.Context, resource schema.GroupVersionResource) *Failure {
	probing := c.transport.Load().probing
	select {
	case probing <- struct{}{}:
	case <-ctx.Done():
		return unresponsive()
	}
	result := make(chan *Failure, 1)
	go func() {
		defer func() { <-probing }()
		result <- c.probe(ctx, resource)
	}()
	select {
	case failure := <-result:
		if failure == nil || ctx.Err() == nil {
			return failure
		}
	case <-ctx.Done():
	}
	return unresponsive()
}

func (c *Connection) probe(ctx context.Context, resource schema.GroupVersionResource) *Failure {
	err := c.probes.Get().AbsPath(resourcePath(resource)).Param("limit", "1").MaxRetries(0).
		SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json").
		Do(ctx).Error()
	if err == nil {
		return nil
	}
	failure := classify(err)
	if failure.Cause != NotServed && failure.Cause != ListFailed {
		return failure
	}
	// A gateway with no cluster behind it gives such answers too, but gives them to everything.
	if err := c.probes.Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error(); err != nil {
		failure = classify(err)
		return &Failure{Cause: Unreachable, Detail: "no API server answers there: " + failure.Detail, Code: failure.Code}
	}
	return failure
}

// Config holds no credentials, so that nothing can be built from it that bypasses RoundTrip.
func (c *Connection) Config() *rest.Config {
	return &rest.Config{Host: c.server.String(), Transport: c, QPS: -1, WarningHandler: rest.NoWarnings{}}
}

// httpClient follows no redirect, since the transport would send its credentials along.
func httpClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func resourcePath(resource schema.GroupVersionResource) string {
	if resource.Group == "" {
		return path.Join("/api", resource.Version, resource.Resource)
	}
	return path.Join("/apis", resource.Group, resource.Version, resource.Resource)
}
