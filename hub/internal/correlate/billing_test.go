package correlate_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// books takes a local job from its manifests, through the real adapters, to its hours.
type books struct {
	t    *testing.T
	kind kinds.Kind
	seen *ledger.Ledger
	run  *v1alpha1.MLRun
	// hour is the present, counted from the job's creation.
	hour, version int
	// listing is true until a hub that has just started has evaluated the run.
	listing bool
}

func atHour(hour int) time.Time { return time.Date(2026, 3, 1, hour, 0, 0, 0, time.UTC) }

func stampAt(hour int) string { return strconv.Quote(atHour(hour).Format(time.RFC3339)) }

// metadata says that Kueue wrote spec.suspend at hour 0, and that something else wrote the spec just now.
func (b *books) metadata(name string) string {
	b.version++
	return fmt.Sprintf(`name: %s, uid: %[1]s, namespace: team, resourceVersion: "%d", creationTimestamp: %s,
		managedFields: [{time: %[3]s, fieldsV1: {"f:spec": {"f:suspend": {}}}}, {time: %s, fieldsV1: {"f:spec": {}}}]`, name, b.version, stampAt(0), stampAt(b.hour))
}

func (b *books) asJSON(manifest string) jsontext.Value {
	raw, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(manifest, "\t", " ")))
	if err != nil {
		b.t.Fatal(err)
	}
	return raw
}

func (b *books) heard() model.Heard { return model.Heard{At: atHour(b.hour), Listed: b.listing} }

func (b *books) job(generation int, spec, status string) {
	b.seen.NoteJob(manager, b.kind.Reduce(b.asJSON(fmt.Sprintf(`{metadata: {generation: %d, %s}, spec: %s, status: %s}`, generation, b.metadata("job"), spec, status))), b.heard())
	b.evaluate()
}

// workload writes one whose pod set "main" has a GPU in each pod.
func (b *books) workload(name string, pods int, status string) {
	wl, _ := kinds.Workloads().Decode(b.asJSON(fmt.Sprintf(`{metadata: {%s, ownerReferences: [{apiVersion: %s/v1, kind: %s, name: job, uid: job}]}, status: {%s},
		spec: {podSets: [{name: main, count: %d, template: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}}}]}}`,
		b.metadata(name), b.kind.Group, b.kind.Kind, status, pods))).(*model.Workload)
	if b.seen.NoteWorkload(manager, b.kind.Key("team", "job"), wl, b.heard()); b.kind.FromWorkloads {
		b.seen.NoteJob(manager, kinds.AsJob(wl, wl.Owner), b.heard())
	}
	b.evaluate()
}

func admittedAt(status string, hour int, more ...string) string {
	return fmt.Sprintf(`conditions: [{type: Admitted, status: %q, lastTransitionTime: %s}, {type: PodsReady, status: %[1]q}, %[3]s]`, status, stampAt(hour), strings.Join(more, ", "))
}

func (b *books) restartAt(hour int) { b.hour, b.seen, b.listing = hour, ledger.New(100), true }

func (b *books) evaluate() {
	seen := b.seen.Get(b.kind.Key("team", "job"))
	if len(seen.Jobs) == 0 {
		return
	}
	if b.listing = false; b.run == nil {
		b.run = correlate.NewRun(seen.Jobs[0].Job, b.kind.Traits)
		b.run.Spec.Local = true
	}
	now := atHour(b.hour)
	b.run.Status = correlate.Evaluate(correlate.Input{
		Run: b.run, Kind: b.kind.Traits, Seen: seen, Now: now, Retention: retention,
		Clusters: map[string]correlate.Cluster{manager: {Link: correlate.Up, WatchingSince: atHour(0), ConfirmedAt: now}},
	}).Status
}

