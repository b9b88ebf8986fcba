package trial

import (
	"context"
	"errors"
	"time"
)

const (
	pollInterval = 200 * time.Millisecond
	// patience bounds a step that outages can hold up.
	patience = 5 * time.Minute
)

// pause lets a span of the plan pass.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// until waits for a condition that is cheap to test.
func until(ctx context.Context, holds func() bool) error {
	for !holds() {
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
	return nil
}

// persist repeats a request until it succeeds, since its API server may be down.
func persist(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if stopped := pause(ctx, time.Second); stopped != nil {
			return errors.Join(err, stopped)
		}
	}
}
