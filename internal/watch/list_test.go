package watch

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const twoItems = `{"items":[{"kind":"Apple","metadata":{"name":"a"},"status":{"ripe":true}},{"metadata":{"name":"b"}}],"metadata":{"resourceVersion":"7"}}`

func TestAListIsReduced(t *testing.T) {
	got, err := clientOver(answer(200, twoItems)).List(t.Context(), kindOf("apples", "v1"))
	want := &metainternalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: []runtime.Object{
		&item{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, &item{ObjectMeta: metav1.ObjectMeta{Name: "b"}},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

// What a partial list lacks would count as deleted.
func TestAListThatBreaksOffIsRefused(t *testing.T) {
	for length := range len(twoItems) {
		if list, err := clientOver(answer(200, twoItems[:length])).List(t.Context(), kindOf("apples", "v1")); err == nil {
			t.Errorf("%q gave %+v", twoItems[:length], list)
		}
	}
}

func TestAListThatIsCutShortIsReadInPages(t *testing.T) {
	answers := []string{`{"items":[{},`, `{"items":[{}],"metadata":{"resourceVersion":"7","continue":"next"}}`, twoItems}
	var queries []string
	apples := kindOf("apples", "v1")
	apples.Selector = "a=b"
	list, err := clientOver(func(request *http.Request) (*http.Response, error) {
		queries = append(queries, request.URL.RawQuery)
		return answer(200, answers[len(queries)-1])(request)
	}).List(t.Context(), apples)
	if err != nil || len(list.Items) != 3 {
		t.Errorf("got %+v, and %v", list, err)
	}
	wantStrings(t, queries, "labelSelector=a%3Db", "labelSelector=a%3Db&limit=500", "continue=next&labelSelector=a%3Db&limit=500")
}

func TestAListWaitsForAServerThatIsNotReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		list, err := clientOver(func(request *http.Request) (*http.Response, error) {
			if time.Since(start) < 2*time.Second {
				return answer(http.StatusTooManyRequests, `{"kind":"Status","reason":"TooManyRequests","details":{"retryAfterSeconds":1}}`)(request)
			}
			return answer(200, twoItems)(request)
		}).List(t.Context(), kindOf("apples", "v1"))
		if err != nil || len(list.Items) != 2 {
			t.Errorf("got %+v, and %v", list, err)
		}
	})
}
