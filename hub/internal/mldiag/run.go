package mldiag

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Phase is a run's phase. The service has none for waiting or cancelled.
type Phase string

// The phases of a run.
const (
	Active    Phase = "ACTIVE"
	Completed Phase = "COMPLETED"
	Failed    Phase = "FAILED"
)

// Closed reports whether the run is over.
func (p Phase) Closed() bool { return p == Completed || p == Failed }

// Run is a machineLearningRun. It keeps the whole document, because an update replaces the whole
// run, and a struct would erase the fields that it does not know.
type Run struct {
	document map[string]any
}

// Workload is the Kubernetes object that a run is about.
type Workload struct {
	Cluster               Cluster
	Namespace, Kind, Name string
	// CreatedAt is zero if the run does not say.
	CreatedAt time.Time
}

// NewRun returns an active run for a workload on GKE.
func NewRun(id string, w Workload) *Run {
	return &Run{map[string]any{
		"name": id, "orchestrator": "GKE", "runPhase": string(Active),
		"tools": []any{map[string]any{"xprof": map[string]any{}}},
		"workloadDetails": map[string]any{"gke": map[string]any{
			"cluster": w.Cluster.String(), "namespace": w.Namespace, "kind": w.Kind, "id": w.Name,
			"createTime": w.CreatedAt.UTC().Format(time.RFC3339),
		}},
	}}
}

// UnmarshalJSON implements json.Unmarshaler. Numbers keep their digits.
func (r *Run) UnmarshalJSON(content []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	if err := decoder.Decode(&r.document); err != nil {
		return err
	}
	if r.document == nil {
		return errors.New("the run is null")
	}
	return nil
}

// MarshalJSON implements json.Marshaler. It leaves out the times that only the service sets.
func (r *Run) MarshalJSON() ([]byte, error) {
	body := r.Clone().document
	for _, readOnly := range []string{"createTime", "updateTime", "endTime"} {
		delete(body, readOnly)
	}
	return json.Marshal(body)
}

// Clone returns a copy that can be changed.
func (r *Run) Clone() *Run { return &Run{runtime.DeepCopyJSON(r.document)} }

// ID returns the last part of the run's name.
func (r *Run) ID() string {
	name := r.text("name")
	return name[strings.LastIndex(name, "/")+1:]
}

// Etag changes with every write.
func (r *Run) Etag() string { return r.text("etag") }

// Phase returns the run's phase.
func (r *Run) Phase() Phase { return Phase(r.text("runPhase")) }

// SetPhase sets the run's phase.
func (r *Run) SetPhase(phase Phase) { r.set(string(phase), "runPhase") }

// DisplayName is empty if it is only the service's default, the ID.
func (r *Run) DisplayName() string {
	if name := r.text("displayName"); name != r.ID() {
		return name
	}
	return ""
}

// SetDisplayName sets the name that the console shows.
func (r *Run) SetDisplayName(name string) { r.set(name, "displayName") }

// RunGroup returns the run's group, from the older field or the newer.
func (r *Run) RunGroup() string { return cmp.Or(r.text("runSet"), r.text("runGroup")) }

// SetRunGroup sets the field that the other producers write.
func (r *Run) SetRunGroup(group string) { r.set(group, "runSet") }

// GCSPath returns where the run's profiles are.
func (r *Run) GCSPath() string {
	return cmp.Or(r.text("artifacts", "gcsPath"), r.text("artifacts", "gcs_path"))
}

// SetGCSPath sets where the run's profiles are.
func (r *Run) SetGCSPath(path string) { r.set(path, "artifacts", "gcsPath") }

// ErrorDetails returns why the run failed.
func (r *Run) ErrorDetails() string { return r.text("errorDetails") }

// SetErrorDetails sets why the run failed.
func (r *Run) SetErrorDetails(details string) { r.set(details, "errorDetails") }

// Labels returns a copy of the run's labels.
func (r *Run) Labels() map[string]string {
	labels, _, _ := unstructured.NestedStringMap(r.document, "labels")
	return labels
}

// SetLabel sets one label.
func (r *Run) SetLabel(key, value string) { r.set(value, "labels", key) }

// CreatedAt returns when the run, not its workload, was created.
func (r *Run) CreatedAt() time.Time { return r.moment("createTime") }

// Workload returns the object that the run is about. It is zero for a run outside GKE.
func (r *Run) Workload() Workload {
	gke := func(field string) string { return r.text("workloadDetails", "gke", field) }
	return Workload{
		Cluster: parseCluster(gke("cluster")), Namespace: gke("namespace"), Kind: gke("kind"), Name: gke("id"),
		CreatedAt: r.moment("workloadDetails", "gke", "createTime"),
	}
}

func (r *Run) text(path ...string) string {
	value, _, _ := unstructured.NestedString(r.document, path...)
	return value
}

func (r *Run) moment(path ...string) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, r.text(path...)) // Zero if it is absent.
	return at
}

func (r *Run) set(value string, path ...string) {
	parent := r.document
	for _, field := range path[:len(path)-1] {
		child, ok := parent[field].(map[string]any)
		if !ok {
			child = map[string]any{}
			parent[field] = child
		}
		parent = child
	}
	parent[path[len(path)-1]] = value
}
