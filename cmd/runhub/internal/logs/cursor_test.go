package logs

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func TestCursorSurvivesACutAtAnyByte(t *testing.T) {
	file := slices.Concat(
		at(0, "a\n", "a\n", "\n", "1%\r2"), at(5, "%\r", "\n", "größe\n"), at(4.5, "late\n"), at(5, "2026-09-01T10:00:09Z looks stamped\n"), at(9, "end"))
	want := []string{"a", "a", "", "1%", "2%", "größe", "late", "2026-09-01T10:00:09Z looks stamped", "end"}
	bodyFor := func(c cursor) string {
		query := url.Values{"timestamps": {"true"}, "sinceTime": {c.since.Format(time.RFC3339)}}
		return render(file, httptest.NewRequest(http.MethodGet, "/?"+query.Encode(), nil))
	}
	for cut := range len(bodyFor(cursor{})) + 1 {
		var (
			c   cursor
			got []string
		)
		show := func(line string) error { got = append(got, line); return nil }
		// The second read is cut as well. Either may end inside a timestamp, which is an error.
		_, _ = c.advance(iotest.OneByteReader(strings.NewReader(bodyFor(c)[:cut])), show)
		_, _ = c.advance(io.LimitReader(strings.NewReader(bodyFor(c)), int64(cut/2)), show)
		caughtUp, err := c.advance(strings.NewReader(bodyFor(c)), show)
		if _ = c.release(show); err != nil || !caughtUp || !slices.Equal(got, want) {
			t.Fatalf("after a cut at byte %d, got %q, %t, %v", cut, got, caughtUp, err)
		}
	}
}
