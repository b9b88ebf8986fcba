package sandbox

import (
	"strings"
	"testing"
)

func TestAlarms(t *testing.T) {
	for name, tc := range map[string]struct{ file, content, want string }{
		"an ordinary log":              {"hub.log", "Starting", ""},
		"a race":                       {"race.123", "WARNING: DATA RACE", "race.123 reports a data race:\nWARNING"},
		"a mutation, before a restart": {"hub.log.7", "CACHE *v1.Pod[0] ALTERED!\nthe difference", "cached object:\nthe difference"},
	} {
		s := &Sandbox{dir: t.TempDir()}
		if err := writeFile(s.path("logs", tc.file), []byte(tc.content)); err != nil {
			t.Fatal(err)
		}
		if err := Alarms(s.dir); (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}
