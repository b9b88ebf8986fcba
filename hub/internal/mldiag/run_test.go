package mldiag

import (
	"encoding/json"
	"testing"
	"time"
)

func decoded(t *testing.T, content string) *Run {
	t.Helper()
	var run Run
	if err := json.Unmarshal([]byte(content), &run); err != nil {
		t.Fatal(err)
	}
	return &run
}

func encoded(t *testing.T, run *Run) string {
	t.Helper()
	content, err := json.Marshal(run)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestNewRun(t *testing.T) {
	workload := Workload{Cluster{"ml", "us-east4-a", "gke"}, "team", "JobSet", "llm", now().In(time.FixedZone("", 3600))}
	body := encoded(t, NewRun("ours", workload))
	want(t, "body", `{"name":"ours","orchestrator":"GKE","runPhase":"ACTIVE","tools":[{"xprof":{}}],"workloadDetails":{"gke":{`+
		`"cluster":"projects/ml/locations/us-east4-a/clusters/gke","createTime":"2026-03-01T12:00:00Z","id":"llm","kind":"JobSet","namespace":"team"}}}`, body)
	want(t, "workload", workload, decoded(t, body).Workload())
}

func TestReadingARun(t *testing.T) {
	for name, tc := range map[string]struct {
		run  string
		read func(*Run) string
		want string
	}{
		"a display name":           {`{"name":"a/id","displayName":"LLM"}`, (*Run).DisplayName, "LLM"},
		"the default display name": {`{"name":"a/id","displayName":"id"}`, (*Run).DisplayName, ""},
		"the older group first":    {`{"runSet":"old","runGroup":"new"}`, (*Run).RunGroup, "old"},
		"the newer group":          {`{"runGroup":"new"}`, (*Run).RunGroup, "new"},
		"XManager's spelling":      {`{"artifacts":{"gcs_path":"gs://b"}}`, (*Run).GCSPath, "gs://b"},
		"a field of another type":  {`{"artifacts":7}`, (*Run).GCSPath, ""},
		"the etag":                 {`{"etag":"e1"}`, (*Run).Etag, "e1"},
		"nine fractional digits": {
			`{"createTime":"2026-03-01T12:00:00.123456789Z"}`, func(r *Run) string { return r.CreatedAt().Format("05.000000000") }, "00.123456789",
		},
	} {
		t.Run(name, func(t *testing.T) { want(t, "value", tc.want, tc.read(decoded(t, tc.run))) })
	}
}

func TestChangingAClone(t *testing.T) {
	for name, tc := range map[string]struct {
		run    string
		change func(*Run)
		want   string
	}{
		"a label among others": {`{"labels":{"a":"1"}}`, func(r *Run) { r.SetLabel("b", "2") }, `{"labels":{"a":"1","b":"2"}}`},
		"null labels":          {`{"labels":null}`, func(r *Run) { r.SetLabel("b", "2") }, `{"labels":{"b":"2"}}`},
		"a copy of the labels": {`{"labels":{"a":"1"}}`, func(r *Run) { r.Labels()["a"] = "2" }, `{"labels":{"a":"1"}}`},
		"a path":               {`{"artifacts":{"x":1}}`, func(r *Run) { r.SetGCSPath("gs://b") }, `{"artifacts":{"gcsPath":"gs://b","x":1}}`},
		"texts": {
			`{}`, func(r *Run) { r.SetDisplayName("n"); r.SetRunGroup("g"); r.SetErrorDetails("e") }, `{"displayName":"n","errorDetails":"e","runSet":"g"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			original := decoded(t, tc.run)
			clone := original.Clone()
			tc.change(clone)
			want(t, "clone", tc.want, encoded(t, clone))
			want(t, "original", tc.run, encoded(t, original))
		})
	}
}
