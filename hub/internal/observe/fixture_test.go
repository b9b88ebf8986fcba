package observe

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/internal/watch"
)

// keptYAML is the fields of kept, for a flow mapping.
const keptYAML = `namespace: team, name: llm, uid: u, resourceVersion: "7", creationTimestamp: "2026-03-01T12:00:00Z"`

func at(second int) time.Time { return time.Date(2026, 3, 1, 12, 0, second, 0, time.UTC) }

// kept is the metadata that every reduction keeps.
func kept() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "team", Name: "llm", UID: "u", ResourceVersion: "7", CreationTimestamp: metav1.NewTime(at(0))}
}

func asJSON(t *testing.T, manifest string) []byte {
	t.Helper()
	raw, err := yaml.YAMLToJSONStrict([]byte(manifest))
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func reduce(t *testing.T, kind watch.Kind, manifest string) watch.Object {
	t.Helper()
	return kind.Decode(asJSON(t, manifest))
}
