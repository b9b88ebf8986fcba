package hub

import (
	"cmp"
	"errors"

	"cloud.google.com/go/auth"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/googleauth"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/providers"
)

// CredentialSource finds Google credentials with these OAuth scopes. It is called only when a request
// to Google is about to be made, and never if the configuration names a credentials file. This
// package never looks for default credentials by itself.
type CredentialSource func(scopes []string) (*auth.Credentials, error)

func findCredentials(cfg *Config, source CredentialSource, scopes ...string) func() (*auth.Credentials, error) {
	return func() (*auth.Credentials, error) {
		switch {
		case cfg.Google.CredentialsFile != "":
			return googleauth.FromFile(cfg.Google.CredentialsFile, scopes)
		case source == nil:
			return nil, errors.New("the program gave the hub no source of credentials")
		}
		return source(scopes)
	}
}

// cloudOptions keeps credentials away from an endpoint on loopback: they are not even looked up.
func cloudOptions(cfg *Config, source CredentialSource) mldiag.Options {
	options := mldiag.Options{Endpoint: cfg.Export.Endpoint}
	if !config.IsLoopback(cfg.Export.Endpoint) {
		options.Impersonate, options.Credentials = cfg.Export.ImpersonateServiceAccount, findCredentials(cfg, source, googleauth.CloudScope)
	}
	return options
}

func newCloud(cfg *Config, source CredentialSource, clock clock.PassiveClock) *mldiag.Client {
	options := cloudOptions(cfg, source)
	options.Clock = clock
	return mldiag.New(options)
}

func googleOptions(cfg *Config, source CredentialSource) providers.GoogleOptions {
	settings := &cfg.Google
	options := providers.GoogleOptions{
		Tokens:   &googleauth.Lazy{Find: findCredentials(cfg, source, googleauth.CloudScope, googleauth.EmailScope)},
		Projects: settings.Projects, FleetProjects: settings.FleetProjects, RefreshInterval: settings.RefreshInterval.Duration,
		GatewayRequestsPerMinute: settings.GatewayRequestsPerMinute, Endpoints: providers.GoogleEndpoints(settings.Endpoints),
	}
	for _, route := range settings.Routes {
		options.Routes = append(options.Routes, providers.Route(route))
	}
	return options
}

func accessProviders(cfg *Config) (converted []providers.AccessProvider) {
	for _, provider := range cfg.ClusterProfiles.AccessProviders {
		exec := clientcmdapi.ExecConfig{
			Command: provider.Command, Args: provider.Args,
			APIVersion: cmp.Or(provider.APIVersion, config.ExecV1), ProvideClusterInfo: provider.ProvideClusterInfo,
		}
		for _, variable := range provider.Env {
			exec.Env = append(exec.Env, clientcmdapi.ExecEnvVar(variable))
		}
		converted = append(converted, providers.AccessProvider{Name: provider.Name, Exec: exec, AllowedHosts: provider.AllowedHosts})
	}
	return converted
}
