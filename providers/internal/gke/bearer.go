package gke

import (
	"context"
	"errors"
	"net/http"

	"cloud.google.com/go/auth"
)

// Credentials are the part of *auth.Credentials that a request needs.
type Credentials interface {
	auth.TokenProvider
	// QuotaProjectID returns the project to which requests are billed, or "".
	QuotaProjectID(context.Context) (string, error)
}

// bearer adds a token to each request.
type bearer struct {
	credentials Credentials
	next        http.RoundTripper
	// toGoogleAPI is false for a cluster's own endpoint, which has no use for a quota project.
	toGoogleAPI bool
}

// RoundTrip implements http.RoundTripper.
func (b *bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := b.sign(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return b.next.RoundTrip(request)
}

// sign adds the token to a request. It refuses a redirect to another server, because the clients of
// the manager cluster follow redirects, and would take the token along.
func (b *bearer) sign(request *http.Request) error {
	if from := request.Response; from != nil && (request.URL.Scheme != "https" || request.URL.Host != from.Request.URL.Host) {
		return errors.New("refusing a redirect to another server")
	}
	token, err := b.credentials.Token(request.Context())
	if err != nil {
		return noTokenError(err.Error())
	}
	request.Header.Set("Authorization", "Bearer "+token.Value)
	if !b.toGoogleAPI {
		return nil
	}
	// A user's own credentials bill their quota to a project that they name.
	project, err := b.credentials.QuotaProjectID(request.Context())
	if err != nil {
		return noTokenError(err.Error())
	}
	if project != "" {
		request.Header.Set("X-Goog-User-Project", project)
	}
	return nil
}

type noTokenError string

func (e noTokenError) Error() string { return "no Google token: " + string(e) }
