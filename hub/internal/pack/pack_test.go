package pack

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

// Any change to the dictionary would make every stored run unreadable.
func TestTheDictionaryNeverChanges(t *testing.T) {
	if got := fmt.Sprintf("%.8x", sha256.Sum256(dictionary)); got != "1afff0855eedf2c3" {
		t.Errorf("its digest is %s", got)
	}
}
