// Package version tells which runhub this is.
package version

import "runtime/debug"

// release is set by the linker in `make dist`. No code assigns to it.
var release string //nolint:gochecknoglobals // The linker's -X can only set a package-level variable.

// Get returns the release's version, or else the one that the Go toolchain took from the module or
// its checkout.
func Get() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
