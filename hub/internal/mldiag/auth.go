package mldiag

import (
	"context"
	"net/http"
	"sync"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials/impersonate"
)

// Scope is the OAuth scope that the API needs.
const Scope = "https://www.googleapis.com/auth/cloud-platform"

// CredentialSource finds the process's own Google credentials.
type CredentialSource func() (*auth.Credentials, error)

// authorized adds a token to each request. It looks for credentials at the first request, and again
// after a failure, so that a hub without any still records runs.
type authorized struct {
	next http.RoundTripper
	find CredentialSource

	mu          sync.Mutex
	credentials *auth.Credentials
}

func authorize(next http.RoundTripper, find CredentialSource, serviceAccount string) http.RoundTripper {
	own := &authorized{next: next, find: find}
	if serviceAccount == "" {
		return own
	}
	return &authorized{next: next, find: func() (*auth.Credentials, error) {
		return impersonate.NewCredentials(&impersonate.CredentialsOptions{
			TargetPrincipal: serviceAccount, Scopes: []string{Scope}, Client: httpClient(own),
		})
	}}
}

// RoundTrip implements http.RoundTripper.
func (a *authorized) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := a.sign(request.Context(), request.Header); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, &Error{Cause: NoCredentials, Message: withoutTokens(err.Error())}
	}
	return a.next.RoundTrip(request)
}

func (a *authorized) sign(ctx context.Context, header http.Header) error {
	credentials, err := a.current()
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

func (a *authorized) current() (credentials *auth.Credentials, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.credentials == nil {
		if credentials, err = a.find(); err != nil {
			return nil, err
		}
		a.credentials = credentials
	}
	return a.credentials, nil
}
