package release

import (
	"strings"
	"testing"
)

func TestParseVersion(t *testing.T) {
	const refused = ""
	for text, want := range map[string]Version{
		"v1.2.3": "v1.2.3", "1.2.3": "v1.2.3", "v1.2.3-rc.1": "v1.2.3-rc.1", "v1.2.3-4-g0123abc-dirty": "v1.2.3-4-g0123abc-dirty",
		"latest": refused, "v1.2": refused, "v01.2.3": refused, "v1.2.3-rc.01": refused, "v1.2.3+build": refused,
		"v1.2.3-a/b": refused, "v1.2.3-a b": refused, "v1.2.3\n": refused, "v1.2.3-" + strings.Repeat("a", 57): refused,
	} {
		if got, err := ParseVersion(text); got != want || (err != nil) != (want == refused) {
			t.Errorf("ParseVersion(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}
