package mldiag

import (
	"context"
	"net/http"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials/impersonate"

	"runhub.dev/runhub/hub/internal/googleauth"
)

// CredentialSource finds the process's own Google credentials.
type CredentialSource func() (*auth.Credentials, error)

// authorized adds a token to each request.
type authorized struct {
	next        http.RoundTripper
	credentials *googleauth.Lazy
}

func authorize(next http.RoundTripper, find CredentialSource, serviceAccount string) http.RoundTripper {
	own := &authorized{next: next, credentials: &googleauth.Lazy{Find: find}}
	if serviceAccount == "" {
		return own
	}
	return &authorized{next: next, credentials: &googleauth.Lazy{Find: func() (*auth.Credentials, error) {
		return impersonate.NewCredentials(&impersonate.CredentialsOptions{
			TargetPrincipal: serviceAccount, Scopes: []string{googleauth.CloudScope}, Client: httpClient(own),
		})
	}}}
}

// RoundTrip implements http.RoundTripper.
func (a *authorized) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := a.sign(request.Context(), request.Header); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, &Error{Cause: NoCredentials, Message: googleauth.WithoutTokens(err.Error())}
	}
	return a.next.RoundTrip(request)
}

func (a *authorized) sign(ctx context.Context, header http.Header) error {
	credentials, err := a.credentials.Credentials()
	if err != nil {
		return err
	}
	token, err := credentials.Token(ctx)
	if err != nil {
		return err
	}
	header.Set("Authorization", "Bearer "+token.Value)
	// A user's own credentials bill their quota to a project that they name.
	project, err := credentials.QuotaProjectID(ctx)
	if project != "" {
		header.Set("X-Goog-User-Project", project)
	}
	return err
}
