package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// maxStatusBytes is several times the size of any Status that an API server sends.
const maxStatusBytes = 16 << 10

// Client sends GET requests to one API server. It is safe for concurrent use.
type Client struct {
	server *url.URL
	http   *http.Client
	known  atomic.Pointer[taggedCatalog]
}

// NewClient returns a client that follows no redirect, since the transport would send its credentials along.
func NewClient(server *url.URL, transport http.RoundTripper) *Client {
	return &Client{server: server, http: &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Catalog has the versions in which a cluster serves each resource outside the core group.
type Catalog map[schema.GroupResource][]string

// Serves reports whether the cluster serves a resource in that version.
func (c Catalog) Serves(resource schema.GroupVersionResource) bool {
	return resource.Group == "" || slices.Contains(c[resource.GroupResource()], resource.Version)
}

type taggedCatalog struct {
	Catalog
	etag string
}

// Discover returns what the cluster serves. It makes one request however many kinds there are, and the answer
// has no body unless something has changed. The result is shared, and must not be modified.
func (c *Client) Discover(ctx context.Context) (Catalog, error) {
	const aggregated = "application/json;g=apidiscovery.k8s.io;as=APIGroupDiscoveryList;v="
	header, known := http.Header{"Accept": {aggregated + "v2," + aggregated + "v2beta1,application/json"}}, c.known.Load()
	if known != nil && known.etag != "" {
		header.Set("If-None-Match", known.etag)
	}
	response, err := c.get(ctx, "/apis", nil, header)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified && known != nil {
		return known.Catalog, nil
	}
	var list apidiscoveryv2.APIGroupDiscoveryList
	if err := json.UnmarshalRead(response.Body, &list, lenient()); err != nil || list.Kind != "APIGroupDiscoveryList" {
		return nil, errors.Join(ctx.Err(), errors.New("no API server of Kubernetes 1.27 or later answers there"))
	}
	catalog := Catalog{}
	for _, group := range list.Items {
		for _, version := range group.Versions {
			for _, resource := range version.Resources {
				name := schema.GroupResource{Group: group.Name, Resource: resource.Resource}
				catalog[name] = append(catalog[name], version.Version)
			}
		}
	}
	c.known.Store(&taggedCatalog{catalog, response.Header.Get("ETag")})
	return catalog, nil
}

// Get returns the JSON at a path. The caller closes it.
func (c *Client) Get(ctx context.Context, path string, query url.Values) (io.ReadCloser, error) {
	response, err := c.get(ctx, path, query, http.Header{"Accept": {"application/json"}})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (c *Client) get(ctx context.Context, path string, query url.Values, header http.Header) (*http.Response, error) {
	address := c.server.JoinPath(path)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil || response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotModified {
		return response, err
	}
	defer response.Body.Close()
	var status metav1.Status
	if json.UnmarshalRead(io.LimitReader(response.Body, maxStatusBytes), &status, lenient()) == nil && status.Kind == "Status" {
		status.Code = int32(response.StatusCode)
		return nil, &apierrors.StatusError{ErrStatus: status}
	}
	// The body may be a proxy's page, which can echo the request's credentials.
	return nil, apierrors.NewGenericServerResponse(response.StatusCode, http.MethodGet, schema.GroupResource{}, "", fmt.Sprint("HTTP ", response.StatusCode), 0, true)
}

// PathOf returns where a resource is listed: in one namespace or, with an empty one, in all.
func PathOf(resource schema.GroupVersionResource, namespace string) string {
	prefix := path.Join("/apis", resource.Group, resource.Version)
	if resource.Group == "" {
		prefix = path.Join("/api", resource.Version)
	}
	if namespace != "" {
		prefix = path.Join(prefix, "namespaces", namespace)
	}
	return path.Join(prefix, resource.Resource)
}
