package usage

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/randfill"

	"runhub.dev/runhub/internal/model"
)

// Every field is filled, so a new one that the encoding forgets fails this.
func TestBundlesSurviveTheirEncoding(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(0, 3).Funcs(func(t *time.Time, c randfill.Continue) {
		*t = []time.Time{{}, at(c.Intn(1000)), model.Never()}[c.Intn(3)]
	})
	for range 200 {
		var bundles []Bundle
		filler.Fill(&bundles)
		stored := Encode(bundles...)
		decoded, err := Decode(stored)
		if diff := cmp.Diff(bundles, decoded, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(model.Books{})); err != nil || diff != "" {
			t.Fatalf("%v (-want +got):\n%s", err, diff)
		}
		if _, err := Decode(stored[:len(stored)-1]); !errors.Is(err, ErrMalformed) {
			t.Fatalf("got %v for a part", err)
		}
		stored[len(stored)/2] ^= 0xff
		_, _ = Decode(stored) // It may well be a valid one, but must not panic.
	}
}
