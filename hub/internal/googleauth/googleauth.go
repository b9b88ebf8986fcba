// Package googleauth finds the hub's Google credentials late, and keeps their tokens out of messages.
package googleauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
)

// The OAuth scopes that the hub asks for.
const (
	CloudScope = "https://www.googleapis.com/auth/cloud-platform"
	// EmailScope lets a cluster's RBAC see the account's address, rather than a number.
	EmailScope = "https://www.googleapis.com/auth/userinfo.email"
)

// Lazy looks for credentials at their first use, and again after a failure, so that a hub without
// any still records runs.
type Lazy struct {
	Find func() (*auth.Credentials, error)

	mu    sync.Mutex
	found *auth.Credentials
}

// Credentials returns the same credentials each time, once there are any.
func (l *Lazy) Credentials() (*auth.Credentials, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.found == nil {
		found, err := l.Find()
		if err != nil {
			return nil, err
		}
		l.found = found
	}
	return l.found, nil
}

// Token implements auth.TokenProvider. The credentials cache it, and refresh it ahead of its expiry.
func (l *Lazy) Token(ctx context.Context) (*auth.Token, error) {
	found, err := l.Credentials()
	if err != nil {
		return nil, fmt.Errorf("%s; give the hub Application Default Credentials, or a valid google.credentialsFile", WithoutTokens(err.Error()))
	}
	token, err := found.Token(ctx)
	if refusal, refused := errors.AsType[*auth.Error](err); refused && refusal.Response != nil {
		return nil, fmt.Errorf("the token service answers HTTP %d; check that the hub's account and key are enabled", refusal.Response.StatusCode)
	} else if err != nil {
		return nil, errors.New("the token service cannot be reached; check the network path to it")
	}
	return token, nil
}

// QuotaProjectID returns the project to which the credentials bill their requests, or "".
func (l *Lazy) QuotaProjectID(ctx context.Context) (string, error) {
	found, err := l.Credentials()
	if err != nil {
		return "", errors.New(WithoutTokens(err.Error()))
	}
	return found.QuotaProjectID(ctx)
}

// FromFile loads a service account's key, or a workload identity federation's configuration. No
// error quotes the file.
func FromFile(path string, scopes []string) (*auth.Credentials, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		Type credentials.CredType `json:"type"`
	}
	if json.Unmarshal(content, &file) == nil && file.Type != "" {
		if found, err := credentials.NewCredentialsFromJSON(file.Type, content, &credentials.DetectOptions{Scopes: scopes}); err == nil {
			return found, nil
		}
	}
	return nil, fmt.Errorf("%s is not a Google credentials file", path)
}

// tokenPattern matches an Authorization header's value, one of Google's access tokens, or a JWT. An
// echo may be URL-encoded, which leaves no word boundary before the token.
var tokenPattern = regexp.MustCompile(`\bBearer [\w.~+/=-]{16,}|ya29\.[\w.-]+|(?:\b|%20)eyJ[\w-]+\.[\w.-]+`)

// WithoutTokens removes tokens from text. A server may echo the request in an error, and tenants read the hub's messages.
func WithoutTokens(text string) string { return tokenPattern.ReplaceAllString(text, "[token]") }
