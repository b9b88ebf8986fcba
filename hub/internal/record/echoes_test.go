package record

import (
	"slices"
	"strings"
	"testing"
)

func TestEchoes(t *testing.T) {
	for name, tc := range map[string]struct {
		// steps are calls, and the versions that arrive.
		steps string
		want  []pairing
	}{
		"no write is expected":                      {"7", []pairing{news}},
		"the answer and the event agree":            {"expect 7 7", []pairing{unpaired, echo}},
		"another writer follows":                    {"expect 7 7 8", []pairing{unpaired, echo, news}},
		"another writer's event beats the answer":   {"expect 7 8 7", []pairing{unpaired, news, news}},
		"a new list has skipped the written one":    {"expect 7 9", []pairing{unpaired, news}},
		"the write has failed":                      {"expect cancel 7", []pairing{news}},
		"a second write beats the first one's echo": {"expect 7 expect 7 8 8", []pairing{unpaired, unpaired, news, news}},
	} {
		t.Run(name, func(t *testing.T) {
			var (
				e   echoes
				got []pairing
			)
			for step := range strings.FieldsSeq(tc.steps) {
				switch step {
				case "expect":
					e.expect("uid")
				case "cancel":
					e.cancel("uid")
				default:
					got = append(got, e.arrived("uid", step))
				}
			}
			if !slices.Equal(got, tc.want) {
				t.Errorf("got %v, want %v", got, tc.want)
			}
		})
	}
}
