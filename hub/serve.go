package hub

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"
)

// serve answers at the address that a flag gave, until ctx ends. controller-runtime's servers would
// start only once the manager can be reached, and so be silent when they are needed most.
func serve(ctx context.Context, flag, address string, handler http.Handler) error {
	if address == "" || address == "0" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w; choose another %s", err, flag)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return nil
}
