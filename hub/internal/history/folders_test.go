package history

import (
	"testing"
	"time"

	"runhub.dev/runhub/internal/model"
)

func TestFolderOf(t *testing.T) {
	for extent, want := range map[string]string{
		"03-10 00 03-12 00": "03-01 12 03-31 10",
		"03-01 00 03-01 00": "03-01 00 03-01 12",
		"02-28 09 03-01 00": "02-01 12 03-01 00",
		"02-28 10 03-01 13": "02-28 10 03-31 10",
		"01-31 23 05-01 12": "01-31 10 05-01 12",
	} {
		const layout = "01-02 15"
		from, _ := time.Parse("2006 "+layout, "2026 "+extent[:8])
		to, _ := time.Parse("2006 "+layout, "2026 "+extent[9:])
		folder := folderOf(model.Span{From: from, To: to})
		if got := folder.From.Format(layout) + " " + folder.To.Format(layout); got != want {
			t.Errorf("%s: got %s, want %s", extent, got, want)
		}
	}
}
