package runid

import (
	"encoding/json"
	"os"
	"testing"
	"time"
)

// The IDs in vectors.json come from the logic of Google's google-cloud-mldiagnostics SDK and, for a
// trailing slash and a UTC offset, from google/xmc. An empty ID means that the input is refused.
func TestDeriveMatchesTheSDK(t *testing.T) {
	content, err := os.ReadFile("testdata/vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct {
		Workload
		Case, CreationTimestamp, ID string
	}
	if err := json.Unmarshal(content, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("read %d vectors: %v", len(vectors), err)
	}
	for _, v := range vectors {
		t.Run(v.Case, func(t *testing.T) {
			if v.CreationTimestamp != "" {
				if v.CreatedAt, err = time.Parse(time.RFC3339Nano, v.CreationTimestamp); err != nil {
					t.Fatal(err)
				}
			}
			got, err := Derive(v.Workload)
			if got != v.ID || (err != nil) != (v.ID == "") {
				t.Errorf("got %q, %v; want %q", got, err, v.ID)
			}
		})
	}
}

func TestDeriveRefusesAnUnknownCluster(t *testing.T) {
	if id, err := Derive(Workload{Cluster: "/", Namespace: "a", Kind: "JobSet", Name: "b", CreatedAt: time.Unix(1, 0)}); err == nil {
		t.Errorf("got %q, want an error", id)
	}
}
