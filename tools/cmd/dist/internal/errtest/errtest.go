// Package errtest checks the errors that tests get.
package errtest

import (
	"strings"
	"testing"
)

// Must ends the test if there is an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Want fails the test unless there is an error with that text in it.
func Want(t *testing.T, err error, mention string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mention) {
		t.Errorf("got the error %v, want one with %q", err, mention)
	}
}
