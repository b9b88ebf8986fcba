package deepcopy

import (
	"reflect"
	"testing"
	"time"
)

type sample struct {
	Next        *sample
	Lists       map[string][]int
	Pair        [2]*int
	Any         any
	Empty, None []int
	At          time.Time
}

func newSample() *sample {
	return &sample{
		Next: &sample{Any: 1}, Lists: map[string][]int{"a": {1}}, Pair: [2]*int{new(1)}, Any: map[int]int{1: 1},
		Empty: []int{}, At: time.Unix(1, 0),
	}
}

func TestACopyIsEqualAndOutlastsChangesToTheOriginal(t *testing.T) {
	original := newSample()
	copied := Of(original)
	original.Next.Any, original.Lists["a"][0], *original.Pair[0] = 2, 2, 2
	reflect.ValueOf(original.Any).Clear()
	if want := newSample(); !reflect.DeepEqual(copied, want) {
		t.Errorf("got %+v, want %+v", copied, want)
	}
	if got := Of[sample](nil); got != nil {
		t.Errorf("the copy of nil is %+v", got)
	}
}
