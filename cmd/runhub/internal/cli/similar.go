package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"runhub.dev/runhub/cmd/runhub/internal/query"
)

// similarRuns returns a line with the runs that the user may have meant. It is empty if there are none, or if the
// error is not about an unknown name.
func (r *reader) similarRuns(ctx context.Context, client *query.Client, err error) string {
	if unknown, ok := errors.AsType[*query.UnknownNameError](err); ok {
		if names := client.Similar(ctx, unknown, r.hubOf(client)); len(names) > 0 {
			return "Runs with a similar name: " + strings.Join(names, ", ")
		}
	}
	return ""
}

// withSimilarRuns adds that line to the error, which may be nil.
func (r *reader) withSimilarRuns(ctx context.Context, client *query.Client, err error) error {
	if line := r.similarRuns(ctx, client, err); line != "" {
		return fmt.Errorf("%w\n%s", err, line)
	}
	return err
}
