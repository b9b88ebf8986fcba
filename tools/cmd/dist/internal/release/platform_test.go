package release

import (
	"fmt"
	"testing"
)

func TestParsePlatforms(t *testing.T) {
	const refused = "[]"
	for list, want := range map[string]string{
		"":                                      "[linux/amd64 linux/arm64 darwin/amd64 darwin/arm64]",
		"darwin/arm64, linux/amd64 linux/amd64": "[linux/amd64 darwin/arm64]",
		"linux/amd64,windows/amd64":             refused,
		"linux":                                 refused,
	} {
		if got, err := ParsePlatforms(list); fmt.Sprint(got) != want || (err != nil) != (want == refused) {
			t.Errorf("ParsePlatforms(%q) = %v, %v; want %s", list, got, err, want)
		}
	}
}
