package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/tools/sandbox"
)

// playOperator writes the status of the team's copies as their operator would, until the test ends.
// A copy runs while it is not suspended, and ends once it has the annotation for a pod's exit code.
func (k *kindTeam) playOperator() {
	kind := k.manifests("any")[0].GroupVersionKind()
	ctx, cancel := context.WithCancel(k.t.Context())
	var operators sync.WaitGroup
	k.t.Cleanup(func() {
		cancel()
		operators.Wait()
	})
	for _, worker := range k.Workers {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		events, err := worker.Client.Watch(ctx, list, client.InNamespace(k.name))
		must(k.t, err)
		operators.Go(func() {
			written := map[types.UID]string{}
			for event := range events.ResultChan() {
				copied, ok := event.Object.(*unstructured.Unstructured)
				if !ok || written[copied.GetUID()] == stageOf(copied) {
					continue
				}
				written[copied.GetUID()] = stageOf(copied)
				if kind.Kind == "LeaderWorkerSet" {
					k.adoptWorkloads(ctx, worker, copied)
				}
				patch, err := yaml.YAMLToJSON([]byte("status: " + scriptedStatus(copied)))
				if err == nil {
					err = worker.Client.Status().Patch(ctx, copied, client.RawPatch(types.MergePatchType, patch))
				}
				if client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
					k.t.Errorf("writing the status of a %s: %v", kind.Kind, err)
				}
			}
		})
	}
}

// adoptWorkloads gives a LeaderWorkerSet's Workloads an owner, as Kueue does when their pods appear.
func (k *kindTeam) adoptWorkloads(ctx context.Context, worker *sandbox.Cluster, copied *unstructured.Unstructured) {
	replicas, _, _ := unstructured.NestedInt64(copied.Object, "spec", "replicas")
	var workloads kueue.WorkloadList
	standIn := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: k.name, GenerateName: "pod-"}}
	err := errors.Join(worker.Client.Create(ctx, standIn), wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		err := worker.Client.List(ctx, &workloads, client.InNamespace(k.name)) // Kueue makes the copy once the first is admitted.
		return int64(len(workloads.Items)) == replicas, err
	}))
	owned := fmt.Appendf(nil, `{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": %q, "uid": %q}]}}`, standIn.Name, standIn.UID)
	for _, workload := range workloads.Items {
		err = errors.Join(err, worker.Client.Patch(ctx, &workload, client.RawPatch(types.MergePatchType, owned)))
	}
	if err != nil && ctx.Err() == nil {
		k.t.Errorf("adopting Workloads: %v", err)
	}
}

func stageOf(copied *unstructured.Unstructured) string {
	suspended, _, _ := unstructured.NestedBool(copied.Object, "spec", "suspend")
	byPolicy, _, _ := unstructured.NestedBool(copied.Object, "spec", "runPolicy", "suspend")
	switch code, ended := copied.GetAnnotations()[sandbox.ExitCodeAnnotation]; {
	case ended && code == "0":
		return "Succeeded"
	case ended:
		return "Failed"
	case suspended || byPolicy:
		return "Suspended"
	}
	return "Running"
}

func scriptedStatus(copied *unstructured.Unstructured) string {
	kind, stage := copied.GetKind(), stageOf(copied)
	now := time.Now().UTC().Format(time.RFC3339)
	const readyCluster = "{state: ready, readyWorkerReplicas: 1, desiredWorkerReplicas: 1}"
	switch kind {
	case "LeaderWorkerSet":
		replicas, _, _ := unstructured.NestedInt64(copied.Object, "spec", "replicas")
		return fmt.Sprintf("{replicas: %d, readyReplicas: %[1]d}", replicas)
	case "RayCluster":
		return map[string]string{"Suspended": "{state: suspended, readyWorkerReplicas: 0}", "Running": readyCluster}[stage]
	case "RayJob":
		return map[string]string{
			"Suspended": "{jobDeploymentStatus: Suspended, rayClusterStatus: null}",
			"Running":   "{jobDeploymentStatus: Running, jobStatus: RUNNING, rayClusterStatus: " + readyCluster + "}",
			"Succeeded": fmt.Sprintf("{jobDeploymentStatus: Complete, jobStatus: SUCCEEDED, endTime: %q}", now),
			"Failed":    fmt.Sprintf("{jobDeploymentStatus: Failed, jobStatus: FAILED, reason: AppFailed, endTime: %q}", now),
		}[stage]
	}
	active := map[string]int{"Running": 1}[stage]
	roles := fmt.Sprintf("Worker: {active: %d}", 2*active)
	if leader := map[string]string{"PyTorchJob": "Master", "XGBoostJob": "Master", "MPIJob": "Launcher"}[kind]; leader != "" {
		roles = fmt.Sprintf("%s: {active: %d}, Worker: {active: %[2]d}", leader, active)
	}
	return fmt.Sprintf(`{replicaStatuses: {%s}, conditions: [{type: %s, status: "True", reason: %s%[2]s, lastTransitionTime: %[4]q}]}`, roles, stage, kind, now)
}

// rayDashboard emulates the job API of every Ray cluster, from which KubeRay learns a RayJob's result.
type rayDashboard struct {
	results sync.Map // The status of each RayJob that has ended, by its name.
}

func (d *rayDashboard) finish(name string, succeeded bool) {
	d.results.Store(name, map[bool]string{true: "SUCCEEDED", false: "FAILED"}[succeeded])
}

func (d *rayDashboard) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	name, _, _ := strings.Cut(path.Base(request.URL.Path), "-") // A job's ID is its name and a random suffix.
	status, _ := d.results.LoadOrStore(name, "RUNNING")
	_ = json.NewEncoder(w).Encode(map[string]string{"status": fmt.Sprint(status)})
}
