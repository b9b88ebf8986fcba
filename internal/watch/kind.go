// Package watch keeps a cluster's objects in memory, reduced to what runhub reads of them.
//
// A Set has one informer for each kind that the cluster serves. It differs from client-go's own in
// four ways. Each kind is optional, and comes and goes by itself. Each object is decoded once and
// reduced as it arrives, where client-go scans a JSON event ten times and holds a list whole. And a
// request that fails is held until the cluster answers again, so that the watch resumes where it
// stopped; client-go would back off and list afresh, and lose what came and went meanwhile. Last, an
// informer that is idle costs next to nothing.
package watch

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Object is what an informer holds. It is shared, and must not be modified.
type Object = client.Object

// Kind is one version of a resource, and what to keep of its objects.
type Kind struct {
	// Name is for people, such as JobSet.
	Name     string
	Resource schema.GroupVersionResource
	// Selector is a label selector. It is optional.
	Selector string
	Decode   func(jsontext.Value) Object
	Indexers toolscache.Indexers
	// Required is true if the kind is watched even when the cluster's discovery does not list it.
	Required bool
}

// Reducing returns a kind whose objects are decoded as Full, which need have only the fields that reduce reads.
func Reducing[Full any, Reduced Object](name string, resource schema.GroupVersionResource, reduce func(*Full) Reduced) Kind {
	return Kind{Name: name, Resource: resource, Decode: func(raw jsontext.Value) Object { return reduce(Decode[Full](raw)) }}
}

// Decode decodes an object, and leaves a field zero if its value does not fit. A field whose type changed
// between two releases of an operator, or one tenant's odd object, must not fail a whole list.
func Decode[Full any](raw jsontext.Value) *Full {
	full := new(Full)
	if json.Unmarshal(raw, full, lenient()) != nil {
		// This is slower, but goes on past a bad field.
		_ = json.Unmarshal(raw, full, lenient(), jsonv1.ReportErrorsWithLegacySemantics(true))
	}
	return full
}

// lenient accepts what client-go accepts. Looking for duplicates would also cost time.
func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// Transform turns a reduce function into a transform for a controller-runtime cache.
func Transform[Full, Reduced Object](reduce func(Full) Reduced) toolscache.TransformFunc {
	return func(item any) (any, error) {
		if full, ok := item.(Full); ok {
			return reduce(full), nil
		}
		return item, nil // An informer may offer what it has reduced already.
	}
}
