// Package version tells which runhub this is.
package version

import "runtime/debug"

// Get returns the version that the Go toolchain took from the module or its checkout.
func Get() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
