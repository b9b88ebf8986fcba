package config

import (
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Route is a kind of endpoint of a GKE cluster.
type Route string

func allRoutes() []Route { return []Route{"DNSEndpoint", "PublicIP", "PrivateIP", "ConnectGateway"} }

// Google configures access through GKE and fleets, and the hub's Google identity.
type Google struct {
	// Projects are the projects whose GKE clusters the hub lists.
	Projects []string `json:"projects,omitempty"`
	// FleetProjects are the fleet host projects whose members are listed, by ID or number.
	FleetProjects []string `json:"fleetProjects,omitempty"`
	// Routes are the allowed ways to reach a cluster, preferred first.
	Routes []Route `json:"routes"`
	// CredentialsFile replaces Application Default Credentials, for export too.
	CredentialsFile string `json:"credentialsFile,omitempty"`
	// RefreshInterval is how often each project is listed.
	RefreshInterval Duration `json:"refreshInterval"`
	// GatewayRequestsPerMinute is this hub's share of a fleet's Connect Gateway quota, at least 20.
	GatewayRequestsPerMinute int `json:"gatewayRequestsPerMinute"`
	// Endpoints replaces the base URLs `container`, `fleet`, `resourceManager` and `gateway`.
	Endpoints GoogleEndpoints `json:"endpoints,omitzero"`
}

// Lists reports whether any clusters are to be listed.
func (g *Google) Lists() bool { return len(g.Projects)+len(g.FleetProjects) > 0 }

// GoogleEndpoints are base URLs to use in place of Google's own.
type GoogleEndpoints struct {
	Container       string `json:"container,omitempty"`
	Fleet           string `json:"fleet,omitempty"`
	ResourceManager string `json:"resourceManager,omitempty"`
	Gateway         string `json:"gateway,omitempty"`
}

// ClusterProfiles configures access through ClusterProfiles.
type ClusterProfiles struct {
	AccessProviders []AccessProvider `json:"accessProviders,omitempty"`
}

// AccessProvider is an exec plugin for the access provider of that name.
type AccessProvider struct {
	// Name is as in the profile's `status.accessProviders`.
	Name string `json:"name"`
	// Command is the exec plugin.
	Command string `json:"command"`
	// Args are its arguments.
	Args []string `json:"args,omitempty"`
	// Env has a `name` and a `value` for each variable.
	Env []Variable `json:"env,omitempty"`
	// APIVersion is as in a kubeconfig. The default is `client.authentication.k8s.io/v1`.
	APIVersion string `json:"apiVersion,omitempty"`
	// ProvideClusterInfo is as in a kubeconfig.
	ProvideClusterInfo bool `json:"provideClusterInfo,omitempty"`
	// AllowedHosts are the hosts that may receive the plugin's tokens: names, `*.SUFFIX`, `*-SUFFIX` or `*`. They are
	// required.
	AllowedHosts []string `json:"allowedHosts"`
}

// Variable is an environment variable.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// The versions of the exec plugin protocol. The first is the default.
const (
	ExecV1      = "client.authentication.k8s.io/v1"
	execV1beta1 = "client.authentication.k8s.io/v1beta1"
)

// minGatewayRate keeps a worker's first requests from waiting past its sync timeout.
const minGatewayRate = 20

func validateGoogle(g *Google, r *report) {
	const oneProject = "one project's ID, such as my-project"
	validateSet(g.Projects, "google.projects", projectPattern.MatchString, oneProject, r)
	for i, project := range g.Projects {
		if strings.Trim(project, "0123456789") == "" {
			r.add(fmt.Sprintf("google.projects[%d]", i), "is a project's number; set it to the ID, such as my-project")
		}
	}
	validateSet(g.FleetProjects, "google.fleetProjects", projectPattern.MatchString, oneProject, r)
	const choice = "DNSEndpoint, PublicIP, PrivateIP or ConnectGateway"
	if len(g.Routes) == 0 {
		r.add("google.routes", "is empty; list one or more of "+choice)
	}
	validateSet(g.Routes, "google.routes", func(route Route) bool { return slices.Contains(allRoutes(), route) }, choice, r)
	atLeast(g.RefreshInterval, time.Second, "google.refreshInterval", r)
	if g.GatewayRequestsPerMinute < minGatewayRate {
		r.add("google.gatewayRequestsPerMinute", fmt.Sprintf("must be at least %d", minGatewayRate))
	}
	for _, endpoint := range []struct{ name, url, example string }{
		{"container", g.Endpoints.Container, "container"}, {"fleet", g.Endpoints.Fleet, "gkehub"},
		{"resourceManager", g.Endpoints.ResourceManager, "cloudresourcemanager"}, {"gateway", g.Endpoints.Gateway, "connectgateway"},
	} {
		if endpoint.url == "" {
			continue
		}
		key := "google.endpoints." + endpoint.name
		validateEndpoint(endpoint.url, key, "https://"+endpoint.example+".googleapis.com", r)
		if endpoint.name == "gateway" && !strings.HasPrefix(endpoint.url, "https://") {
			r.add(key, "must be an https URL")
		}
		if IsLoopback(endpoint.url) && g.CredentialsFile == "" {
			r.add(key, "is on loopback, which is never sent the default credentials; set google.credentialsFile")
		}
	}
}

func validateSet[T ~string](items []T, list string, valid func(T) bool, expected string, r *report) {
	listed := map[T]bool{}
	for i, item := range items {
		if key := fmt.Sprintf("%s[%d]", list, i); !valid(item) {
			r.add(key, fmt.Sprintf("is %q; set it to %s", item, expected))
		} else if listed[item] {
			r.add(key, fmt.Sprintf("repeats %s; remove it", item))
		}
		listed[item] = true
	}
}

// validateEndpoint does not quote the value, as a URL can hold a password.
func validateEndpoint(value, key, example string, r *report) {
	endpoint, err := url.Parse(value)
	switch {
	case err != nil || endpoint.Host == "" || endpoint.User != nil || strings.ContainsAny(value, "?#"):
		r.add(key, "is not a plain URL; write one such as "+example)
	case endpoint.Scheme != "https" && (endpoint.Scheme != "http" || !IsLoopback(value)):
		r.add(key, "would be sent Google credentials in the clear; use https, or a loopback address")
	}
}

// IsLoopback reports whether a URL is on this machine.
func IsLoopback(value string) bool {
	endpoint, err := url.Parse(value)
	if err != nil {
		return false
	}
	address, err := netip.ParseAddr(endpoint.Hostname())
	return strings.EqualFold(endpoint.Hostname(), "localhost") || err == nil && address.IsLoopback()
}

// hostPattern requires a dot or a dash between a wildcard and its suffix, so that *.gke.goog cannot be mistyped as
// *gke.goog, which matches a stranger's domain.
var hostPattern = regexp.MustCompile(`^(\*|(\*[.-])?[A-Za-z0-9][A-Za-z0-9.-]*|[0-9a-fA-F:]+)$`)

func validateAccessProviders(providers []AccessProvider, r *report) {
	listed := map[string]bool{}
	for i, provider := range providers {
		key := fmt.Sprintf("clusterProfiles.accessProviders[%d]", i)
		if provider.Name == "" {
			r.add(key+".name", "is missing; copy it from a ClusterProfile's status.accessProviders")
		} else if listed[provider.Name] {
			r.add(key+".name", fmt.Sprintf("repeats %q; merge the two", provider.Name))
		}
		listed[provider.Name] = true
		if provider.Command == "" {
			r.add(key+".command", "is missing; name the exec plugin that prints a token")
		}
		if version := provider.APIVersion; version != "" && version != ExecV1 && version != execV1beta1 {
			r.add(key+".apiVersion", fmt.Sprintf("is %q; set it to %s or %s", version, ExecV1, execV1beta1))
		}
		for j, variable := range provider.Env {
			if variable.Name == "" || strings.Contains(variable.Name, "=") {
				r.add(fmt.Sprintf("%s.env[%d].name", key, j), "is not a variable's name; put the name here, and the rest under value")
			}
		}
		if len(provider.AllowedHosts) == 0 {
			r.add(key+".allowedHosts", `is missing; list the hosts that may be sent the command's tokens, such as "*.gke.goog"`)
		}
		for j, host := range provider.AllowedHosts {
			if !hostPattern.MatchString(host) {
				r.add(fmt.Sprintf("%s.allowedHosts[%d]", key, j), fmt.Sprintf(`is %q; write a host without scheme or port, or a pattern such as "*.gke.goog"`, host))
			}
		}
	}
}
