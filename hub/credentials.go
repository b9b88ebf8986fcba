package hub

import (
	"errors"

	"cloud.google.com/go/auth"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/mldiag"
)

// CredentialSource finds Google credentials with an OAuth scope. It is called only when a request to
// Google is about to be made. This package never looks for default credentials by itself.
type CredentialSource func(scope string) (*auth.Credentials, error)

// cloudOptions keeps credentials away from an endpoint on loopback: they are not even looked up.
func cloudOptions(settings *config.Export, source CredentialSource) mldiag.Options {
	options := mldiag.Options{Endpoint: settings.Endpoint}
	if settings.OnLoopback() {
		return options
	}
	options.Impersonate = settings.ImpersonateServiceAccount
	options.Credentials = func() (*auth.Credentials, error) {
		if source == nil {
			return nil, errors.New("the program gave the hub no source of credentials")
		}
		return source(mldiag.Scope)
	}
	return options
}
