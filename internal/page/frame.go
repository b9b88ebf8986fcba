package page

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"runhub.dev/runhub/internal/usage"
)

// live and slow are how often a view is refreshed, in seconds. Reports use slow, since they are costly and change slowly.
const live, slow = 2, 60

// frame is what surrounds every view.
type frame struct {
	Standing
	Title string
	// Section is the tab that is marked.
	Section string
	// Namespace is the one that is shown, or empty for all.
	Namespace string
	Now       time.Time
	Refresh   int
	// Local is true for `runhub ui`.
	Local bool
	// Gaps say what the view's figures may lack.
	Gaps []string
	// Failure says why the view lacks its content.
	Failure string
	// State has the parameters of the URL.
	State url.Values
	path  string
}

func (v visit) newFrame(title, section string) frame {
	now := v.clock.Now() // The time is read before the Standing, or else the moment between the two would be drawn as unknown.
	f := frame{Standing: v.source.Standing(v.Context()), Title: title, Section: section, Now: now, Refresh: live, State: v.URL.Query(), path: v.URL.EscapedPath()}
	f.State.Del("token")
	if f.Local, f.Namespace = f.User == "", cmp.Or(v.PathValue("namespace"), f.State.Get("namespace")); f.Namespace == "" && !f.Everywhere && len(f.Namespaces) > 0 {
		f.Namespace = f.Namespaces[0]
	}
	return f
}

// Tab returns the address of a section, in the same namespace if one was chosen.
func (f frame) Tab(path string) string {
	if f.State.Get("namespace") == "" && (f.Everywhere || len(f.Namespaces) < 2) {
		return path
	}
	return address(path, url.Values{"namespace": {f.Namespace}})
}

// With returns the view's own address with other parameters, given as names and values. An empty value removes one.
func (f frame) With(changes ...string) string { return f.At(f.path, changes...) }

// At is like With, for the view at another path. Both drop the cursor, so the link leads to the first page.
func (f frame) At(path string, changes ...string) string {
	values := maps.Clone(f.State)
	values.Del("cursor")
	for pair := range slices.Chunk(changes, 2) {
		values.Set(pair[0], pair[1])
	}
	return address(path, values)
}

func address(path string, values url.Values) string {
	maps.DeleteFunc(values, func(_ string, texts []string) bool { return texts[0] == "" })
	return strings.TrimSuffix(path+"?"+values.Encode(), "?")
}

// Hidden returns the parameters that a form has to carry along, since it has no field for them.
func (f frame) Hidden(fields ...string) url.Values {
	values := maps.Clone(f.State)
	for _, field := range append(fields, "cursor", "namespace", "from", "to") {
		values.Del(field)
	}
	return values
}

// Choices returns the namespaces to offer.
func (f frame) Choices() []string {
	return sets.List(sets.New(f.Namespaces...).Insert(f.Namespace).Delete(""))
}

// stale reports whether what the hub knows of a live run, with open attempts on these workers, may be out of date.
func (f frame) stale(workers []string) bool {
	return f.Hub == HubStopped || len(f.WorkerNotices(workers)) > 0
}

// noteGaps adds a notice for each thing that an answer lacks.
func (f *frame) noteGaps(c usage.Completeness) {
	for _, omission := range c.Omissions {
		if !slices.Contains(f.Gaps, omission.Message) && !slices.Contains(f.Notices, omission.Message) {
			f.Gaps = append(f.Gaps, omission.Message)
		}
	}
}

// explain has the view say why it is empty, and returns the status to answer with. On 503 the script keeps
// what it shows, and takes only the notice.
func (f *frame) explain(err error) int {
	if err == nil {
		return http.StatusOK
	}
	status := http.StatusServiceUnavailable
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status = int(refusal.ErrStatus.Code)
	}
	if f.Failure = err.Error(); status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		f.Notices, status = []string{fmt.Sprintf("This page may be stale: %v.", err)}, http.StatusServiceUnavailable
	}
	return status
}

func (v visit) fail(f frame, err error) {
	status := f.explain(err)
	render(v.w, status, v.views.failed, f)
}
