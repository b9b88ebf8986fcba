package googleauth

import (
	"testing"

	"cloud.google.com/go/auth"
)

func TestQuotaProjectID(t *testing.T) {
	t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "")
	for file, want := range map[string]string{`{"quota_project_id": "billed"}`: "billed", `{"project_id": "own"}`: ""} {
		lazy := &Lazy{Find: func() (*auth.Credentials, error) {
			return auth.NewCredentials(&auth.CredentialsOptions{JSON: []byte(file)}), nil
		}}
		if got, err := lazy.QuotaProjectID(t.Context()); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", file, got, err, want)
		}
	}
}

func TestWithoutTokens(t *testing.T) {
	for text, want := range map[string]string{
		"refused Bearer 0123456789abcdef": "refused [token]",
		"refused eyJa.b.c":                "refused [token]",
		"?a=Bearer%20ya29.a-b&c":          "?a=Bearer%20[token]&c",
		"?a=Bearer%20eyJa.b.c&d":          "?a=Bearer[token]&d",
		"no Bearer token in keyJar.json":  "no Bearer token in keyJar.json",
	} {
		if got := WithoutTokens(text); got != want {
			t.Errorf("%q becomes %q, want %q", text, got, want)
		}
	}
}
