package present

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

type item struct {
	Text string `json:"text"`
}

func decode[T any](t *testing.T, format Format, text string) (value T) {
	t.Helper()
	wantHarmless(t, text)
	if format == JSON {
		must(t, json.Unmarshal([]byte(text), &value))
	} else {
		must(t, yaml.UnmarshalStrict([]byte(text), &value))
	}
	return value
}

func TestEncodingsRoundTrip(t *testing.T) {
	type list struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Items      []item `json:"items"`
	}
	items := []item{
		{"plain"}, {hostile}, {"only \u202e reversed \U000e0001"}, {"two\nlines"}, {"blank lines\n\n"}, {" indented\n\tand tabbed\n"},
		{"a\u2028b"}, {"🚀 <b>"}, {"no"}, {"1e3"}, {"---\n- x: y"}, {strings.Repeat("long ", 40)}, {""},
	}
	for _, format := range []Format{JSON, YAML} {
		for count := range len(items) + 1 {
			t.Run(fmt.Sprint(format, count), func(t *testing.T) {
				var out strings.Builder
				streamed := &List[item]{To: &out, Format: format}
				for _, one := range items[:count] {
					must(t, streamed.Add(one))
				}
				must(t, streamed.Close())
				wantEqual(t, decode[list](t, format, out.String()), list{"v1", "List", items[:count]})
			})
		}
		for _, one := range items {
			var out strings.Builder
			must(t, Encode(&out, format, one))
			wantEqual(t, decode[item](t, format, out.String()), one)
		}
	}
}

func TestCell(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "a-b": "a-b", "=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "\t=1": `\t=1`, "\r=1": `\r=1`,
	} {
		wantEqual(t, Cell(text), want)
	}
}
