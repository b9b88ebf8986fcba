package integration

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// storedRunsOpenWhole restores the sample of each released format, and lets a hub run over it.
func storedRunsOpenWhole(t *testing.T, r *rig) {
	files, err := filepath.Glob("testdata/mlrun-*.yaml")
	must(t, err)
	must(t, equal("there are samples", len(files) > 0, true))
	var samples []*unstructured.Unstructured
	for _, file := range files {
		content, err := os.ReadFile(file)
		must(t, err)
		must(t, yaml.UnmarshalStrict(content, &v1alpha1.MLRun{}))
		sample := &unstructured.Unstructured{}
		must(t, yaml.Unmarshal(content, sample))
		restored := sample.DeepCopy()
		must(t, r.Manager.Client.Create(t.Context(), restored, client.FieldValidation(metav1.FieldValidationStrict)))
		editStatus(t, r.Manager, restored, func() { restored.Object["status"] = sample.Object["status"] })
		samples = append(samples, sample)
	}

	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes + "retention: 36000d\n"})
	awaitIdle(t, hub)
	for _, sample := range samples {
		stored := sample.DeepCopy()
		must(t, r.Manager.Client.Get(t.Context(), client.ObjectKeyFromObject(sample), stored))
		must(t, equal("spec", stored.Object["spec"], sample.Object["spec"]))
		must(t, equal("status", stored.Object["status"], withSafeAdvice(t, sample).Object["status"]))
	}
	unknownFieldsSurvive(t, r)
	for _, file := range []string{"testdata/jobsetreport-v1alpha1.yaml", "testdata/jobsetreport-v1alpha1-job.yaml"} {
		storedReportOpensWhole(t, r, file)
	}
}

// withSafeAdvice makes the one change that a hub makes to a stored run: its command for removing a
// stray copy, which could delete the original, gives way to one that names the copy's UID.
func withSafeAdvice(t *testing.T, sample *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	content, err := sample.MarshalJSON()
	must(t, err)
	safe := `echo '{\"preconditions\":{\"uid\":\"7a6d2c0e-1b7e-4a0c-8d55-0c6d8f1b2a01\"}}' | kubectl --context gke_proj-w_us-east4_worker-a ` +
		`delete -f - --raw /apis/jobset.x-k8s.io/v1alpha2/namespaces/default/jobsets/llm-train`
	changed := &unstructured.Unstructured{}
	must(t, changed.UnmarshalJSON(bytes.ReplaceAll(content, []byte("kubectl delete jobset -n default llm-train"), []byte(safe))))
	return changed
}

func storedReportOpensWhole(t *testing.T, r *rig, file string) {
	content, err := os.ReadFile(file)
	must(t, err)
	must(t, yaml.UnmarshalStrict(content, &spokeapi.JobSetReport{}))
	sample := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal(content, sample))
	stored := sample.DeepCopy()
	must(t, r.a.Client.Create(t.Context(), stored, client.FieldValidation(metav1.FieldValidationStrict)))
	must(t, equal("the report", []any{stored.Object["spec"], stored.Object["status"]}, []any{sample.Object["spec"], sample.Object["status"]}))
}

// unknownFieldsSurvive gives the CRD and a run the fields of an imagined later release.
func unknownFieldsSurvive(t *testing.T, r *rig) {
	definition := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "mlruns.runhub.dev"}}
	edit(t, r.Manager, definition, func() {
		status := definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["status"].Properties
		status["later"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
		status["attempts"].Items.Schema.Properties["later"] = status["later"]
	})
	s := r.submit(t, r.newNamespace(t), "train")
	first := s.dispatch(r.a)
	run := s.await(phase(v1alpha1.PhaseRunning))
	later := func() string {
		return r.kubectl(t, r.Manager, "get", "mlrun", run.Name, "-n", run.Namespace, "-o", "jsonpath={.status.later} {.status.attempts[0].later}")
	}
	eventually(t, func() error {
		must(t, r.Manager.Client.Status().Patch(t.Context(), run, client.RawPatch(types.JSONPatchType,
			[]byte(`[{"op":"add","path":"/status/later","value":"top"},{"op":"add","path":"/status/attempts/0/later","value":"inner"}]`))))
		return equal("the new fields", later(), "top inner")
	})

	s.remove(first)
	s.complete(s.dispatch(r.b))
	s.await(phase(v1alpha1.PhaseSucceeded), ends(v1alpha1.EndSuperseded, v1alpha1.EndSucceeded))
	must(t, equal("the new fields", later(), "top inner"))
}
