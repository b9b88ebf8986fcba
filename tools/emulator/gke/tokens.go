package gke

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// Account is the service account that every token stands for, and its user name on each cluster.
	Account = "runhub@emulated.iam.gserviceaccount.com"
	// TokenPrefix starts every token, so that a test can search for leaks.
	TokenPrefix = "ya29.emulated-"

	platformScope = "https://www.googleapis.com/auth/cloud-platform"
	// Without emailScope, a cluster knows the account by a number that no role is bound to.
	emailScope = "https://www.googleapis.com/auth/userinfo.email"
	// expiryGrace covers a request that a busy machine delivers after its token has run out.
	expiryGrace = 3 * time.Second
)

// issuer exchanges JWTs that are signed with the account's key for tokens.
type issuer struct {
	key *rsa.PrivateKey

	mu       sync.Mutex
	lifetime time.Duration
	expiries map[string]time.Time
}

func newIssuer() (*issuer, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	return &issuer{key: key, lifetime: time.Hour, expiries: map[string]time.Time{}}, nil
}

// SetTokenLifetime applies to the tokens issued from now on. It is an hour at first.
func (s *Server) SetTokenLifetime(lifetime time.Duration) {
	s.issuer.mu.Lock()
	defer s.issuer.mu.Unlock()
	s.issuer.lifetime = lifetime
}

// IssueToken returns a new token, as gcloud would for a kubeconfig or a credential plugin.
func (s *Server) IssueToken() string {
	token, _ := s.issuer.issue()
	return token
}

// Accepts reports whether a token was issued here, and has not expired.
func (s *Server) Accepts(token string) bool {
	s.issuer.mu.Lock()
	defer s.issuer.mu.Unlock()
	return time.Now().Before(s.issuer.expiries[token].Add(expiryGrace))
}

// authenticated answers 401 to a request that has no good token.
func (s *Server) authenticated(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if token, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); !found || !s.Accepts(token) {
			refuse(w, http.StatusUnauthorized, "Request had invalid authentication credentials.")
			return
		}
		next(w, r)
	}
}

func (i *issuer) issue() (token string, lifetime time.Duration) {
	i.mu.Lock()
	defer i.mu.Unlock()
	token = TokenPrefix + rand.Text()
	i.expiries[token] = time.Now().Add(i.lifetime)
	return token, i.lifetime
}

// ServeHTTP implements the token endpoint.
func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := i.verify(r.PostFormValue("assertion")); err != nil {
		reply(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant", "error_description": err.Error()})
		return
	}
	token, lifetime := i.issue()
	reply(w, http.StatusOK, map[string]any{"access_token": token, "token_type": "Bearer", "expires_in": int(lifetime.Seconds())})
}

func (i *issuer) verify(jwt string) error {
	parts := strings.Split(jwt, ".")
	if len(parts) != 3 {
		return errors.New("the assertion is not a JWT")
	}
	payload, payloadErr := base64.RawURLEncoding.DecodeString(parts[1])
	signature, signatureErr := base64.RawURLEncoding.DecodeString(parts[2])
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	var claims struct{ Iss, Scope string }
	if err := errors.Join(
		payloadErr, signatureErr, json.Unmarshal(payload, &claims), rsa.VerifyPKCS1v15(&i.key.PublicKey, crypto.SHA256, digest[:], signature),
	); err != nil {
		return err
	}
	if claims.Iss != Account {
		return fmt.Errorf("there is no account %q", claims.Iss)
	}
	for _, scope := range []string{platformScope, emailScope} {
		if !slices.Contains(strings.Fields(claims.Scope), scope) {
			return fmt.Errorf("the scope %s is missing", scope)
		}
	}
	return nil
}

func (i *issuer) writeKey(path, tokenURL string) error {
	der, err := x509.MarshalPKCS8PrivateKey(i.key)
	if err != nil {
		return err
	}
	content, err := json.Marshal(map[string]string{
		"type": "service_account", "project_id": "emulated", "client_email": Account, "token_uri": tokenURL,
		"private_key_id": "emulated", "private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
