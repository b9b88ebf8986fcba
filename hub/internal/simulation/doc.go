// Package simulation has only tests. They play random histories of a fleet to the hub's real record
// and export controllers, on one goroutine and a fake clock, inject faults, and hold every write to
// a model of what really happened. A seed decides all of it. docs/reliability.md has the method.
package simulation
