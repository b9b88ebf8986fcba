package sandbox

import (
	"crypto/sha256"
	"fmt"
	"os/exec"
	"slices"
)

// Benchmark sets the servers up for a measurement on few cores, where any one of them can stall all else. None
// audits its cache or compacts etcd, and etcd keeps its data in memory.
type Benchmark struct {
	// RoomMiB is how large a server grows before it collects garbage, by the name of its cluster, or "etcd".
	// The others collect as usual.
	RoomMiB map[string]int
	// OneThread names the servers that run Go code on one thread at a time. It suits those that never need a
	// whole core: more threads would only add the cost of waking them, and of their search for work.
	OneThread []string
}

// tune does nothing for a nil Benchmark.
func (b *Benchmark) tune(name string, server *exec.Cmd) *exec.Cmd {
	if b == nil {
		return server
	}
	if room := b.RoomMiB[name]; room > 0 {
		// The server keeps the pages that it frees, since their next touch would be slow, and logs each collection.
		server.Env = append(server.Env, "GOGC=off", fmt.Sprintf("GOMEMLIMIT=%dMiB", room), "GODEBUG=madvdontneed=0,gctrace=1")
	}
	if slices.Contains(b.OneThread, name) {
		server.Env = append(server.Env, "GOMAXPROCS=1")
	}
	server.Path, server.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", unobtrusively, server.Path}, server.Args[1:])
	return server
}

// unobtrusively runs a server so that it costs less to wake. Its timers may fire a millisecond late: each time that an
// idle Go program gets work, its runtime checks on it every 20 µs, and a virtual machine pays dearly for each timer. And
// when it wakes, it lets a running program finish first, so that the two do not keep evicting each other from the cache.
const unobtrusively = `echo 1000000 > /proc/self/timerslack_ns && exec chrt --batch 0 "$0" "$@"`

// etcdDir is in memory for a benchmark. On a disk, the kernel would drop the pages of objects that seldom change, and
// their next write would wait for a read. Its name is always the same, so that a sandbox deletes what a killed one left.
func (s *Sandbox) etcdDir() string {
	if s.benchmark == nil {
		return s.path("etcd")
	}
	return fmt.Sprintf("/dev/shm/runhub-etcd-%.6x", sha256.Sum256([]byte(s.dir)))
}
