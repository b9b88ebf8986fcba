// Command runhub is the hub daemon, and the command line for its users and operators.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"runhub.dev/runhub/cmd/runhub/internal/cli"
	"runhub.dev/runhub/internal/present"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := cli.New(os.Args).ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", present.PlainLines(err.Error())) // The error may quote a server's text.
		if exit, ok := errors.AsType[*cli.ExitError](err); ok {
			os.Exit(exit.Code)
		}
		os.Exit(1)
	}
}
