package install

import (
	"io"
	"strings"
	"testing"
)

func TestOnlyAClearYesAgrees(t *testing.T) {
	for typed, want := range map[string]bool{
		"yes\n": true, "y\n": true, " YES\r\n": true,
		"no\n": false, "\n": false, "": false, "yes": false, "ye\n": false, "yes, but wait\n": false, "\nyes\n": false,
	} {
		terminal := &Terminal{In: strings.NewReader(typed), Out: io.Discard}
		if got := terminal.agrees(t.Context(), ""); got != want {
			t.Errorf("%q: got %t, want %t", typed, got, want)
		}
	}
}
