package watch

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/randfill"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

func TestEveryFieldIsDecodedAsClientGoDoes(t *testing.T) {
	t.Run("MLRun", decodesAsClientGo[v1alpha1.MLRun])
	t.Run("WorkerCluster", decodesAsClientGo[v1alpha1.WorkerCluster])
	t.Run("JobSet", decodesAsClientGo[jobset.JobSet])
	t.Run("JobSetReport", decodesAsClientGo[spoke.JobSetReport])
	t.Run("SpokeStatus", decodesAsClientGo[spoke.SpokeStatus])
	t.Run("Workload", decodesAsClientGo[kueue.Workload])
	t.Run("MultiKueueCluster", decodesAsClientGo[kueue.MultiKueueCluster])
}

func decodesAsClientGo[Full any](t *testing.T) {
	full, want := new(Full), new(Full)
	randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(fields *metav1.FieldsV1, _ randfill.Continue) { fields.SetRawString(`{"f:spec":{}}`) },
		func(q *apiresource.Quantity, _ randfill.Continue) { *q = apiresource.MustParse("1500m") },
	).Fill(full)
	text, err := json.Marshal(full)
	if err == nil {
		err = kubejson.Unmarshal(text, want)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got := Decode[Full](text); !reflect.DeepEqual(got, want) {
		t.Error(cmp.Diff(want, got))
	}
}

func TestAFieldThatDoesNotFitCostsNoOther(t *testing.T) {
	for name, spec := range map[string]string{
		"of another type":   `{"priority":"high"}`,
		"too large":         `{"priority":99999999999}`,
		"not a quantity":    `{"overhead":{"cpu":"much"}}`,
		"a list as a whole": `[1]`,
	} {
		got := Decode[corev1.Pod]([]byte(`{"metadata":{"name":"a","finalizers":["f"]},"spec":` + spec + `,"status":{"phase":"Running"}}`))
		if got.Name != "a" || len(got.Finalizers) != 1 || got.Status.Phase != corev1.PodRunning {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
