package leancache

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/randfill"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
)

func TestEveryFieldIsDecodedAsClientGoDoes(t *testing.T) {
	kinds := []runtime.Object{&v1alpha1.MLRun{}, &v1alpha1.WorkerCluster{}, observe.Copies().Object, observe.Reports().Object, observe.Spokes().Object}
	for _, api := range observe.KueueAPIs() {
		kinds = append(kinds, api.Workloads.Object, api.Members.Object)
	}
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(*metav1.TypeMeta, randfill.Continue) {},
		func(fields *metav1.FieldsV1, _ randfill.Continue) { fields.SetRawString(`{"f:spec":{}}`) },
		func(q *resource.Quantity, _ randfill.Continue) { *q = resource.MustParse("1500m") },
	)
	for _, blank := range kinds {
		full, want := blank.DeepCopyObject(), blank.DeepCopyObject()
		filler.Fill(full)
		text, err := json.Marshal(full)
		if err == nil {
			err = kubejson.Unmarshal(text, want)
		}
		if err != nil {
			t.Fatal(err)
		}
		event := fmt.Appendf(nil, `{"type":"ADDED","object":%s}`, text)
		if _, got, err := newDecoder(io.NopCloser(bytes.NewReader(event)), blank).Decode(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%T: %v\n%s", blank, err, cmp.Diff(want, got))
		}
	}
}

func TestHowAStreamEnds(t *testing.T) {
	const first = `{"object":{"kind":"MLRun","metadata":{"name":"a","Name":"b"},"later":1},"type":"MODIFIED"}` + "\n"
	for name, tc := range map[string]struct {
		rest string
		// code is that of the error event, after which an informer lists again. Without one it resumes.
		code int32
	}{
		"between events":      {"", 0},
		"within an event":     {`{"type":"DELETED","object":{"metadata":{"na`, 0},
		"with the server's":   {`{"type":"ERROR","object":{"kind":"Status","code":410}}`, 410},
		"with a proxy's page": {`<html>`, 500},
		"with a new type":     {`{"type":"MOVED","object":{}}`, 500},
		"with a wrong field":  {`{"type":"ADDED","object":{"metadata":1}}`, 500},
	} {
		t.Run(name, func(t *testing.T) {
			events := newWatch(t.Context(), io.NopCloser(strings.NewReader(first+tc.rest)), &v1alpha1.MLRun{}).ResultChan()
			want := watch.Event{Type: watch.Modified, Object: &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}
			if diff := cmp.Diff(want, <-events); diff != "" {
				t.Error(diff)
			}
			var code int32
			for event := range events {
				status, ok := event.Object.(*metav1.Status)
				if !ok || event.Type != watch.Error {
					t.Fatalf("got %+v", event)
				}
				code = status.Code
			}
			if code != tc.code {
				t.Errorf("got the code %d, want %d", code, tc.code)
			}
		})
	}
}
