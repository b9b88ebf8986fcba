package mldiag

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"cloud.google.com/go/auth"

	"runhub.dev/runhub/hub/internal/googleauth"
)

const (
	account       = "export@ml.iam.gserviceaccount.com"
	iamHost       = "iamcredentials.googleapis.com"
	ownToken      = "own-secret-0123456789"
	borrowedToken = "ya29.borrowed-secret"
	grant         = `{"accessToken":"` + borrowedToken + `","expireTime":"2999-01-01T00:00:00Z"}`
)

type tokenFunc func() (*auth.Token, error)

func (f tokenFunc) Token(context.Context) (*auth.Token, error) { return f() }

func ownCredentials() (*auth.Credentials, error) {
	return auth.NewCredentials(&auth.CredentialsOptions{
		TokenProvider: tokenFunc(func() (*auth.Token, error) { return &auth.Token{Value: ownToken}, nil }),
		JSON:          []byte(`{"quota_project_id":"billed"}`),
	}), nil
}

func serveWithIAM(t *testing.T, iam, api http.HandlerFunc) *service {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host == iamHost {
			iam(w, r)
		} else {
			api(w, r)
		}
	})
}

func TestWhichTokenIsSent(t *testing.T) {
	t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "")
	const get = "GET " + runsPath + "/ours"
	for name, tc := range map[string]struct {
		options      Options
		token, quota string
		requests     []string
	}{
		"none":    {Options{}, "", "", []string{get, get}},
		"its own": {Options{Credentials: ownCredentials}, "Bearer " + ownToken, "billed", []string{get, get}},
		"the impersonated one, fetched once": {
			Options{Credentials: ownCredentials, Impersonate: account}, "Bearer " + borrowedToken, "",
			[]string{"POST /v1/projects/-/serviceAccounts/" + account + ":generateAccessToken", get, get},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := serveWithIAM(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				want(t, "asks for the scope", true, strings.Contains(string(body), googleauth.CloudScope))
				want(t, "IAM's token", "Bearer "+ownToken, r.Header.Get("Authorization"))
				fmt.Fprint(w, grant)
			}, func(w http.ResponseWriter, r *http.Request) {
				want(t, "the API's token", tc.token, r.Header.Get("Authorization"))
				want(t, "quota project", tc.quota, r.Header.Get("X-Goog-User-Project"))
				fmt.Fprint(w, ourRun)
			})
			c := s.client(tc.options)
			for range 2 {
				if _, err := c.Get(t.Context(), ours()); err != nil {
					t.Fatal(err)
				}
			}
			want(t, "requests", tc.requests, s.requests)
		})
	}
}

func TestCredentialsAreFoundLazilyAndAgainAfterAFailure(t *testing.T) {
	for name, impersonate := range map[string]string{"its own": "", "impersonating": account} {
		t.Run(name, func(t *testing.T) {
			s, lookups := serveWithIAM(t, answer(200, grant), answer(200, ourRun)), 0
			c := s.client(Options{Impersonate: impersonate, Credentials: func() (*auth.Credentials, error) {
				if lookups++; lookups == 1 {
					return nil, errors.New("none yet")
				}
				return ownCredentials()
			}})
			want(t, "lookups before a request", 0, lookups)
			_, err := call(t.Context(), c, CallCreate)
			if CauseOf(err) != NoCredentials || !strings.Contains(err.Error(), "none yet") {
				t.Errorf("got %v, want the lookup's error", err)
			}
			want(t, "unsigned requests", nil, s.requests)
			for range 2 {
				if _, err := c.Get(t.Context(), ours()); err != nil {
					t.Fatal(err)
				}
			}
			want(t, "lookups", 2, lookups)
		})
	}
}

func TestNoErrorQuotesAToken(t *testing.T) {
	for name, tc := range map[string]struct {
		iam, api http.HandlerFunc
		want     Cause
	}{
		"IAM echoes the header":      {answer(403, "Authorization: Bearer "+ownToken), answer(200, ourRun), NoCredentials},
		"IAM echoes a JWT":           {answer(400, "bad eyJhbGci.secret.signature"), answer(200, ourRun), NoCredentials},
		"IAM's grant is cut short":   {answer(200, grant[:len(grant)-9]), answer(200, ourRun), NoCredentials},
		"IAM redirects":              {answer(307, "", "Location", "/elsewhere"), answer(200, ourRun), NoCredentials},
		"the token fits no header":   {answer(200, strings.Replace(grant, "-", `\n`, 1)), answer(200, ourRun), Unavailable},
		"the API echoes the token":   {answer(200, grant), apiError(401, "UNAUTHENTICATED", "bad token "+borrowedToken), NoCredentials},
		"a proxy echoes the request": {answer(200, grant), answer(502, "Bearer "+borrowedToken), Unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			s := serveWithIAM(t, tc.iam, tc.api)
			_, err := s.client(Options{Credentials: ownCredentials, Impersonate: account}).Get(t.Context(), ours())
			if CauseOf(err) != tc.want || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %v, want %s with no token", err, tc.want)
			}
			want(t, "follows a redirect", false, strings.Contains(fmt.Sprint(s.requests), "elsewhere"))
		})
	}
}
