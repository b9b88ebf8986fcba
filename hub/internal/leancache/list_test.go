package leancache

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"runhub.dev/runhub/hub/internal/observe"
)

const twoJobSets = `{"items":[{"kind":"JobSet","metadata":{"name":"a"},"status":{"restarts":2}},{"metadata":{"name":"b"}}],"metadata":{"resourceVersion":"7"}}`

func TestAListIsReduced(t *testing.T) {
	kind := observe.Copies()
	got, err := readList(strings.NewReader(twoJobSets), kind.Object, kind.Transform)
	want := &metainternalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: []runtime.Object{
		&observe.JobSet{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Restarts: 2}, &observe.JobSet{ObjectMeta: metav1.ObjectMeta{Name: "b"}},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

// What a partial list lacks would count as deleted.
func TestAListThatBreaksOffIsRefused(t *testing.T) {
	for length := range len(twoJobSets) {
		if list, err := readList(strings.NewReader(twoJobSets[:length]), observe.Copies().Object, nil); err == nil {
			t.Errorf("%q gave %+v", twoJobSets[:length], list)
		}
	}
}
