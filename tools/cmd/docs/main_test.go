package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"runhub.dev/runhub/internal/model"
)

func TestAStaleTableFailsTheCheckUntilItIsWritten(t *testing.T) {
	file := filepath.Join(t.TempDir(), "page.md")
	page := func(table string) string {
		return "Before\n" + fmt.Sprintf(startLine, "keys") + table + endLine + "After\n"
	}
	if err := os.WriteFile(file, []byte(page("old\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	fresh := table([][]string{{"Key", "Default"}, {"a", "1"}})
	if err := update(file, "keys", fresh, true); err == nil {
		t.Error("a stale table has passed")
	}
	err := errors.Join(update(file, "keys", fresh, false), update(file, "keys", fresh, true))
	if got, _ := os.ReadFile(file); err != nil || string(got) != page("\n|Key|Default|\n|---|---|\n|a|1|\n\n") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAKeyWithoutACommentIsRefused(t *testing.T) {
	t.Chdir("../../..")
	if _, err := keysOf(reflect.ValueOf(model.Device{}), "", nil); err == nil {
		t.Error("got no error")
	}
}
