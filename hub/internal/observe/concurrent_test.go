package observe

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/tools/racetest"
)

// checkReduction has 64 goroutines reduce the same few objects.
func checkReduction(t *testing.T, kind Kind, manifests ...string) {
	t.Helper()
	var objects []client.Object
	for _, manifest := range manifests {
		object, _ := kind.Object.DeepCopyObject().(client.Object)
		if err := yaml.UnmarshalStrict([]byte(manifest), object); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	racetest.Pure(t, func(object client.Object) any {
		reduced, err := kind.Transform(object)
		if err != nil || reduced == any(object) {
			t.Errorf("a %T was not reduced: %v", object, err)
		}
		return reduced
	}, objects...)
}

func TestPodSetsAndAcceleratorsNeedNoLock(t *testing.T) {
	asking := func(resource, modelLabel, model string) string {
		return fmt.Sprintf(`{name: %[3]s, replicas: 2, template: {spec: {parallelism: 4, template: {spec: {nodeSelector: {%[2]s: %[3]s},
  containers: [{name: c, env: [{name: %[4]s, value: %[3]s}], resources: {limits: {%[1]s: 4}, requests: {%[1]s: 4000m}}}]}}}}},`,
			resource, modelLabel, model, xmcDisplayName)
	}
	gpus, tpus := asking("nvidia.com/gpu", gpuModelLabel, "h100"), asking("google.com/tpu", tpuModelLabel, "v6e")
	var labels strings.Builder
	for i := range maxLabels {
		fmt.Fprintf(&labels, "a%d: x, ", i)
	}
	for _, kind := range []Kind{Sources("team"), Copies()} {
		checkReduction(t, kind,
			`{metadata: {name: a}, spec: {replicatedJobs: [`+gpus+`]}, status: {conditions: [{type: Completed, status: "True"}]}}`,
			`{metadata: {name: b, labels: {`+labels.String()+`team: t}}, spec: {replicatedJobs: [`+tpus+`]}}`,
			`{metadata: {name: c}, spec: {replicatedJobs: [`+strings.Repeat("{name: cpu, replicas: 1},", maxPodSets)+gpus+tpus+`]}}`,
		)
	}
}

func TestTheOtherReductionsNeedNoLock(t *testing.T) {
	for _, api := range KueueAPIs() {
		checkReduction(t, api.Workloads,
			`{status: {nominatedClusterNames: [b, a], conditions: [{type: QuotaReserved, status: "True"}], admissionChecks: [{name: c, state: Retry, message: m}]}}`,
			`{spec: {podSets: [{name: w, count: 2}]}, status: {clusterName: a, conditions: [{type: Evicted, status: "True", reason: Preempted}]}}`,
		)
		checkReduction(t, api.Members, `{metadata: {name: a, labels: {k: v}}}`, `{metadata: {name: b}}`)
	}
	checkReduction(t, Reports(), `{spec: {name: a}, status: {domains: [{job: j, domain: b}, {job: k, domain: a}], problems: [{job: j}]}}`, `{spec: {name: b}}`)
	checkReduction(t, Spokes(), `{version: v1}`, `{version: v2}`)
}
