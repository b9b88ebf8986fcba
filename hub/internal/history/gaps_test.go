package history

import (
	"fmt"
	"strings"
	"testing"

	"runhub.dev/runhub/internal/model"
)

func TestOmissions(t *testing.T) {
	span := func(from, to int) model.Span { return model.Span{From: at(from), To: at(to)} }
	// The manager was created at 2, and the window is from 0 to 10.
	for name, tc := range map[string]struct {
		coverage Coverage
		want     string
	}{
		"kept from the start":            {Coverage{Spans: model.Spans{span(2, 6), span(5, 20)}}, ""},
		"a late first hub":               {Coverage{Spans: model.Spans{span(4, 20)}}, "Gap 2-4;"},
		"two outages":                    {Coverage{Spans: model.Spans{span(2, 4), span(5, 7), span(8, 20)}}, "Gap 4-8;"},
		"stopped":                        {Coverage{Spans: model.Spans{span(2, 9)}}, "Gap 9-10;"},
		"a gap after the window":         {Coverage{Spans: model.Spans{span(2, 10), span(15, 20)}}, ""},
		"restored from an earlier one":   {Coverage{Spans: model.Spans{span(0, 1), span(2, 20)}}, "Gap 1-2;"},
		"expired, with its gaps in that": {Coverage{Spans: model.Spans{span(3, 20)}, ExpiredBefore: at(4)}, "Retention;"},
	} {
		var text strings.Builder
		for _, omission := range tc.coverage.Omissions(span(0, 10), at(2)) {
			if text.WriteString(omission.Reason); omission.Span != nil {
				fmt.Fprintf(&text, " %d-%d", omission.Span.From.Hour(), omission.Span.To.Hour())
			}
			text.WriteString(";")
		}
		if got := text.String(); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
