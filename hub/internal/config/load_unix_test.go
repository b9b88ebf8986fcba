//go:build unix

package config

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestLoadRefusesAFileWithNoEnd(t *testing.T) {
	const want = "/dev/zero: the file is over 1 MiB"
	if _, err := Load("/dev/zero"); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// The content is more than a pipe holds, so Load has to wait for the writer.
func TestLoadReadsAPipe(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	written := make(chan error, 1)
	go func() { written <- os.WriteFile(fifo, []byte(padded(1<<19)+"\nkueue: {origin: east}"), 0o600) }()
	if got := mustLoad(t, fifo).Kueue.Origin; got != "east" {
		t.Errorf("got the origin %q, want east", got)
	}
	if err := <-written; err != nil {
		t.Error(err)
	}
}
