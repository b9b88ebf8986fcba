package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/transport"

	"runhub.dev/runhub/hub/internal/config"
)

// providerTimeout bounds each request to the identity provider.
const providerTimeout = 10 * time.Second

// provider is a discovered identity provider, with the HTTP client that reaches it.
type provider struct {
	*oidc.Provider
	client *http.Client
}

// flow ties the provider's answer to the browser that asked.
type flow struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
	Next     string `json:"next"`
}

func discover(ctx context.Context, settings config.OIDC) (*provider, error) {
	roundTripper, err := transport.New(&transport.Config{TLS: transport.TLSConfig{CAFile: settings.CAFile}})
	if err != nil {
		return nil, fmt.Errorf("server.oidc.caFile: %w", err)
	}
	p := &provider{client: &http.Client{Transport: roundTripper, Timeout: providerTimeout}}
	// The library keeps the context, to fetch new keys with.
	p.Provider, err = oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), p.client), settings.IssuerURL)
	return p, err
}

// CheckProvider says what keeps people from logging in through the identity provider, as far as a hub can tell without a login.
func CheckProvider(ctx context.Context, settings config.OIDC) error {
	if _, err := config.ReadSecret(settings.ClientSecretFile); err != nil && settings.ClientSecretFile != "" {
		return err
	}
	_, err := discover(ctx, settings)
	return err
}

// client returns the provider and its OAuth client. It reads the client secret each time, so that a new secret needs no restart.
func (d *Door) client(ctx context.Context) (p *provider, client *oauth2.Config, err error) {
	settings := d.Settings.OIDC
	if p = d.provider.Load(); p == nil {
		if p, err = discover(ctx, settings); err != nil {
			return nil, nil, err
		}
		d.provider.Store(p)
	}
	client = &oauth2.Config{
		ClientID: settings.ClientID, Endpoint: p.Endpoint(), RedirectURL: strings.TrimSuffix(d.Settings.URL, "/") + callbackPath,
		Scopes: []string{oidc.ScopeOpenID},
	}
	if client.Scopes = append(client.Scopes, settings.Scopes...); settings.Scopes == nil {
		client.Scopes = append(client.Scopes, "email", "profile")
	}
	if settings.ClientSecretFile != "" {
		client.ClientSecret, err = config.ReadSecret(settings.ClientSecretFile)
	}
	return p, client, err
}

func (d *Door) providerFailed(w http.ResponseWriter, err error, next string) {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // Its text can quote the secret.
		err = fmt.Errorf("the provider refuses the code with HTTP %d and %.40q; check clientID and clientSecretFile", refusal.Response.StatusCode, refusal.ErrorCode)
	}
	d.Log.Error(err, "A login through the identity provider failed")
	d.refuse(w, http.StatusBadGateway, "The login failed", "The hub's log says why. Try again, or tell its operator", next)
}

func (d *Door) start(w http.ResponseWriter, r *http.Request) {
	f := flow{rand.Text(), rand.Text(), oauth2.GenerateVerifier(), local(r.URL.Query().Get("next"))}
	_, client, err := d.client(r.Context())
	if err != nil {
		d.providerFailed(w, err, f.Next)
		return
	}
	kept, err := d.vault.read(r.Context())
	if err == nil {
		err = seal(w, r, kept.key, flowCookie, f, d.Clock.Now(), loginTime)
	}
	if err != nil {
		d.unavailable(w, err)
		return
	}
	http.Redirect(w, r, client.AuthCodeURL(f.State, oidc.Nonce(f.Nonce), oauth2.S256ChallengeOption(f.Verifier)), http.StatusSeeOther)
}

func (d *Door) finish(w http.ResponseWriter, r *http.Request) {
	kept, err := d.vault.read(r.Context())
	if err != nil {
		d.unavailable(w, err)
		return
	}
	found, valid := unseal[flow](r, kept.key, flowCookie, d.Clock.Now())
	f, answer := found.Value, r.URL.Query()
	if !valid || answer.Get("state") != f.State {
		d.refuse(w, http.StatusBadRequest, "The login failed", "It took too long, or began in another browser or tab. Try again", "/")
		return
	}
	setParts(w, r, flowCookie, "", 0)
	if answer.Has("error") {
		d.refuse(w, http.StatusForbidden, "The login failed", fmt.Sprintf("Your identity provider answered %.40q", answer.Get("error")), f.Next)
		return
	}
	claims, err := d.exchange(r.Context(), answer.Get("code"), f)
	if err != nil {
		d.providerFailed(w, err, f.Next)
	} else if who, err := userOf(claims, d.Settings.OIDC); err != nil {
		d.refuse(w, http.StatusForbidden, "Your account cannot be used here", err.Error(), f.Next)
	} else {
		d.letIn(w, r, kept.key, who, f.Next)
	}
}

func (d *Door) exchange(ctx context.Context, code string, f flow) (found claims, err error) {
	p, client, err := d.client(ctx)
	if err != nil {
		return nil, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(f.Verifier))
	if err != nil {
		return nil, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := p.Verifier(&oidc.Config{ClientID: client.ClientID, Now: d.Clock.Now}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	} else if token.Nonce != f.Nonce {
		return nil, errors.New("the ID token is of another login")
	}
	err = token.Claims(&found)
	return found, err
}

// claims are those of an ID token.
type claims map[string]json.RawMessage

func (c claims) text(name string) (value string) {
	_ = json.Unmarshal(c[name], &value) // Any other type counts as absent.
	return value
}

// systemPrefix begins the names of Kubernetes' own users and groups.
const systemPrefix = "system:"

// userOf maps claims to a user, as kube-apiserver does by its --oidc flags. The manager may not trust this provider, so
// a user name that begins with systemPrefix is refused, and such groups are dropped.
func userOf(c claims, settings config.OIDC) (*user.DefaultInfo, error) {
	claim, prefix := cmp.Or(settings.UsernameClaim, "sub"), settings.UsernamePrefix
	if prefix == "" && claim != "email" {
		prefix = settings.IssuerURL + "#"
	} else if prefix == "-" {
		prefix = ""
	}
	who := &user.DefaultInfo{Name: prefix + c.text(claim)}
	switch verified, stated := c["email_verified"]; {
	case c.text(claim) == "":
		return nil, fmt.Errorf("its token has no claim %s, which the hub takes your name from", claim)
	case claim == "email" && stated && string(verified) != "true":
		return nil, errors.New("your identity provider has not verified your email address")
	case strings.HasPrefix(who.Name, systemPrefix):
		return nil, errors.New("its name is one of Kubernetes' own")
	}
	for _, name := range slices.Sorted(maps.Keys(settings.RequiredClaims)) {
		if c.text(name) != settings.RequiredClaims[name] {
			return nil, fmt.Errorf("its claim %s is not what the hub requires", name)
		}
	}
	var groups []string
	if raw, found := c[settings.GroupsClaim]; c.text(settings.GroupsClaim) != "" {
		groups = []string{c.text(settings.GroupsClaim)}
	} else if found && string(raw) != `""` && json.Unmarshal(raw, &groups) != nil {
		return nil, fmt.Errorf("its claim %s is neither a text nor a list of texts", settings.GroupsClaim)
	}
	for _, group := range groups {
		if group = settings.GroupsPrefix + group; !strings.HasPrefix(group, systemPrefix) {
			who.Groups = append(who.Groups, group)
		}
	}
	who.Groups = append(who.Groups, user.AllAuthenticated)
	return who, nil
}