func TestHoursOfJobsThatChange(t *testing.T) {
	const ready = "{state: ready}"
	rayCluster := func(workers int) string {
		return fmt.Sprintf("{suspend: false, workerGroupSpecs: [{groupName: main, minReplicas: 2, replicas: %d}]}", workers)
	}
	for name, tc := range map[string]struct {
		kind string
		play func(*books)
		// These are the GPU-hours of the first 20 hours.
		held, unknown float64
	}{
		"a RayCluster is scaled down": {"RayCluster.ray.io", func(b *books) {
			b.workload("wl", 8, admittedAt("True", 0))
			b.job(2, rayCluster(8), ready)
			b.hour = 10
			b.job(3, rayCluster(7), ready)
		}, 150, 0},
		"one is first seen after it was scaled": {"RayCluster.ray.io", func(b *books) {
			b.restartAt(10)
			b.workload("wl", 8, admittedAt("True", 0))
			b.job(9, rayCluster(8), ready)
		}, 100, 60},
		"an elastic RayJob shrinks": {"RayJob.ray.io", func(b *books) {
			status := admittedAt("True", 0) + ", admission: {podSetAssignments: [{name: main, count: 8}]}"
			b.workload("wl", 8, status)
			b.job(2, "{}", "{jobDeploymentStatus: Running, rayClusterStatus: "+ready+"}")
			b.hour = 1
			b.workload("wl", 1, status)
		}, 27, 0},
		"indexes of a Job fail for good": {"Job.batch", func(b *books) {
			b.workload("wl", 10, admittedAt("True", 0))
			b.job(1, "{parallelism: 10}", "{active: 10, ready: 10}")
			b.hour = 1
			b.job(1, "{parallelism: 10}", `{active: 1, ready: 1, failed: 9, failedIndexes: "0,2-9"}`)
		}, 29, 0},
		"a StatefulSet is scaled to zero while no hub runs": {"StatefulSet.apps", func(b *books) {
			b.workload("wl", 8, admittedAt("True", 0))
			b.restartAt(10)
			b.workload("wl", 8, admittedAt("False", 1))
		}, 8, 0},
		"and back": {"StatefulSet.apps", func(b *books) {
			b.workload("wl", 8, admittedAt("True", 0))
			b.restartAt(10)
			b.workload("wl", 8, admittedAt("True", 9))
		}, 88, 72},
		"and back, under a hub that then restarts": {"StatefulSet.apps", func(b *books) {
			b.workload("wl", 8, admittedAt("True", 0))
			b.hour = 1
			b.workload("wl", 8, admittedAt("False", 1))
			b.hour = 9
			b.workload("wl", 8, admittedAt("True", 9))
			b.restartAt(10)
			b.workload("wl", 8, admittedAt("True", 9))
		}, 96, 0},
		"a RayService's Workload is replaced by a larger one": {"RayService.ray.io", func(b *books) {
			b.workload("first", 4, admittedAt("True", 0))
			b.hour = 1
			b.workload("second", 8, admittedAt("True", 1))
			b.workload("first", 4, admittedAt("True", 0, `{type: Finished, status: "True", reason: WorkloadSliceReplaced, lastTransitionTime: `+stampAt(1)+"}"))
		}, 156, 0},
	} {
		t.Run(name, func(t *testing.T) {
			b := &books{t: t, kind: kinds.For(schema.ParseGroupKind(tc.kind)), seen: ledger.New(100)}
			tc.play(b)
			b.hour = 20
			b.evaluate()
			var held, unknown float64
			for _, a := range model.Measure(b.run, model.Span{From: atHour(0), To: atHour(20)}, atHour(20), func(string) time.Time { return atHour(20) }).Attempts {
				held, unknown = held+a.Held.Devices.Sum(v1alpha1.DeviceAccelerator), unknown+a.Unknown.Devices.Sum(v1alpha1.DeviceAccelerator)
			}
			if open := slices.DeleteFunc(slices.Clone(b.run.Status.Attempts), func(a v1alpha1.Attempt) bool { return !a.Open() }); held != tc.held || unknown != tc.unknown || len(open) != 1 {
				status, _ := yaml.Marshal(b.run.Status)
				t.Errorf("got %v held and %v unknown, want %v and %v, and one open attempt:\n%s", held, unknown, tc.held, tc.unknown, status)
			}
		})
	}
}
