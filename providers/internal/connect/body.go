package connect

import (
	"bytes"
	"io"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxStatusBytes is several times the size of the Status that versionTooLarge looks for.
const maxStatusBytes = 4096

// watchBody reports any break as a clean end, after which an informer resumes instead of listing.
type watchBody struct {
	io.ReadCloser
	closed func()
}

func (b *watchBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.closed()
		return n, io.EOF
	}
	return n, nil
}

func (b *watchBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}

// listBody tells when a streaming list has shown the bookmark that ends its initial events. It
// looks for the annotation's key, which is the same in JSON and protobuf, to spare a second decoding.
type listBody struct {
	io.ReadCloser
	landed func() // Nil once it has been called.
	window []byte // Starts with the end of the last read, since the key can span two.
}

func (b *listBody) Read(p []byte) (int, error) {
	const key = metav1.InitialEventsAnnotationKey
	n, err := b.ReadCloser.Read(p)
	if b.landed == nil {
		return n, err
	}
	b.window = append(b.window, p[:n]...)
	if bytes.Contains(b.window, []byte(key)) {
		b.landed()
		b.landed, b.window = nil, nil
	} else if extra := len(b.window) - len(key); extra > 0 {
		b.window = append(b.window[:0], b.window[extra:]...)
	}
	return n, err
}

// versionTooLarge reports whether the server is behind the version asked for, as after a restore.
// The body can still be read in full.
func versionTooLarge(response *http.Response) bool {
	start, _ := io.ReadAll(io.LimitReader(response.Body, maxStatusBytes))
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), response.Body), response.Body}
	return bytes.Contains(start, []byte("Too large resource version"))
}
