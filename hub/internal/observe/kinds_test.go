package observe

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// keptYAML is the fields of kept, for a flow mapping.
const keptYAML = `namespace: team, name: llm, uid: u, resourceVersion: "7", creationTimestamp: "2026-03-01T12:00:00Z"`

// reduce passes a manifest through a kind's transform twice, as an informer may.
func reduce(t *testing.T, kind Kind, manifest string) any {
	t.Helper()
	var item any = kind.Object.DeepCopyObject()
	err := yaml.UnmarshalStrict([]byte(manifest), item)
	for i := 0; i < 2 && err == nil; i++ {
		item, err = kind.Transform(item)
	}
	if err != nil {
		t.Fatal(err)
	}
	return item
}

func TestOnlySourcesKeepTheQueueAndPodSets(t *testing.T) {
	const manifest = "metadata: {" + keptYAML + ", labels: {kueue.x-k8s.io/queue-name: fleet}}\nspec: {replicatedJobs: [{name: w, replicas: 2}]}"
	want := &JobSet{ObjectMeta: kept(), UnsuspendedAt: at(0)}
	if diff := cmp.Diff(want, reduce(t, Copies(), manifest)); diff != "" {
		t.Errorf("a copy (-want +got):\n%s", diff)
	}
	want.Queue, want.PodSets = "fleet", []v1alpha1.PodSet{{Name: "w", Pods: 2}}
	want.Labels = map[string]string{"kueue.x-k8s.io/queue-name": "fleet"}
	if diff := cmp.Diff(want, reduce(t, Sources(), manifest)); diff != "" {
		t.Errorf("a source (-want +got):\n%s", diff)
	}
}

func TestKueueAPIsPreferTheNewer(t *testing.T) {
	var got []string
	for _, api := range KueueAPIs() {
		for _, kind := range []Kind{api.Workloads, api.Members} {
			got = append(got, kind.Resource.GroupVersion().String()+"/"+kind.Resource.Resource)
		}
	}
	want := []string{
		"kueue.x-k8s.io/v1beta2/workloads", "kueue.x-k8s.io/v1beta2/multikueueclusters",
		"kueue.x-k8s.io/v1beta1/workloads", "kueue.x-k8s.io/v1beta1/multikueueclusters",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
