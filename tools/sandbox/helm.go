package sandbox

import (
	"context"

	"runhub.dev/runhub/tools/internal/toolchain"
)

// Helm returns the path of helm. Only the charts need it, so it is installed on first use.
func (s *Sandbox) Helm(ctx context.Context) (string, error) {
	installer, err := toolchain.FromEnvironment(ctx, s.progress)
	if err != nil {
		return "", err
	}
	return installer.Helm(ctx)
}
