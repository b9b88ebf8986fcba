package release

import (
	"fmt"
	"slices"
	"strings"
)

// Platform is a GOOS and a GOARCH.
type Platform struct{ OS, Arch string }

func (p Platform) String() string { return p.OS + "/" + p.Arch }

// ParsePlatforms reads a list with commas or spaces, in which neither order nor repeats count. An
// empty one means all.
func ParsePlatforms(list string) ([]Platform, error) {
	all := []Platform{{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}}
	names := strings.Fields(strings.ReplaceAll(list, ",", " "))
	for _, name := range names {
		if !slices.ContainsFunc(all, func(p Platform) bool { return p.String() == name }) {
			return nil, fmt.Errorf("PLATFORMS has %q, which is none of %v", name, all)
		}
	}
	return slices.DeleteFunc(all, func(p Platform) bool { return len(names) > 0 && !slices.Contains(names, p.String()) }), nil
}
