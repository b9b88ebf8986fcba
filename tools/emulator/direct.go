package emulator

import (
	"io"
	"net/http"
	"net/http/httptest"
)

// Direct returns a transport that serves each request on the caller's goroutine, which costs far
// less than a socket. A dropped connection is io.EOF, as it is over the network.
func (s *Server) Direct() http.RoundTripper { return direct{s.http.Handler} }

type direct struct{ handler http.Handler }

// RoundTrip implements http.RoundTripper.
func (d direct) RoundTrip(request *http.Request) (response *http.Response, err error) {
	received := *request // The mux writes to it.
	if received.Body == nil {
		received.Body = http.NoBody
	}
	defer received.Body.Close()
	defer func() {
		if cause := recover(); cause == any(http.ErrAbortHandler) {
			err = io.EOF
		} else if cause != nil {
			panic(cause)
		}
	}()
	recorder := httptest.NewRecorder()
	d.handler.ServeHTTP(recorder, &received)
	return recorder.Result(), nil
}
