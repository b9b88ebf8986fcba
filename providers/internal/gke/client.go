package gke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	container "cloud.google.com/go/container/apiv1"
	"cloud.google.com/go/container/apiv1/containerpb"
	"google.golang.org/api/cloudresourcemanager/v3"
	"google.golang.org/api/gkehub/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"k8s.io/client-go/rest"
)

// callTimeout bounds one listing, with all its pages and retries.
const callTimeout = 20 * time.Second

// APIs are the base URLs of Google's services. An empty one is Google's own.
type APIs struct {
	Container, Fleet, ResourceManager, Gateway string
}

// Client reads Google's APIs.
type Client struct {
	tokens   Credentials
	clusters *container.ClusterManagerClient
	fleets   *gkehub.Service
	projects *cloudresourcemanager.Service
	gateway  string
}

// NewClient returns a client, and contacts nothing. It gives Google's libraries an HTTP client, so
// that they look up no credentials of their own.
func NewClient(tokens Credentials, apis APIs) (c *Client, err error) {
	if tokens == nil {
		return nil, errors.New("access through Google's APIs needs a source of tokens")
	}
	httpClient := &http.Client{
		Transport: &bearer{credentials: tokens, next: http.DefaultTransport, toGoogleAPI: true},
		// No redirect is followed, since the transport would send the token along.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	at := func(base, suffix string) []option.ClientOption {
		options := []option.ClientOption{option.WithHTTPClient(httpClient)}
		if base != "" {
			options = append(options, option.WithEndpoint(strings.TrimSuffix(base, "/")+suffix))
		}
		return options
	}
	ctx := context.Background() // The libraries would use the context only to find credentials.
	c = &Client{tokens: tokens, gateway: strings.TrimSuffix(cmp.Or(apis.Gateway, googleGateway), "/")}
	if c.clusters, err = container.NewClusterManagerRESTClient(ctx, at(apis.Container, "")...); err != nil {
		return nil, err
	}
	if c.fleets, err = gkehub.NewService(ctx, at(apis.Fleet, "/")...); err != nil {
		return nil, err
	}
	c.projects, err = cloudresourcemanager.NewService(ctx, at(apis.ResourceManager, "/")...)
	return c, err
}

// Get reads one cluster. The error gives the cause and the fix.
func (c *Client) Get(ctx context.Context, name Name) (Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	cluster, err := c.clusters.GetCluster(ctx, &containerpb.GetClusterRequest{Name: name.String()})
	if err != nil {
		return Cluster{}, explain(err, containerAPI, "roles/container.clusterViewer", name.Project)
	}
	return fromContainer(name.Project, cluster), nil
}

// listing is one answer about a project or a fleet. It is partial if some locations are missing.
type listing struct {
	clusters []Cluster
	missing  []string
}

func (c *Client) listProject(ctx context.Context, project string) (listing, error) {
	answer, err := c.clusters.ListClusters(ctx, &containerpb.ListClustersRequest{Parent: everywhereIn(project)})
	if err != nil {
		return listing{}, explain(err, containerAPI, "roles/container.clusterViewer", project)
	}
	found := listing{missing: answer.GetMissingZones()}
	for _, cluster := range answer.GetClusters() {
		found.clusters = append(found.clusters, fromContainer(project, cluster))
	}
	return found, nil
}

func everywhereIn(project string) string { return "projects/" + project + "/locations/-" }

// CheckToken reports whether there is a token to send.
func (c *Client) CheckToken(ctx context.Context) error {
	_, err := c.tokens.Token(ctx)
	return err
}

// Config returns client settings for an endpoint. Each request asks for the current token, so a
// refresh disturbs nothing.
func (c *Client) Config(endpoint Endpoint) *rest.Config {
	return &rest.Config{
		Host: endpoint.Server, TLSClientConfig: rest.TLSClientConfig{CAData: []byte(endpoint.CA)},
		// Without a dialer or a CA, client-go would use a shared transport that sends no health pings.
		Dial: (&net.Dialer{KeepAlive: 15 * time.Second}).DialContext,
		WrapTransport: func(next http.RoundTripper) http.RoundTripper {
			return &bearer{credentials: c.tokens, next: next, toGoogleAPI: endpoint.Route == ConnectGateway}
		},
	}
}

const (
	containerAPI = "container.googleapis.com"
	fleetAPI     = "gkehub.googleapis.com"
	projectsAPI  = "cloudresourcemanager.googleapis.com"
)

// explain words an error so that it stays the same while its cause does, and quotes no response body.
func explain(err error, api, role, project string) error {
	if noToken, failed := errors.AsType[noTokenError](err); failed {
		return noToken
	}
	answer, answered := errors.AsType[*googleapi.Error](err)
	switch {
	case !answered && errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s gave no usable answer in %s; check the network path to it", api, callTimeout)
	case !answered:
		return fmt.Errorf("cannot reach %s, or read its answer; check the network path to it", api)
	case answer.Code == http.StatusForbidden && strings.Contains(answer.Body, "SERVICE_DISABLED"):
		return fmt.Errorf("%s is disabled; run `gcloud services enable %[1]s --project %s`, and the same for the project of the hub's account, or its quota project", api, project)
	case answer.Code == http.StatusForbidden && strings.Contains(answer.Body, "USER_PROJECT_DENIED"):
		return errors.New("the hub's account may not use the quota project of its credentials; grant it roles/serviceusage.serviceUsageConsumer there, or name another")
	case answer.Code == http.StatusForbidden:
		return fmt.Errorf("permission is denied; run `gcloud projects add-iam-policy-binding %s --role %s --member MEMBER` for the hub's account", project, role)
	case answer.Code == http.StatusUnauthorized:
		return fmt.Errorf("%s rejects the hub's token; check its Google credentials", api)
	case answer.Code == http.StatusNotFound, answer.Code == http.StatusBadRequest:
		return fmt.Errorf("%s does not know it (HTTP %d); check the name in the hub's configuration", api, answer.Code)
	}
	return fmt.Errorf("%s answers HTTP %d; try again later", api, answer.Code)
}
