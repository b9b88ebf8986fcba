package config

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// OIDC is the identity provider of the page. Its claims and prefixes are as in kube-apiserver's --oidc flags.
type OIDC struct {
	// IssuerURL names the provider.
	IssuerURL string `json:"issuerURL"`
	// ClientID is the hub's ID at the provider.
	ClientID string `json:"clientID"`
	// ClientSecretFile has the client secret. A public client needs none.
	ClientSecretFile string `json:"clientSecretFile,omitempty"`
	// CAFile has the provider's CA, if that is private.
	CAFile string `json:"caFile,omitempty"`
	// Scopes are asked for beside `openid`. The default is `email` and `profile`.
	Scopes []string `json:"scopes,omitempty"`
	// UsernameClaim is `sub` by default. With `email`, an unverified address is refused.
	UsernameClaim string `json:"usernameClaim,omitempty"`
	// UsernamePrefix is `ISSUER#` by default, except for `email`. `-` means none.
	UsernamePrefix string `json:"usernamePrefix,omitempty"`
	// GroupsClaim has the user's groups.
	GroupsClaim string `json:"groupsClaim,omitempty"`
	// GroupsPrefix is put before each group's name.
	GroupsPrefix string `json:"groupsPrefix,omitempty"`
	// RequiredClaims are claims and values that every ID token must have.
	RequiredClaims map[string]string `json:"requiredClaims,omitempty"`
}

// Enabled reports whether a provider is configured.
func (o OIDC) Enabled() bool { return o.IssuerURL != "" }

func validateOIDC(server Server, r *report) {
	o := server.OIDC
	if reflect.ValueOf(o).IsZero() {
		return
	}
	if CheckEndpoint(o.IssuerURL) != nil {
		r.add("server.oidc.issuerURL", "is not an HTTPS address; copy the issuer from the provider's /.well-known/openid-configuration")
	}
	if o.ClientID == "" {
		r.add("server.oidc.clientID", "is missing; register the hub with the provider, and give the ID that it gets")
	}
	if server.URL == "" {
		r.add("server.oidc", "needs server.url, to which the provider sends people back; set that to the hub's address as they reach it")
	}
}

// CheckEndpoint refuses an address to which a secret must not be sent. Its error does not quote it.
func CheckEndpoint(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && (parsed.Scheme != "http" || !IsLoopback(address)) {
		return errors.New("is not an HTTPS address, nor an HTTP one on loopback")
	}
	return nil
}

// ReadSecret returns the text of a file that the configuration names, without the space around it.
func ReadSecret(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if secret := strings.TrimSpace(string(text)); err == nil && secret != "" {
		return secret, nil
	}
	return "", fmt.Errorf("%s is empty", path)
}
