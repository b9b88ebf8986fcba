package connect

import (
	"bytes"
	"io"
	"net/http"
	"testing"
	"testing/iotest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FuzzListBody checks that a list lands once, in the read that completes the key, wherever the reads fall.
func FuzzListBody(f *testing.F) {
	const key = metav1.InitialEventsAnnotationKey
	f.Add([]byte(`{"annotations":{"`+key+`":"true"}}`+key), uint8(6))
	f.Add([]byte(key[:10]+key), uint8(0))
	f.Add([]byte(key[1:]+key[:10]), uint8(200))
	f.Fuzz(func(t *testing.T, content []byte, readSize uint8) {
		var got []byte
		landings := 0
		body := &listBody{ReadCloser: io.NopCloser(iotest.DataErrReader(bytes.NewReader(content))), landed: func() { landings++ }}
		for buffer, err := make([]byte, int(readSize)+1), error(nil); err == nil; {
			var n int
			n, err = body.Read(buffer)
			got = append(got, buffer[:n]...)
			if want := min(1, bytes.Count(got, []byte(key))); landings != want || len(body.window) > len(key) {
				t.Fatalf("after %q: %d landings, want %d; %d bytes held", got, landings, want, len(body.window))
			}
		}
		if !bytes.Equal(got, content) {
			t.Errorf("read %q, want %q", got, content)
		}
	})
}

// FuzzErrorBody checks that looking into an answer leaves it whole, and that a watch which breaks
// after it ends cleanly.
func FuzzErrorBody(f *testing.F) {
	const tooLarge = "Too large resource version"
	f.Add([]byte(`{"kind":"Status","message":"Timeout: `+tooLarge+`: 9, current: 1"}`), uint16(0))
	f.Add([]byte(tooLarge), uint16(maxStatusBytes-len(tooLarge)+1))
	f.Add([]byte("<html>"), uint16(1))
	f.Fuzz(func(t *testing.T, content []byte, padding uint16) {
		content = append(bytes.Repeat([]byte(" "), int(padding)), content...)
		response := &http.Response{Body: io.NopCloser(io.MultiReader(iotest.HalfReader(bytes.NewReader(content)), iotest.ErrReader(io.ErrUnexpectedEOF)))}
		at := bytes.Index(content, []byte(tooLarge))
		if got, want := versionTooLarge(response), at >= 0 && at+len(tooLarge) <= maxStatusBytes; got != want {
			t.Errorf("versionTooLarge is %t, with the text at %d", got, at)
		}
		closed := false
		got, err := io.ReadAll(&watchBody{ReadCloser: response.Body, closed: func() { closed = true }})
		if err != nil || !closed || !bytes.Equal(got, content) {
			t.Errorf("read %d of %d bytes, with %v; closed: %t", len(got), len(content), err, closed)
		}
	})
}
