package kinds

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

const (
	// keptYAML is the fields of kept, for a flow mapping.
	keptYAML = `namespace: team, name: llm, uid: u, resourceVersion: "7", creationTimestamp: "2026-03-01T12:00:00Z"`
	// then dates a condition at second 5.
	then = `lastTransitionTime: "2026-03-01T12:00:05Z"`
)

func at(second int) time.Time { return time.Date(2026, 3, 1, 12, 0, second, 0, time.UTC) }

func stamp(second int) metav1.Time { return metav1.NewTime(at(second)) }

// kept is the metadata that every reduction keeps.
func kept() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "team", Name: "llm", UID: "u", ResourceVersion: "7", CreationTimestamp: stamp(0)}
}

// untouched is a job with the metadata of kept, and nothing else.
func untouched(kind Kind) *model.Job {
	return &model.Job{
		ObjectMeta: kept(), Kind: kind.GroupKind(), RunsAs: kind.GroupKind(), Progress: model.Progress{WrittenAt: at(0), Suspension: spoke.SuspendChange{At: stamp(0)}},
	}
}

func condition(conditionType string, status metav1.ConditionStatus, second int) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: "Why", Message: "because", LastTransitionTime: stamp(second)}
}

// reduce decodes a manifest as a watch would.
func reduce[Reduced watch.Object](t *testing.T, kind watch.Kind, manifest string) Reduced {
	t.Helper()
	raw, err := yaml.YAMLToJSONStrict([]byte(manifest))
	if err != nil {
		t.Fatal(err)
	}
	reduced, ok := kind.Decode(raw).(Reduced)
	if !ok {
		t.Fatalf("a %s is not reduced to a %T", kind.Name, reduced)
	}
	return reduced
}

func encoded(t *testing.T, js *jobset.JobSet) []byte {
	t.Helper()
	raw, err := json.Marshal(js)
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func copyOf(t *testing.T, js *jobset.JobSet) *model.Job {
	t.Helper()
	return JobSet().Reduce(encoded(t, js))
}

func sourceOf(t *testing.T, js *jobset.JobSet) *model.Job {
	t.Helper()
	job, _ := JobSet().Sources().Decode(encoded(t, js)).(*model.Job)
	return job
}

// stateOf says what follows from a job's progress, and then how many pods it needs.
func stateOf(job *model.Job) string {
	state := "idle"
	switch {
	case job.Finished():
		state = fmt.Sprintf("%s/%s at %v", job.Result.Phase, job.Result.Reason, job.FinishedAt.Sub(at(0)).Seconds())
	case job.Finishing():
		state = "finishing"
	case job.AllReady():
		state = "running"
	case job.ShowsStart():
		state = "starting"
	}
	if job.Suspended {
		state = "suspended " + state
	}
	if job.Restarts > 0 {
		state += fmt.Sprint(", restart ", job.Restarts)
	}
	if len(job.Pods) > 0 {
		state += ";"
	}
	for _, set := range job.Pods {
		state += fmt.Sprintf(" %s=%d", set.Name, set.Count)
	}
	return state
}

// devicesOf lists the devices of some pod sets, with the class of those that are no whole accelerators.
func devicesOf(sets []v1alpha1.PodSet, rules ...model.AcceleratorRule) string {
	var listed []string
	devices := model.DevicesOf(model.Classify(sets, rules))
	for _, device := range devices.Sorted() {
		listed = append(listed, strings.TrimSuffix(fmt.Sprintf("%v %s (%s)", devices[device], device.Name, device.Class), " (Accelerator)"))
	}
	return strings.Join(listed, ", ")
}
