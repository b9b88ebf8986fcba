package present

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// hostile would clear the screen, set its title, overwrite a line, forge another and reverse the rest.
const hostile = "\x1b[2J\x1b]0;x\a\u009b1m\r\nPhase: fine\u202e\U000e0001"

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantHarmless(t *testing.T, text string) {
	t.Helper()
	if strings.ContainsAny(text, "\x1b\a\u009b\r\u202e\u2028\U000e0001") || strings.Contains(text, "\nPhase: fine") {
		t.Errorf("this would steer a terminal: %q", text)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPlain(t *testing.T) {
	wantEqual(t, Plain(hostile), `\x1b[2J\x1b]0;x\a\u009b1m\r\nPhase: fine\u202e\U000e0001`)
	wantEqual(t, Plain(`it's <b>"größer"</b> 訓練 🚀`), `it's <b>"größer"</b> 訓練 🚀`)
	wantEqual(t, Plain("\x9b"), "\ufffd")
}

func TestTableKeepsItsWidthsAcrossBatches(t *testing.T) {
	var out strings.Builder
	table := NewTable(&out, "A", "B")
	must(t, table.Flush())
	wantEqual(t, out.String(), "")
	table.Row("größer", "")
	must(t, table.Flush())
	table.Row("\t", "y")
	must(t, table.Flush())
	wantEqual(t, out.String(), "A       B\ngrößer  -\n\\t      y\n")
}
