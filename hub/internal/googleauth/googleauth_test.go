package googleauth

import "testing"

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
