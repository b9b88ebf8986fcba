package leancache

import (
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
)

// readList transforms each item as it arrives, so that only one is ever whole.
func readList(body io.Reader, blank runtime.Object, transform toolscache.TransformFunc) (*metainternalversion.List, error) {
	readItem := func(stream *jsontext.Decoder, item *runtime.Object) error {
		*item = blank.DeepCopyObject()
		if err := json.UnmarshalDecode(stream, *item); err != nil {
			return err
		}
		if (*item).GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{}); transform == nil {
			return nil
		}
		transformed, err := transform(*item)
		if *item, _ = transformed.(runtime.Object); err == nil && *item == nil {
			return fmt.Errorf("a transform made a %T, which is no object", transformed)
		}
		return err
	}
	var list struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []runtime.Object `json:"items"`
	}
	if err := json.UnmarshalRead(body, &list, lenient(), json.WithUnmarshalers(json.UnmarshalFromFunc(readItem))); err != nil {
		return nil, err
	}
	return &metainternalversion.List{ListMeta: list.Metadata, Items: list.Items}, nil
}
