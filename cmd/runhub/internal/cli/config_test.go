//go:build unix

package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
)

func TestConfigCheckStopsOnASignalWhileAPipeIsSilent(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := New([]string{"runhub", "config", "check", fmt.Sprintf("/dev/fd/%d", reader.Fd())}).ExecuteContext(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want it to be cancelled", err)
	}
}
