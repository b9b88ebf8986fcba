package release

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	number     = `(0|[1-9]\d*)`
	identifier = `(` + number + `|\d*[A-Za-z-][0-9A-Za-z-]*)`
	// semVer has no build metadata, since an image tag cannot hold a plus sign.
	semVer = `^v` + number + `(\.` + number + `){2}(-` + identifier + `(\.` + identifier + `)*)?$`
	// maxVersion is the limit of a label's value, which is where charts put a version.
	maxVersion = 63
)

// Version is a "v" and a semantic version. It is valid as an image tag and in a file name.
type Version string

// ParseVersion adds the "v" if it is missing.
func ParseVersion(text string) (Version, error) {
	version := "v" + strings.TrimPrefix(text, "v")
	if len(version) > maxVersion || !regexp.MustCompile(semVer).MatchString(version) {
		return "", fmt.Errorf("%q is no version for a chart and an image; set VERSION to one like v1.2.3 or v1.2.3-rc.1, of at most %d characters", text, maxVersion)
	}
	return Version(version), nil
}

// Bare is the version without its "v", as Helm wants a chart's.
func (v Version) Bare() string { return strings.TrimPrefix(string(v), "v") }
