// Package logging sets up the logs of a daemon.
package logging

import (
	"context"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// maxVerbosity stops short of client-go's request logging, which can show the body of a Secret.
const maxVerbosity = 5

// SetUp returns a logger that writes one JSON object per line, and sends the logs of controller-runtime
// and klog to the same writer.
func SetUp(ctx context.Context, to io.Writer, verbosity uint8) logr.Logger {
	logger := func(level slog.Leveler) logr.Logger {
		return logr.FromSlogHandler(slog.NewJSONHandler(to, &slog.HandlerOptions{Level: level}))
	}
	own := -slog.Level(min(verbosity, maxVerbosity))

	// The libraries log every step of their start-up, so they get one level less. They also report an orderly
	// shutdown as a series of errors, so at verbosity 0 they are silenced once ctx ends.
	var libraries slog.LevelVar
	libraries.Set(own + 1)
	if verbosity == 0 {
		context.AfterFunc(ctx, func() { libraries.Set(slog.LevelError + 1) })
	}
	ctrllog.SetLogger(logger(&libraries))
	klog.SetLoggerWithOptions(logger(&libraries), klog.ContextualLogger(true))
	return logger(own)
}
