package sandbox

import (
	"context"
	"io"

	"runhub.dev/runhub/tools/internal/toolchain"
)

// Promtool returns the path of promtool, which it installs on first use.
func Promtool(ctx context.Context, progress io.Writer) (string, error) {
	installer, err := toolchain.FromEnvironment(ctx, progress)
	if err != nil {
		return "", err
	}
	return installer.Promtool(ctx)
}
