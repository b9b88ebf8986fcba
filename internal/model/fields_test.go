package model

import "testing"

func TestClip(t *testing.T) {
	for name, tc := range map[string]struct {
		text  string
		limit int
		want  string
	}{
		"exactly the limit":       {"abcdef", 6, "abcdef"},
		"one byte over":           {"abcdefg", 6, "abc..."},
		"within a character":      {"a棍棍棍", 9, "a棍..."},
		"between characters":      {"棍棍棍棍", 9, "棍棍..."},
		"after a space":           {"ab cdefg", 6, "ab..."},
		"no room for a character": {"棍棍", 5, "..."},
		"no room for the mark":    {"abc", 2, ".."},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Clip(tc.text, tc.limit); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
